// Finds users by id, and items by id or title.

import { get, url } from "../api.js";
import { h, loader } from "../dom.js";
import { itemRow, rows, userChips } from "../parts/items.js";
import { card, empty, heading } from "../parts/layout.js";
import { findItems, searchBox } from "../parts/search.js";

export async function exploreView({ parameters }) {
  const results = h(".columns.wide-first");
  const show = loader(results, find);
  const search = (text) => {
    // The back button then returns to these results.
    history.replaceState(null, "", url`#explore?q=${text}`);
    show(text);
  };
  const text = parameters.get("q") ?? "";
  await show(text);
  return [
    heading("Explore", "Open a user for their recommendations, or an item for its neighbours."),
    searchBox("Find a user or an item", search, { value: text, autofocus: true }),
    results,
  ];
}

async function find(text) {
  const [{ items }, { users }] = await Promise.all([
    findItems(text, 10),
    get(url`users?q=${text}&n=24`),
  ]);
  return [
    card(
      "Items",
      null,
      rows(
        items.map((item) => itemRow(item)),
        "No item has that id or title.",
      ),
    ),
    card(
      "Users",
      null,
      users.length ? userChips(users.map(({ id }) => id)) : empty("No user has that id."),
    ),
  ];
}
