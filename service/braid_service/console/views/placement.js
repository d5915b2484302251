// Edits one placement: its query, its rules and its experiment's variants.

import { getText, putText, remove, url } from "../api.js";
import { afterTyping, fieldsOf, fill, form, h, redraw, reveal } from "../dom.js";
import { dropDraft, keepDraft, readDraft } from "../drafts.js";
import { brief } from "../format.js";
import { act, confirmed } from "../parts/actions.js";
import { badge, card, field, heading } from "../parts/layout.js";
import { previewCard } from "../parts/preview.js";
import { overlaid, queryFields, queryOf } from "../parts/query.js";

const VARIANT_NAMES = [..."abcdefghij"];

export async function placementView({ parameters }) {
  const name = parameters.get("name");
  const path = url`admin/placements/${name}`;
  const draftName = `placement ${name}`;

  let stored = await read(path);
  let draft = readDraft(draftName) ?? structuredClone(stored ?? {});
  // The name of the variant that is being edited, or null for the placement's own query.
  let variant = null;
  // Why the controls cannot be read, if they cannot.
  let mistake = null;

  const state = h(".tags");
  const tabs = h(".tags", { role: "group", "aria-label": "What to edit" });
  const controls = h(".fields");
  const [preview, showPreview] = previewCard(() => {
    if (mistake) throw mistake;
    const { variants, goals, ...query } = draft;
    const { share, ...own } = variants?.[variant] ?? {};
    return overlaid(query, own);
  });

  function readControls() {
    const fields = fieldsOf(editor);
    try {
      const query = queryOf(fields);
      if (variant) draft.variants[variant] = { share: Number(fields.share) / 100, ...query };
      else draft = { ...query, variants: draft.variants };
      mistake = null;
    } catch (error) {
      mistake = error;
    }
    drawState();
  }

  function drawState() {
    const isSaved = stored && !mistake && isSame(stored, draft);
    if (isSame(stored ?? {}, draft)) dropDraft(draftName);
    else keepDraft(draftName, draft);

    redraw(
      state,
      isSaved
        ? badge("Saved", "good")
        : badge(stored ? "Unsaved changes" : "Not saved yet", "warning"),
      stored && !isSaved && button("Discard changes", discard),
      stored && h("a.button.small", { href: url`#results?placement=${name}` }, "Results"),
      stored && button("Delete", destroy),
    );

    const variants = Object.entries(draft.variants ?? {});
    const tab = (label, target) =>
      button(label, () => unlessMistaken(() => edit(target)), {
        "aria-pressed": String(target === variant),
      });
    const addition = variants.length ? "Add a variant" : "Start an experiment";
    redraw(
      tabs,
      tab(variants.length ? "All variants" : "Query", null),
      variants.map(([key, { share }]) => tab(`${key} · ${brief(share * 100)}%`, key)),
      variants.length < VARIANT_NAMES.length && button(addition, () => unlessMistaken(addVariant)),
    );
  }

  /** Runs an action that replaces the controls, unless they hold edits that would then be lost. */
  function unlessMistaken(action) {
    return mistake ? act(() => Promise.reject(mistake)) : action();
  }

  function edit(target) {
    variant = target;
    mistake = null;
    const { variants, ...query } = draft;
    const { share, ...own } = variants?.[variant] ?? {};
    fill(controls, variant ? [variantControls(share), queryFields(own, true)] : queryFields(query));
    drawState();
    return showPreview();
  }

  function variantControls(share) {
    const value = Number((share * 100).toPrecision(12));
    const input = h("input", {
      name: "share",
      type: "number",
      min: 0,
      max: 100,
      step: "any",
      value,
    });
    return [
      h("p.hint", "A variant adds to the options that all share, or replaces their single values."),
      h(".pairs", field("Share of users, %", input), button("Remove this variant", removeVariant)),
    ];
  }

  function addVariant() {
    const variants = draft.variants ?? {};
    const isFirst = !Object.keys(variants).length;
    const unused = VARIANT_NAMES.filter((key) => !(key in variants));
    const added = unused.slice(0, isFirst ? 2 : 1);
    draft.variants = evenlySplit([...Object.entries(variants), ...added.map((key) => [key, {}])]);
    edit(added.at(-1));
  }

  function removeVariant() {
    const others = Object.entries(draft.variants).filter(([key]) => key !== variant);
    if (others.length > 1) {
      draft.variants = evenlySplit(others);
    } else {
      // The experiment is over, and the variant that is left becomes the placement.
      const { variants, ...query } = draft;
      const { share, ...own } = others[0]?.[1] ?? {};
      draft = overlaid(query, own);
    }
    edit(null);
  }

  function discard() {
    draft = structuredClone(stored);
    edit(null);
  }

  async function save() {
    const restarts = stored?.variants && !isSame(stored.variants, draft.variants ?? {});
    const warning =
      "Its variants have changed, so its lift so far is discarded. Its statistics stay.";
    if (restarts && !(await confirmed("End the running experiment?", "Save", h("p", warning))))
      return;

    await act(async () => {
      if (mistake) throw mistake;
      const sent = structuredClone(draft);
      await write(path, sent);
      stored = sent;
      return `Saved. Your site now gets this for ${name}.`;
    });
    drawState();
  }

  async function destroy() {
    const warning = "Requests that name it will fail. Its statistics stay.";
    if (!(await confirmed(`Delete ${name}?`, "Delete", h("p", warning)))) return;
    if (!(await act(() => remove(path).then(() => `${name} is deleted.`)))) return;
    dropDraft(draftName);
    location.hash = "#placements";
  }

  const editor = form(
    ".fields",
    save,
    tabs,
    controls,
    h(
      ".actions",
      h("button.button.primary", "Save"),
      h("button.button.narrow-only", { type: "button", onclick: () => reveal(preview) }, "Preview"),
    ),
  );
  const previewAfterTyping = afterTyping(showPreview);
  editor.oninput = (event) => {
    readControls();
    previewAfterTyping(event);
  };

  await edit(null);
  return [
    heading(name, ["Your site asks for it with ", h("code", `placement=${name}`), "."], state),
    h(".columns.even", card("Query", null, editor), preview),
  ];
}

/**
 * Returns the stored placement without its name, or null if there is none.
 *
 * JavaScript moves keys that are whole numbers to the front of an object, which would change an
 * experiment's first variant. So such a name ends in a space until `write` takes that off again.
 */
async function read(path) {
  try {
    const text = await getText(path);
    const { name, ...placement } = JSON.parse(text.replaceAll(/"(\d+)":/g, '"$1 ":'));
    return placement;
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

const write = (path, placement) =>
  putText(path, JSON.stringify(placement).replaceAll(/"(\d+) ":/g, '"$1":'));

const button = (label, onclick, attributes) =>
  h("button.button.small", { type: "button", onclick, ...attributes }, label);

const evenlySplit = (variants) =>
  Object.fromEntries(variants.map(([key, own]) => [key, { ...own, share: 1 / variants.length }]));

/** Compares two JSON values, whatever the order of their objects' keys. */
function isSame(a, b) {
  const sorted = (_, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort(byName)) : value;
  return JSON.stringify(a, sorted) === JSON.stringify(b, sorted);
}

const byName = ([a], [b]) => (a < b ? -1 : 1);
