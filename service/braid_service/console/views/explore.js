// Finds users by id, and items by id or title.

import { url } from "../api.js";
import { h } from "../dom.js";
import { card, heading } from "../parts/layout.js";
import { itemFinder, searchBox, userFinder } from "../parts/search.js";

export async function exploreView({ parameters }) {
  const items = h(".stack");
  const users = h(".stack");
  const finders = [itemFinder(items, 10), userFinder(users)];
  const find = (text) => Promise.all(finders.map((finder) => finder(text)));

  function search(text) {
    // The back button then returns to these results.
    history.replaceState(null, "", url`#explore?q=${text}`);
    find(text);
  }

  const text = parameters.get("q") ?? "";
  await find(text);
  return [
    heading("Explore", "Open a user for their recommendations, or an item for its neighbours."),
    searchBox("Find a user or an item", search, { value: text, autofocus: true }),
    h(".columns.wide-first", card("Items", null, items), card("Users", null, users)),
  ];
}
