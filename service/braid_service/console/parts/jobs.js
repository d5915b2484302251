// Training jobs as rows of a list.

import { h } from "../dom.js";
import { ago, capital, percent } from "../format.js";
import { rows } from "./items.js";
import { badge } from "./layout.js";

const FINISHED_JOBS = 3;
const TONES = {
  queued: "plain",
  running: "accent",
  succeeded: "good",
  failed: "bad",
  cancelled: "plain",
};

/** Every job that is queued or running, in the order of the queue, and then the last to end. */
export function jobRows({ jobs, unfinished }, cancel) {
  const finished = jobs.filter((job) => job.finished);
  finished.sort((a, b) => new Date(b.finished) - new Date(a.finished));
  const open = unfinished.filter(({ id }) => !finished.some((job) => job.id === id));
  return rows(
    [...open, ...finished.slice(0, FINISHED_JOBS)].map((job) => jobRow(job, cancel)),
    "No job has run yet.",
  );
}

export const jobProgress = (job) => [
  h("progress", { value: job.progress, "aria-label": `Progress of job ${job.id}` }),
  h("small", `${capital(job.stage || "starting")} · ${percent(job.progress)}`),
];

function jobRow(job, cancel) {
  const name = h(
    ".name",
    h("b", `Job ${job.id}`),
    h("span.tag", job.model),
    badge(job.status, TONES[job.status]),
  );
  const summary = [
    job.error ?? (job.snapshot && `Published snapshot ${job.snapshot}`),
    ...Object.entries(job.settings).map(([setting, value]) => `${setting}=${value}`),
    job.scheduled && "on schedule",
    ago(job.finished ?? job.created),
  ];
  const detail =
    job.status === "running" ? jobProgress(job) : h("small", summary.filter(Boolean).join(" · "));
  const button = { "aria-label": `Cancel job ${job.id}`, onclick: () => cancel(job) };
  return h(
    "li.row",
    { "data-key": job.id },
    h(".body", name, detail),
    !job.finished && h("button.button", button, "Cancel"),
  );
}
