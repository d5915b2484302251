// Finds users by id, and items by id or title.

import { get, url } from "../api.js";
import { h, loader } from "../dom.js";
import { itemRow, rows, userRow } from "../parts/items.js";
import { card, heading } from "../parts/layout.js";
import { searchBox } from "../parts/search.js";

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
    get(url`items?q=${text}&n=10`),
    get(url`users?q=${text}&n=10`),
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
      rows(
        users.map(({ id }) => userRow(id)),
        "No user has that id.",
      ),
    ),
  ];
}
