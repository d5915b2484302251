// What an item resembles, and who would want it.

import { get, url } from "../api.js";
import { alertOf, h } from "../dom.js";
import { figure, itemRow, rows, userRow } from "./items.js";
import { card } from "./layout.js";

export async function neighbourCards(id) {
  const [similar, audience] = await Promise.all([
    get(url`similar/${id}?n=8&details=true`).then(similarRows, alertOf),
    get(url`audience/${id}?n=6`).then(audienceRows, alertOf),
  ]);
  return h(
    ".stack",
    card("Similar items", "By feedback, text, tags and links together.", similar),
    card("Audience", "The users who would most want to hear of it.", audience),
  );
}

const score = (entry) => figure(entry.score.toFixed(2), "score");

const similarRows = ({ items }) =>
  rows(
    items.map((item) => itemRow(item, score(item))),
    "No other item can be listed.",
  );

const audienceRows = ({ users }) =>
  rows(
    users.map((user) => userRow(user.id, score(user))),
    "There are no users yet.",
  );
