// The kept snapshots: a table to roll back from, and the chosen ones side by side.

import { fill, h } from "../dom.js";
import { ago, brief, capital, change, count, decimal, duration } from "../format.js";
import { badge, card, empty, table } from "./layout.js";
import { GAINS, METRICS } from "./report.js";

const HEADLINES = METRICS.filter(({ key }) => key === "ndcg@20" || key === "rmse");
const measure = (snapshot, { key }) => snapshot.report.validation?.model[key];

/** `compared` is the set of ticked snapshot ids, which the caller keeps between redraws. */
export function snapshotCards(snapshots, compared, activate) {
  if (!snapshots.length)
    return card("Snapshots", null, empty("The first training will publish one."));
  const comparison = h(".stack");
  const compare = () =>
    fill(comparison, reportsCard(snapshots.filter(({ id }) => compared.has(id))));
  const tick = ({ id }) => {
    const onchange = ({ target }) => {
      compared[target.checked ? "add" : "delete"](id);
      compare();
    };
    const box = { id: `compare-${id}`, type: "checkbox", checked: compared.has(id), onchange };
    return h(
      "label.check",
      h("input", { ...box, "aria-label": `Compare snapshot ${id}` }),
      h("b", id),
    );
  };
  const lines = snapshots.map((snapshot) => [
    tick(snapshot),
    snapshot.model,
    snapshot.active
      ? badge("active", "good")
      : [
          snapshot.rejected && [badge("rejected", "bad"), " "],
          activateButton(snapshot, snapshots, activate),
        ],
    ...HEADLINES.map((metric) => decimal(measure(snapshot, metric))),
    count(snapshot.report.data.events),
    ago(snapshot.created),
  ]);
  const columns = [
    "Snapshot",
    "Model",
    "Status",
    ...HEADLINES.map(({ name }) => name),
    "Events",
    "Trained",
  ];
  compare();
  return [
    card(
      "Snapshots",
      "Tick one to read its report, or several to compare them.",
      table("Snapshots", columns, lines),
    ),
    comparison,
  ];
}

function activateButton(snapshot, snapshots, activate) {
  const older = snapshots.some(
    ({ id, model, active }) => active && model === snapshot.model && id > snapshot.id,
  );
  const [label, action] = older ? ["Roll back", "Roll back to"] : ["Activate", "Activate"];
  const sentence = `${action} snapshot ${snapshot.id}`;
  const onclick = () => confirmed(`${sentence}?`, label, () => activate(snapshot));
  return h(
    "button.button.small",
    { id: `activate-${snapshot.id}`, "aria-label": sentence, onclick },
    label,
  );
}

function confirmed(question, label, proceed) {
  const onclose = () => {
    dialog.remove();
    if (dialog.returnValue) proceed();
  };
  const dialog = h(
    "dialog.card",
    { onclose, "aria-label": question },
    h("h2", question),
    h("p", "Every replica will answer from it within a second. No records change."),
    h(
      "form",
      { method: "dialog" },
      h("button.button", { value: "" }, "Keep the active one"),
      h("button.button.primary", { value: "yes" }, label),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
}

function reportsCard(snapshots) {
  if (!snapshots.length) return null;
  const reports = snapshots.map(({ report }) => report);
  const section = (part, name, format) =>
    [...new Set(reports.flatMap((report) => Object.keys(report[part] ?? {})))].map((key) => [
      name(key),
      ...reports.map((report) => (report[part]?.[key] != null ? format(report[part][key]) : "–")),
    ]);
  const columns = snapshots.map(({ id, model }) => `${id} · ${model}`);
  const part = (name, lines) => lines.length > 0 && table(name, [name, ...columns], lines);
  const quality = METRICS.map((metric) => [metric.name, ...metricCells(snapshots, metric)]);
  const time = ["Time taken", ...reports.map(({ seconds }) => duration(seconds))];
  return card(
    "Reports",
    "Each was measured on its own held-out events, so figures move when the data does.",
    h(
      ".comparison",
      part("Quality", quality),
      GAINS.map(({ key, name }) => part(`${name} gain`, section(key, capital, change))),
      part("Data", [...section("data", capital, count), time]),
      part(
        "Settings",
        section("settings", (setting) => h("code", setting), brief),
      ),
    ),
    snapshots.map(({ id, report }) =>
      report.notes.map((note) => h("p.hint", `Snapshot ${id}: ${note}`)),
    ),
  );
}

function metricCells(snapshots, metric) {
  const values = snapshots.map((snapshot) => measure(snapshot, metric));
  const known = values.filter((value) => value != null);
  const best = new Set(known.map(decimal)).size > 1 && Math[metric.error ? "min" : "max"](...known);
  return values.map((value) => (value === best ? badge(decimal(value), "good") : decimal(value)));
}
