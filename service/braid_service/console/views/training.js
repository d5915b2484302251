// Retraining, its jobs as they run, and the snapshots that they leave.

import { post, remove } from "../api.js";
import { form, h, redraw, reveal } from "../dom.js";
import { act } from "../parts/actions.js";
import { comparisonCard } from "../parts/comparison.js";
import { jobRows } from "../parts/jobs.js";
import { card, checkbox, empty, field, heading, select } from "../parts/layout.js";
import { snapshotsCard } from "../parts/snapshots.js";
import { followTraining, trainingNotices } from "../parts/training-state.js";
import { check, status } from "../status.js";

export async function trainingView({ service, signal }) {
  const notices = h(".stack");
  const jobList = h("");
  const jobsCard = card("Latest jobs", null, jobList);
  const snapshotList = h(".stack");
  const comparison = h(".stack");
  const compared = new Set();

  function draw(training) {
    redraw(notices, trainingNotices(training));
    if (!training.isKnown) return redraw(jobList, empty("The jobs cannot be read just now."));

    const { snapshots } = training;
    const toggle = (id) => {
      if (!compared.delete(id)) compared.add(id);
      draw(training);
    };
    redraw(jobList, jobRows(training, cancel));
    redraw(snapshotList, snapshotsCard(snapshots, { compared, toggle, activate }));
    redraw(comparison, comparisonCard(snapshots.filter(({ id }) => compared.has(id))));
  }

  async function cancel({ id }) {
    await act(() => remove(`admin/jobs/${id}`).then(() => `Job ${id} is cancelled.`));
    await update();
  }

  async function activate({ id }) {
    await act(async () => {
      await post(`admin/snapshots/${id}/activate`);
      await check();
      const { unloaded } = status.service;
      if (!unloaded.some(({ snapshot }) => snapshot === id)) return `Snapshot ${id} is serving.`;
      throw new Error(`Snapshot ${id} cannot be loaded. Activate another.`);
    });
  }

  async function submit(fields) {
    if (!(await act(() => retrain(fields)))) return;
    await update();
    reveal(jobsCard);
  }

  const update = await followTraining(signal, draw);
  return [
    heading(
      "Training",
      "Each training publishes a snapshot, which swaps in without a failed request.",
    ),
    notices,
    h(".columns.wide-last", card("Retrain", null, retrainForm(service, submit)), jobsCard),
    snapshotList,
    comparison,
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
    checkbox("Activate even if worse than the baselines", { name: "force" }),
    h("button.button.primary", "Retrain now"),
  );

async function retrain({ model, settings, force }) {
  const pairs = settings
    .split(/[\s,]+/)
    .filter(Boolean)
    .map((pair) => pair.split("="));
  if (pairs.some((pair) => pair.length !== 2)) {
    throw new Error("Write settings as name=value, with spaces between.");
  }

  const body = { model, settings: Object.fromEntries(pairs), force: Boolean(force) };
  const job = await post("admin/retrain", body);
  return `Job ${job.id} is queued.`;
}
