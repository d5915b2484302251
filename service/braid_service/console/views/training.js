// Retraining, its jobs as they run, and the snapshots that they leave.

import { get, post, remove } from "../api.js";
import { alertOf, fill, form, h, poll } from "../dom.js";
import { ago, capital, percent } from "../format.js";
import { rows } from "../parts/items.js";
import { badge, card, field, heading, heldNotices, select } from "../parts/layout.js";
import { snapshotCards } from "../parts/snapshots.js";

const TONES = {
  queued: "plain",
  running: "accent",
  succeeded: "good",
  failed: "bad",
  cancelled: "plain",
};

export async function trainingView({ service, signal }) {
  const [refusal, notices, jobList, snapshotList] = [h(".stack"), h(".stack"), h(""), h(".stack")];
  const compared = new Set();
  const shown = new Map();

  // Redrawing only what changed keeps a click or a selection from being lost to the next poll.
  function draw(container, data, render) {
    const state = JSON.stringify(data);
    if (shown.get(container) !== state) fill(container, render());
    shown.set(container, state);
  }

  async function update() {
    try {
      const [{ jobs }, { snapshots }, now] = await Promise.all(
        ["jobs", "snapshots", "overview"].map((name) => get(`admin/${name}`)),
      );
      const minute = new Date().getMinutes();
      const cancel = (job) => act(remove(`admin/jobs/${job.id}`));
      const activate = (snapshot) => act(post(`admin/snapshots/${snapshot.id}/activate`));
      draw(notices, now.held, () => heldNotices(now));
      draw(jobList, [jobs, minute], () =>
        rows(
          jobs.slice(0, 4).map((job) => jobRow(job, cancel)),
          "No job has run yet.",
        ),
      );
      draw(snapshotList, [snapshots, minute], () => snapshotCards(snapshots, compared, activate));
    } catch (error) {
      draw(notices, error.message, () => alertOf(error));
    }
  }

  async function act(request) {
    fill(refusal, await request.then(() => null, alertOf));
    await update();
  }

  await update();
  poll(signal, update);
  return [
    heading(
      "Training",
      "Each training publishes a snapshot, which swaps in without a failed request.",
    ),
    refusal,
    notices,
    h(
      ".columns.wide-last",
      card(
        "Retrain",
        null,
        retrainForm(service, (fields) => act(retrain(fields))),
      ),
      card("Latest jobs", null, jobList),
    ),
    snapshotList,
  ];
}

const retrainForm = (service, submit) =>
  form(
    ".fields",
    submit,
    field("Model", select("model", service.models, service.model)),
    field(
      "Settings (optional)",
      h("input", { name: "settings", placeholder: "factors=64 seed=1" }),
    ),
    h(
      "label.check",
      h("input", { type: "checkbox", name: "force" }),
      "Activate even if worse than the baselines",
    ),
    h("button.button.primary", "Retrain now"),
  );

async function retrain({ model, settings, force }) {
  const pairs = settings
    .split(/[\s,]+/)
    .filter(Boolean)
    .map((pair) => pair.split("="));
  if (pairs.some((pair) => pair.length !== 2))
    throw new Error("Write settings as name=value, with spaces between.");
  return post("admin/retrain", {
    model,
    settings: Object.fromEntries(pairs),
    force: Boolean(force),
  });
}

function jobRow(job, cancel) {
  const open = job.status === "queued" || job.status === "running";
  const progress = job.status === "running" && [
    h("progress", { value: job.progress, "aria-label": `Progress of job ${job.id}` }),
    h("small", `${capital(job.stage || "starting")} · ${percent(job.progress)}`),
  ];
  const outcome = job.error ?? (job.snapshot && `Published snapshot ${job.snapshot}`);
  const summary = [outcome, job.scheduled && "on schedule", ago(job.finished ?? job.created)];
  return h(
    "li.row",
    h(
      ".body",
      h(
        ".name",
        h("b", `Job ${job.id}`),
        h("span.tag", job.model),
        badge(job.status, TONES[job.status]),
      ),
      progress || h("small", summary.filter(Boolean).join(" · ")),
    ),
    open && h("button.button", { id: `cancel-${job.id}`, onclick: () => cancel(job) }, "Cancel"),
  );
}
