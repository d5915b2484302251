// The kept snapshots: which one answers, how good each is, and a way to go back to one.

import { h } from "../dom.js";
import { ago, count } from "../format.js";
import { status } from "../status.js";
import { confirmed } from "./actions.js";
import { badge, card, empty, notice, table } from "./layout.js";
import { METRICS, gainBadge } from "./report.js";

const HEADLINES = METRICS.filter(({ key }) => key === "ndcg@20" || key === "rmse");
const COLUMNS = ["Snapshot", "Status", "", "Model", "Lists", "Rating error", "Events", "Trained"];

/** `compared` holds the ids of the ticked snapshots, and `toggle` is called to change it. */
export function snapshotsCard(snapshots, { compared, toggle, activate }) {
  if (!snapshots.length) {
    return card("Snapshots", null, empty("The first training will publish one."));
  }

  const tick = ({ id }) => {
    const box = { type: "checkbox", checked: compared.has(id), onchange: () => toggle(id) };
    return h(
      "label.check",
      h("input", { ...box, "aria-label": `Compare snapshot ${id}` }),
      h("b", id),
    );
  };
  const lines = snapshots.map((snapshot) => [
    tick(snapshot),
    h(".tags", statusBadges(snapshot)),
    !snapshot.active && activateButton(snapshot, snapshots, activate),
    snapshot.model,
    ...HEADLINES.map((metric) => gainBadge(metric, snapshot.report) ?? "–"),
    count(snapshot.report.data.events),
    ago(snapshot.created),
  ]);
  const ids = snapshots.map(({ id }) => id);
  return card(
    "Snapshots",
    "Each is measured against its own baseline. Tick some to read their reports below.",
    table("Snapshots", COLUMNS, lines, ids),
  );
}

/** The database says which snapshot should answer, but only the service knows which one does. */
function statusBadges({ id, model, active, held, rejected }) {
  const { service } = status;
  const isAnswering = service.active[model] === id;
  const isDamaged = service.unloaded.some(({ snapshot }) => snapshot === id);
  const answering =
    model === service.model ? badge("serving", "good") : badge(`serves model=${model}`, "accent");
  return [
    isAnswering && answering,
    isDamaged && badge("cannot be loaded", "bad"),
    active && !isAnswering && !isDamaged && badge("loading"),
    held && badge("rolled back to", "warning"),
    rejected && badge("rejected", "bad"),
  ];
}

function activateButton(snapshot, snapshots, activate) {
  const isOlder = snapshots.some(
    ({ id, model, active }) => active && model === snapshot.model && id > snapshot.id,
  );
  const label = isOlder ? "Roll back" : "Activate";
  const action = `${isOlder ? "Roll back to" : "Activate"} snapshot ${snapshot.id}`;
  const onclick = async () => {
    const answer = snapshot.rejected ? `${label} anyway` : label;
    if (await confirmed(`${action}?`, answer, consequences(snapshot))) activate(snapshot);
  };
  return h("button.button.small", { "aria-label": action, onclick }, label);
}

function consequences({ model, rejected, report }) {
  const effect =
    model === status.service.model
      ? "Every replica will answer from it as soon as it has loaded it."
      : `It will answer only the requests that ask for model=${model}.`;
  return [
    rejected && notice("bad", "The quality gate rejected this snapshot.", report.notes.join(" ")),
    h("p", `${effect} No records change.`),
  ];
}
