// Plays an anonymous visitor. Their history goes with each request, and nothing is stored.

import { post } from "../api.js";
import { h, icon, loader, redraw, reveal } from "../dom.js";
import { itemRow, nameOf, rows } from "../parts/items.js";
import { card, empty, heading } from "../parts/layout.js";
import { itemFinder, searchBox } from "../parts/search.js";

// By item id, in the order given. They outlast the view, so that a look at an item loses none.
const reactions = new Map();

export async function visitorView() {
  const chosen = h("");
  const found = h(".stack");
  const list = h(".arrivals", { "aria-live": "polite" });
  const listCard = card("Recommended for you", "Computed afresh after each reaction.", list);

  const showList = loader(list, async () => {
    const history = [...reactions].map(([item, { type }]) => ({ item, type }));
    const { items } = await post("recommend", { history, n: 8, explain: true, details: true });
    const entries = items.map((item) => itemRow(item, buttons(item, react)));
    return rows(entries, "No item is left to list.");
  });

  const search = itemFinder(found, 5, (item) =>
    buttons(item, (...reaction) => react(...reaction).then(() => reveal(listCard))),
  );

  function react(item, type) {
    reactions.delete(item.id);
    if (type) reactions.set(item.id, { item, type });
    return update();
  }

  function reset() {
    reactions.clear();
    update();
  }

  function update() {
    redraw(chosen, chips(react));
    return showList();
  }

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
        card("Find something to like", null, searchBox("Find an item", search), found),
        card("Your reactions", null, chosen),
      ),
      listCard,
    ),
  ];
}

const buttons = (item, react) =>
  Object.entries({ like: "Like", dislike: "Dislike" }).map(([type, verb]) => {
    const label = `${verb} ${nameOf(item)}`;
    const attributes = { "aria-label": label, title: verb, onclick: () => react(item, type) };
    return h(`button.button.square.${type}`, attributes, icon(type));
  });

function chips(react) {
  if (!reactions.size) return empty("None yet, so the list shows what is popular.");
  const entries = [...reactions.values()].map(({ item, type }) =>
    h(
      `button.chip.${type}`,
      {
        "data-key": item.id,
        "aria-label": `Undo ${type} of ${nameOf(item)}`,
        onclick: () => react(item, null),
      },
      icon(type),
      h("bdi", nameOf(item)),
      icon("close"),
    ),
  );
  return h(".tags", entries);
}
