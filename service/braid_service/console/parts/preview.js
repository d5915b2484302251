// The list that a query would give to any user, before it is saved.

import { post } from "../api.js";
import { afterTyping, fieldsOf, form, h, loader } from "../dom.js";
import { keepDraft, readDraft } from "../drafts.js";
import { attributeTags, itemRow, rows } from "./items.js";
import { card, empty, field, warningNotices } from "./layout.js";
import { matchingItems, matchingUsers, suggesting } from "./search.js";

const DRAFT = "preview";

/**
 * Returns the card, and a function that shows the list of `currentQuery()` in it. The query is sent
 * whole, not by a placement's name, so that no user is entered into an experiment.
 */
export function previewCard(currentQuery) {
  const { user, item } = readDraft(DRAFT) ?? {};
  const list = h(".stack");
  const itemField = field(
    "On the page of item",
    suggesting({ name: "item", value: item }, matchingItems),
  );
  const userInput = { name: "user", value: user, placeholder: "Anonymous" };

  const show = loader(list, async () => {
    const subject = fieldsOf(subjectForm);
    keepDraft(DRAFT, subject);

    const query = { ...currentQuery(), details: true };
    const needsItem = ["similar", "together"].includes(query.kind) && !query.item && !query.items;
    itemField.hidden = !needsItem;
    if (needsItem && !subject.item) return empty("Name an item to see its list.");
    if (needsItem) query.item = subject.item;

    return listOf(await requestList(query, subject.user), query, subject.user);
  });

  const subjectForm = form(
    ".options",
    show,
    field("For user", suggesting(userInput, matchingUsers)),
    itemField,
  );
  subjectForm.oninput = afterTyping(show);
  return [
    card("Preview", "It follows your edits. Nothing is saved until you say so.", subjectForm, list),
    show,
  ];
}

/** Asks for a page of one row, which takes any kind of query. Errors name only the option. */
async function requestList(query, user) {
  try {
    return (await post("page", { user: user || null, rows: [query] })).rows[0];
  } catch (error) {
    error.message = error.message.replaceAll("rows.0.", "");
    throw error;
  }
}

function listOf({ items, strategy, warnings }, query, user) {
  const isStranger = user && strategy === "popular";
  const attributes = attributesRead(query);
  const entries = items.map((item) => itemRow(item, attributeTags(item, attributes)));
  return [
    warningNotices(warnings),
    isStranger &&
      h("p.hint", "Braid has nothing to go on for this user, so it lists what is popular."),
    rows(entries, "No item passes these rules."),
  ];
}

/** The names of the attributes that the query's rules read. */
function attributesRead({ where = [], where_not = [], boost = [], cap = [] }) {
  const conditions = [...where, ...where_not, ...boost].map((rule) => rule.split(/[<>!=]/)[0]);
  const caps = cap.map((rule) => rule.slice(0, rule.lastIndexOf(":")));
  return new Set([...conditions, ...caps].map((name) => name.trim()));
}
