// The state of the service, which is asked for every second, whichever view is open.

import { abandonRequests, get } from "./api.js";

const INTERVAL_MILLISECONDS = 1000;
const TIMEOUT_SECONDS = 4;

export const status = {
  /** The last answer of `GET /admin/overview`. */
  service: null,
  /** Why the latest check failed, or null if it did not. */
  problem: null,
};

const checks = new EventTarget();
let latest;

export const isHealthy = () => !status.problem && !status.service.outage;

/** Updates `status`, and tells those who follow it. */
export async function check() {
  const request = get("admin/overview", TIMEOUT_SECONDS);
  latest = request;
  const outcome = await request.then(
    (service) => ({ service, problem: null }),
    (problem) => ({ problem }),
  );
  // A later check, perhaps with another key, knows better.
  if (latest !== request && outcome.problem?.isRefusal) return;

  if (outcome.problem && !outcome.problem.status) abandonRequests();
  Object.assign(status, outcome);
  checks.dispatchEvent(new Event("check"));
}

/** Calls `step` after each check until `signal` aborts, but never while its last call is running. */
export function follow(signal, step) {
  let isRunning = false;
  const listener = async () => {
    if (isRunning) return;
    isRunning = true;
    try {
      await step();
    } finally {
      isRunning = false;
    }
  };
  checks.addEventListener("check", listener, { signal });
}

/** Checks every second until `signal` aborts, except while the tab is out of sight. */
export async function keepChecking(signal) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, INTERVAL_MILLISECONDS));
    if (signal.aborted) return;
    if (!document.hidden) await check();
  }
}
