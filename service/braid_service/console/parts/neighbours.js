// What an item resembles, and who would want it.

import { get, url } from "../api.js";
import { alertOf, h } from "../dom.js";
import { figure, itemRow, rows, userChips } from "./items.js";
import { card, empty } from "./layout.js";

export async function neighbourCards(id) {
  const [similar, audience] = await Promise.all([
    get(url`similar/${id}?n=8&details=true`).then(similarRows, alertOf),
    get(url`audience/${id}?n=10`).then(audienceChips, alertOf),
  ]);
  return h(
    ".stack",
    card("Similar items", "By feedback, text, tags and links together.", similar),
    card("Audience", "The users who would most want to hear of it.", audience),
  );
}

const similarRows = ({ items }) =>
  rows(
    items.map((item) => itemRow(item, figure(item.score.toFixed(2), "similarity"))),
    "No other item can be listed.",
  );

const audienceChips = ({ users }) =>
  users.length ? userChips(users.map(({ id }) => id)) : empty("There are no users yet.");
