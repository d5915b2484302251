// An experiment's verdict, and each variant's lift with its interval.

import { h } from "../dom.js";
import { capital, change, counted } from "../format.js";
import { notice } from "./layout.js";

const TONES = { better: "good", worse: "bad", undecided: "plain" };
const MIN_RANGE = 0.1;
const MAX_RANGE = 5;

/** `variants` are one placement's rows of statistics. */
export function experimentReport(variants) {
  const warning = variants.find(({ warning }) => warning)?.warning;
  const compared = variants.filter(({ lift }) => lift);
  return [
    warning && notice("warning", "Check the split.", warning),
    compared.map((row) =>
      liftReport(
        row,
        variants.find(({ variant }) => variant === row.lift.over),
      ),
    ),
  ];
}

function liftReport({ variant, exposed, lift }, control) {
  const goals = lift.goals.filter(({ mean, baseline }) => mean || baseline);
  const bounds = goals.flatMap(({ estimate, low, high }) => [estimate, low, high].map(Math.abs));
  const range = Math.min(Math.max(MIN_RANGE, ...bounds) * 1.1, MAX_RANGE);
  const basis =
    `Since the experiment began: ${counted(exposed, "user")} in ${variant}, and ` +
    `${counted(control.exposed, "user")} in ${control.variant}. ` +
    "The intervals stay valid however often you look.";
  return h(
    `.lift.${TONES[lift.outcome]}`,
    h("h3", lift.verdict),
    goals.map((goal) => intervalChart(goal, range)),
    h("p.hint", basis),
  );
}

/** Draws a lift and its interval on a scale from `-range` to `range`. */
function intervalChart({ goal, estimate, low, high, outcome }, range) {
  const place = (lift) => Math.min(Math.max((lift + range) / (2 * range), 0), 1);
  const start = place(low ?? -Infinity);
  const end = place(high ?? Infinity);
  const chart = h(
    ".interval",
    { "aria-hidden": "true" },
    h("span", { "--start": start, "--size": end - start }),
    estimate != null && h("i", { "--start": place(estimate) }),
  );
  return h(
    `.goal.${TONES[outcome]}`,
    h("span", goal === "value" ? "Money per user" : `${capital(goal)} events per user`),
    chart,
    h(
      "span",
      h("b", estimate == null ? "–" : change(estimate)),
      " ",
      h("small", interval(low, high)),
    ),
  );
}

function interval(low, high) {
  if (low == null) return "too few users for an interval";
  return high == null ? `at least ${change(low)}` : `${change(low)} to ${change(high)}`;
}
