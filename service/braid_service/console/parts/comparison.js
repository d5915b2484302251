// Snapshots' reports side by side. Each has its own held-out data, so none is named the winner.

import { h } from "../dom.js";
import { brief, capital, change, count, counted, decimal, duration, size } from "../format.js";
import { card, notice, table } from "./layout.js";
import { GAINS, METRICS, baselineName, gainBadge, heldOutPart, measured } from "./report.js";

export function comparisonCard(snapshots) {
  if (!snapshots.length) return null;

  const reports = snapshots.map(({ report }) => report);
  const columns = snapshots.map(({ id, model }) => `${id} · ${model}`);
  const part = (name, lines) => lines.length > 0 && table(name, [name, ...columns], lines);
  const section = (field, name, format) => {
    const values = reports.map((report) => report[field] ?? {});
    return [...new Set(values.flatMap(Object.keys))].map((key) => [
      name(key),
      ...values.map((own) => (own[key] == null ? "–" : format(own[key]))),
    ]);
  };

  const quality = METRICS.filter((metric) => reports.some((report) => measured(metric, report)));
  const qualityLines = [
    ...quality.map((metric) => [metric.name, ...reports.map((one) => metricCell(metric, one))]),
    ["Held out", ...reports.map(({ validation }) => (validation ? heldOutPart(validation) : "–"))],
  ];
  const dataLines = [
    ...section("data", capital, count),
    ["Time taken", ...reports.map(({ seconds }) => duration(seconds))],
    ["Size", ...snapshots.map((snapshot) => size(snapshot.size))],
  ];
  const settingLines = section("settings", (setting) => h("code", setting), brief);

  return card(
    "Reports",
    null,
    !haveSameHeldOutData(reports) && differentDataNotice(),
    part("Quality", qualityLines),
    snapshots.map(headToHead),
    h(
      ".comparison",
      GAINS.map(({ key, name }) => part(`${name} gain`, section(key, capital, change))),
      part("Data", dataLines),
      part("Settings", settingLines),
    ),
    snapshots.map(({ id, report }) =>
      report.notes.map((note) => h("p.hint", `Snapshot ${id}: ${note}`)),
    ),
  );
}

function metricCell(metric, report) {
  const figures = measured(metric, report);
  if (!figures) return "–";
  const detail = `${decimal(figures.value)} against ${decimal(figures.baseline)} for ${baselineName(metric, report)}`;
  return [gainBadge(metric, report), " ", h("small", detail)];
}

/** A training also scores the snapshot before it on the same new events, which is a fair match. */
function headToHead({ id, report: { comparison } }) {
  if (!comparison) return null;
  const { snapshot, events, model, active } = comparison;
  const scores = METRICS.filter(({ key }) => model[key] != null && active[key] != null).map(
    ({ key, name }) => `${name} ${decimal(model[key])} against ${decimal(active[key])}`,
  );
  const match = `Snapshot ${id} against ${snapshot}, on the same ${counted(events, "new event")}: `;
  return h("p", h("b", match), scores.join(", "));
}

/** A baseline depends only on the data, so on the same held-out data it scores the same. */
function haveSameHeldOutData(reports) {
  const agree = (values) => new Set(values).size <= 1;
  const validated = reports.filter(({ validation }) => validation);
  const parts = validated.map(({ data, validation }) =>
    JSON.stringify([data, validation.split, validation.events]),
  );
  const baselines = METRICS.map((metric) =>
    validated.flatMap((report) => measured(metric, report)?.baseline ?? []),
  );
  return agree(parts) && baselines.every(agree);
}

const differentDataNotice = () =>
  notice(
    "warning",
    "These were measured on different held-out data.",
    "Their figures cannot be compared directly. Compare each one's gain over its own baseline, " +
      "and take small differences for chance.",
  );
