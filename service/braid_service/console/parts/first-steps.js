// The steps from an empty database to the first recommendations.

import { h } from "../dom.js";
import { jobProgress } from "./jobs.js";
import { badge, card } from "./layout.js";

/** A model of items alone is trained at once, so the steps last until one has learned from events. */
export const areStepsDone = (service, serving) =>
  service.counts.events > 0 && serving?.report.data.events > 0;

export function firstSteps(service, { unfinished }) {
  const { counts, database } = service;
  const command = (kind) =>
    h("pre", `BRAID_DATABASE_URL=${quoted(database)} \\\n  braid import ${kind} ${kind}.csv`);
  const steps = [
    {
      title: "Add your items",
      isDone: counts.items > 0,
      text: "Each needs an id. A title, text and tags let Braid recommend it before anyone has seen it.",
      action: command("items"),
    },
    {
      title: "Add what users did",
      isDone: counts.events > 0,
      text: "Each event needs a user and an item. A type, rating and timestamp all help.",
      action: command("events"),
    },
    { title: "Train", isDone: false, ...trainingStep(service, unfinished) },
  ];

  const next = steps.find(({ isDone }) => !isDone);
  const entries = steps.map((step) => {
    const title = h("h3", step.title, step.isDone && badge("done", "good"));
    return h(
      step.isDone ? "li.done" : "li",
      { "aria-current": step === next && "step" },
      h("", title, !step.isDone && [h("p", step.text), step.action]),
    );
  });
  const lead = [
    "This service reads the database ",
    h("code", database),
    database.startsWith("postgresql") ? ". Add its password to the commands, if it has one." : ".",
  ];
  return card("Three steps to your first recommendations", lead, h("ol.steps", entries));
}

function trainingStep({ model, scheduled }, unfinished) {
  const job = unfinished.find((job) => job.model === model);
  if (job?.status === "running") {
    return { text: `Job ${job.id} is running.`, action: jobProgress(job) };
  }

  const action = h("a.button.primary", { href: "#training" }, "Go to training");
  if (job) return { text: `Job ${job.id} is waiting for a trainer.`, action };
  const text = scheduled
    ? "A running trainer starts by itself soon after the data arrives. You can also start it now."
    : "The schedule is off, so start a training once the data is there.";
  return { text, action };
}

/** The text as one word for a shell. */
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
