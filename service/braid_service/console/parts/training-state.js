// The jobs and snapshots as they change, and the notices that they call for.

import { get } from "../api.js";
import { alertOf, h } from "../dom.js";
import { sentence } from "../format.js";
import { follow, isHealthy, status } from "../status.js";
import { notice } from "./layout.js";

const UNKNOWN = { isKnown: false, jobs: [], unfinished: [], unattended: false, snapshots: [] };

/**
 * Calls `draw` with the jobs and snapshots, now and after each check of the service. While they
 * cannot be read, the last ones stay. Returns a function that reads them again at once.
 */
export async function followTraining(signal, draw) {
  let training = UNKNOWN;
  let latest = 0;

  async function update() {
    const call = ++latest;
    const found = await read().catch((problem) => ({ problem }));
    if (call !== latest) return;

    training = { ...training, ...found };
    draw(training);
  }

  await update();
  follow(signal, update);
  return update;
}

async function read() {
  if (status.problem) throw status.problem;
  const [jobs, snapshots] = await Promise.all([get("admin/jobs"), get("admin/snapshots")]);
  return { ...jobs, ...snapshots, isKnown: true, problem: null };
}

export const trainingNotices = ({ problem, unattended }) => [
  // The banner already tells of an outage.
  problem && isHealthy() && alertOf(problem),
  status.service.unloaded.map(unloadedNotice),
  status.service.held.map(heldNotice),
  unattended && unattendedNotice(),
];

function unloadedNotice({ snapshot, model, reason }) {
  const substitute = status.service.active[model];
  return notice(
    "bad",
    `Snapshot ${snapshot} cannot be loaded.`,
    `${sentence(reason)} `,
    substitute ? `Snapshot ${substitute} answers in its place. ` : `${model} has no other. `,
    "Retrain, or activate another.",
  );
}

const heldNotice = (model) =>
  notice(
    "warning",
    `${model} is rolled back.`,
    "Scheduled training will not replace this snapshot until you retrain or activate the newest.",
  );

const unattendedNotice = () =>
  notice(
    "warning",
    "No trainer is taking jobs.",
    "Start one with ",
    h("code", "braid trainer"),
    " on the same database, or serve without ",
    h("code", "--no-trainer"),
    ".",
  );
