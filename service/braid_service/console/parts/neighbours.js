// Cards for what an item resembles, what goes with it and who would want it.
// Each takes a request, and shows its error in place of the answer if it fails.

import { alertOf, h } from "../dom.js";
import { figure, itemRow, itemRows, rows, userChips } from "./items.js";
import { card, empty, warningNotices } from "./layout.js";

const cardOf = (title, lead, render) => async (request) =>
  card(title, lead, await request.then((answer) => [caveats(answer), render(answer)], alertOf));

const caveats = ({ strategy, warnings }) => [
  strategy === "popular" && h("p.hint", "There is no model yet, so these are the popular items."),
  warningNotices(warnings),
];

export const similarCard = cardOf(
  "Similar items",
  "By feedback, text, tags and links together.",
  ({ items }) =>
    rows(
      items.map((item) => itemRow(item, figure(item.score.toFixed(2), "similarity"))),
      "No other item can be listed.",
    ),
);

export const togetherCard = cardOf(
  "Goes with it",
  "What users choose in the same order or visit.",
  ({ items }) => itemRows(items, "No other item can be listed."),
);

export const audienceCard = cardOf(
  "Audience",
  "The users who would most want to hear of it.",
  ({ users }) =>
    users.length ? userChips(users.map(({ id }) => id)) : empty("No user is left to tell."),
);
