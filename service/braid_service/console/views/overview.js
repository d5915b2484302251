// How well Braid does and what it holds, or else the next step to take.

import { get } from "../api.js";
import { h, loader, redraw } from "../dom.js";
import { ago, count, duration, sentence } from "../format.js";
import { areStepsDone, firstSteps } from "../parts/first-steps.js";
import { itemRows } from "../parts/items.js";
import { badge, card, facts, heading, notice } from "../parts/layout.js";
import { qualityCard, sourcesCard, verdict } from "../parts/report.js";
import { followTraining, trainingNotices } from "../parts/training-state.js";
import { status } from "../status.js";

const TRENDING_MILLISECONDS = 10_000;
const COUNTS = {
  users: "Users",
  items: "Items",
  events: "Events",
  links: "Item links",
  trust: "Trust links",
};

export async function overviewView({ signal }) {
  const summary = h(".stack");
  const quality = h(".stack");
  const details = h(".stack");
  const trendingList = h("");
  const trendingCard = card("Trending", "What users choose most just now.", trendingList);
  const showTrending = loader(trendingList, trending);
  let nextTrending = 0;

  function draw(training) {
    const { service, problem } = status;
    const serving = training.snapshots.find(({ id }) => id === service.active[service.model]);
    const isReady = areStepsDone(service, serving);
    redraw(
      summary,
      heading("Overview", "What Braid knows, and how well it recommends.", servingBadge(status)),
      trainingNotices(training),
      failureNotice(service, training.jobs, serving),
      isReady && verdict(serving),
      countTiles(service.counts),
      training.isKnown && !isReady && firstSteps(service, training),
    );
    redraw(quality, isReady && qualityCard(serving));
    redraw(details, isReady && [sourcesCard(serving), snapshotCard(serving)]);

    trendingCard.hidden = !service.counts.events;
    if (!problem && !trendingCard.hidden && Date.now() >= nextTrending) {
      nextTrending = Date.now() + TRENDING_MILLISECONDS;
      showTrending();
    }
  }

  await followTraining(signal, draw);
  return [summary, h(".columns.wide-first", h(".stack", quality, trendingCard), details)];
}

function servingBadge({ service, problem }) {
  const id = service.active[service.model];
  if (problem) return badge("Not answering", "bad");
  if (!id) return badge("No model yet", "warning");
  if (service.outage) return badge(`Serving snapshot ${id} from memory`, "warning");
  return badge(`Serving snapshot ${id}`, service.unloaded.length ? "warning" : "good");
}

/** Tells of the default model's last training, if it failed and none has done better since. */
function failureNotice({ model }, jobs, serving) {
  const last = jobs.find(
    (job) => job.model === model && job.finished && job.status !== "cancelled",
  );
  if (last?.status !== "failed") return null;

  const isOvertaken = serving && new Date(serving.created) > new Date(last.finished);
  if (isOvertaken || last.snapshot === serving?.id) return null;
  return notice(
    "bad",
    `The last training failed ${ago(last.finished)}.`,
    `${sentence(last.error)} `,
    h("a", { href: "#training" }, "Go to training"),
  );
}

const countTiles = (counts) =>
  h(
    "dl.counts",
    Object.entries(COUNTS).map(([key, name]) =>
      h(".card", h("dt", name), h("dd", count(counts[key]))),
    ),
  );

async function trending() {
  const { items } = await get("trending?n=5&details=true");
  return itemRows(items, "No item can be listed.");
}

const snapshotCard = ({ id, model, created, report }) =>
  card(
    "Serving snapshot",
    "Later writes count at once, with no retraining.",
    facts([
      ["Snapshot", id],
      ["Model", model],
      ["Trained", ago(created)],
      ["Time taken", duration(report.seconds)],
      ["Events learned from", count(report.data.events)],
    ]),
    report.notes.map((note) => h("p.hint", note)),
    h("p", h("a.button", { href: "#training" }, "Retrain or roll back")),
  );
