// What Braid holds and how well it does, or else the next step to take.

import { get, post } from "../api.js";
import { h, poll } from "../dom.js";
import { ago, count, duration } from "../format.js";
import { itemRow, rows } from "../parts/items.js";
import { badge, card, facts, heading, heldNotices } from "../parts/layout.js";
import { qualityCard, sourcesCard } from "../parts/report.js";

const COUNTS = {
  users: "Users",
  items: "Items",
  events: "Events",
  links: "Item links",
  trust: "Trust links",
};

export async function overviewView({ service, signal, refresh }) {
  const { snapshots } = await get("admin/snapshots");
  const active = snapshots.find(({ id }) => id === service.active[service.model]);
  poll(signal, async () => {
    const now = await get("admin/overview").catch(() => service);
    if (!signal.aborted && stageOf(now) !== stageOf(service)) refresh();
  });
  const tiles = Object.entries(COUNTS).map(([key, name]) =>
    h(".card", h("dt", name), h("dd", count(service.counts[key]))),
  );
  return [
    heading(
      "Overview",
      "What Braid knows, and how well it recommends.",
      active ? badge(`Serving snapshot ${active.id}`, "good") : badge("No model yet", "warning"),
    ),
    heldNotices(service),
    h("dl.counts", tiles),
    active ? await trained(active) : nextSteps(service.counts),
  ];
}

const stageOf = ({ active, model, counts }) =>
  [active[model], !counts.items, !counts.events].join();

async function trained(snapshot) {
  const { items } = await post("recommend", { n: 5, details: true });
  const popular = rows(
    items.map((item) => itemRow(item)),
    "No item can be listed.",
  );
  const visit = h("p", h("a.button", { href: "#visitor" }, "Play a visitor"));
  return h(
    ".columns.wide-first",
    h(
      ".stack",
      qualityCard(snapshot),
      card("Popular now", "What a visitor sees before Braid knows them.", popular, visit),
    ),
    h(".stack", sourcesCard(snapshot), snapshotCard(snapshot)),
  );
}

const snapshotCard = ({ id, model, created, report }) =>
  card(
    "Active snapshot",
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

function nextSteps({ items, events }) {
  const steps = [
    [
      items,
      "Add your items",
      "Each needs an id. A title, text and tags let Braid recommend it before anyone has seen it.",
      h("pre", "braid import items items.csv"),
    ],
    [
      events,
      "Add what users did",
      "Each event needs a user and an item. A type, rating and timestamp all help.",
      h("pre", "braid import events events.csv"),
    ],
    [
      false,
      "Train",
      "Unless its schedule is off, Braid trains as soon as it has data, and this page follows.",
      h("a.button.primary", { href: "#training" }, "Go to training"),
    ],
  ];
  const next = steps.findIndex(([done]) => !done);
  const entries = steps.map(([done, title, text, action], index) =>
    h(
      done ? "li.done" : "li",
      { "aria-current": index === next && "step" },
      h("", h("h3", title, done ? badge("done", "good") : null), !done && [h("p", text), action]),
    ),
  );
  return card("Three steps to your first recommendations", null, h("ol.steps", entries));
}
