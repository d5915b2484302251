// Plays an anonymous visitor. Their history goes with each request, and nothing is stored.

import { post } from "../api.js";
import { fill, h, icon, loader } from "../dom.js";
import { itemRow, nameOf, rows } from "../parts/items.js";
import { card, empty, heading } from "../parts/layout.js";
import { findItems, searchBox } from "../parts/search.js";

// By item id, in the order given. They outlast the view, so that a look at an item loses none.
const reactions = new Map();

export async function visitorView() {
  const [chosen, found, list] = [h(""), h(""), h("", { "aria-live": "polite" })];
  let listed = new Set();

  const showList = loader(list, async () => {
    const history = [...reactions].map(([item, { type }]) => ({ item, type }));
    const { items } = await post("recommend", { history, n: 8, explain: true, details: true });
    const entries = items.map((item) => {
      const row = itemRow(item, button(item, "like", react), button(item, "dislike", react));
      row.classList.toggle("arriving", !listed.has(item.id));
      return row;
    });
    listed = new Set(items.map(({ id }) => id));
    return rows(entries, "No item is left to list.");
  });

  const search = loader(found, async (text) => {
    const { items } = await findItems(text, 5);
    return rows(
      items.map((item) => itemRow(item, button(item, "like", react))),
      "No item has that id or title.",
    );
  });

  function react(item, type) {
    reactions.delete(item.id);
    if (type) reactions.set(item.id, { item, type });
    update();
  }

  function update() {
    fill(chosen, chips(react));
    return showList();
  }

  const reset = () => {
    reactions.clear();
    update();
  };
  await Promise.all([update(), search("")]);
  return [
    heading(
      "Play a visitor",
      "Like a few items and watch the list change. Nothing is stored.",
      h("button.button", { onclick: reset }, "Start again"),
    ),
    h(
      ".columns.wide-last",
      h(
        ".stack",
        card("Your reactions", null, chosen),
        card("Find something to like", null, searchBox("Find an item", search), found),
      ),
      card("Recommended for you", "Computed afresh after each reaction.", list),
    ),
  ];
}

function button(item, type, react) {
  const label = `${type === "like" ? "Like" : "Dislike"} ${nameOf(item)}`;
  const attributes = { "aria-label": label, title: label, onclick: () => react(item, type) };
  return h(`button.button.square.${type}`, attributes, icon(type));
}

function chips(react) {
  if (!reactions.size) return empty("None yet, so the list shows what is popular.");
  const entries = [...reactions.values()].map(({ item, type }) =>
    h(
      `button.chip.${type}`,
      { "aria-label": `Undo ${type} of ${nameOf(item)}`, onclick: () => react(item, null) },
      icon(type),
      h("span", nameOf(item)),
      icon("close"),
    ),
  );
  return h(".tags", entries);
}
