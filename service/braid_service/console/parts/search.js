// Searching as one types, with a count and more results on request.

import { get, post, url } from "../api.js";
import { afterTyping, h, icon, loader, redraw } from "../dom.js";
import { count } from "../format.js";
import { itemRow, rows, userChips } from "./items.js";
import { empty, moreButton } from "./layout.js";

const SUGGESTIONS = 20;
const USERS_PER_PAGE = 24;

/** Calls `search` with the text after each pause in typing. */
export function searchBox(label, search, attributes) {
  const oninput = afterTyping(({ value }) => search(value));
  const box = { type: "search", dir: "auto", placeholder: label, "aria-label": label, oninput };
  return h("label.search", icon("search"), h("input", { ...box, ...attributes }));
}

/** Returns a function that shows in `container` the items which match a text. */
export function itemFinder(container, n, aside = () => null) {
  const render = (items) =>
    rows(
      items.map((item) => itemRow(item, aside(item))),
      "No item has that id or title.",
    );
  // With no text, a varied choice of popular items is a better start than the oldest ones.
  const read = (text, cursor) =>
    text.trim()
      ? get(url`items?q=${text}&n=${n}` + cursorOption(cursor))
      : post("recommend", { n, diversity: 0.8, details: true, cursor });
  return finder(container, "items", read, render);
}

/** Returns a function that shows in `container` the users whose ids match a text. */
export function userFinder(container) {
  const render = (users) =>
    users.length ? userChips(users.map(({ id }) => id)) : empty("No user has that id.");
  const read = (text, cursor) =>
    get(url`users?q=${text}&n=${USERS_PER_PAGE}` + cursorOption(cursor));
  return finder(container, "users", read, render);
}

const cursorOption = (cursor) => (cursor ? url`&cursor=${cursor}` : "");

function finder(container, kind, read, render) {
  const show = loader(container, async (text, earlier = [], cursor = undefined) => {
    const { [kind]: page, total, next } = await read(text, cursor);
    const found = [...earlier, ...page];
    const tally = next
      ? `${count(found.length)} of ${count(total ?? 0)}`
      : `${count(found.length)}`;
    return [
      total > 0 && h("p.hint", { role: "status", "data-key": "tally" }, `${tally} found`),
      render(found),
      next && moreButton(`More ${kind}`, () => show(text, found, next)),
    ];
  });
  return (text) => show(text);
}

export const matchingTags = (text) =>
  get(url`tags?q=${text}&n=${SUGGESTIONS}`).then(({ tags }) => tags.map(({ tag }) => tag));

export const matchingUsers = (text) =>
  get(url`users?q=${text}&n=${SUGGESTIONS}`).then(({ users }) => users.map(({ id }) => id));

/** Each is a pair of the item's id and its title. */
export const matchingItems = (text) =>
  get(url`items?q=${text}&n=${SUGGESTIONS}`).then(({ items }) =>
    items.map(({ id, title }) => [id, title]),
  );

/** A text field that offers what `suggest` returns for its text: values, or values with labels. */
export function suggesting(attributes, suggest) {
  const list = h("datalist", { id: `${attributes.name}-suggestions` });
  async function offer({ value: text }) {
    // Suggestions are only a help, and the request that the field leads to reports any fault.
    const suggestions = await suggest(text).catch(() => []);
    if (input.value !== text) return;
    const options = suggestions.map((suggestion) => {
      const [value, label] = [suggestion].flat();
      return h("option", { value, label });
    });
    redraw(list, options);
  }

  const input = h("input", {
    ...attributes,
    list: list.id,
    dir: "auto",
    autocomplete: "off",
    onfocus: () => offer(input),
    oninput: afterTyping(offer),
  });
  return [input, list];
}
