// One user: what Braid recommends to them and why, beside what they did.

import { get, post } from "../api.js";
import { afterTyping, fieldsOf, form, h, loader } from "../dom.js";
import { counted } from "../format.js";
import { historyCard, readUser } from "../parts/history.js";
import { figure, itemRow, rows, userChips } from "../parts/items.js";
import {
  attributeFacts,
  card,
  expandable,
  facts,
  field,
  heading,
  select,
} from "../parts/layout.js";
import { matchingTags, suggesting } from "../parts/search.js";

const TRUSTED_USERS = 12;

export async function userView({ service, parameters }) {
  const [user, strengths] = await Promise.all([
    readUser(parameters.get("id")),
    get("admin/event-types"),
  ]);
  const [history, markReasons] = historyCard(user, strengths);
  const list = h("");
  const show = loader(list, async (options) => {
    const items = await recommendations(user.id, options);
    markReasons(items.flatMap(({ because = [] }) => because.map(({ item }) => item)));
    return rows(items.map(recommendationRow), "No item passes these options.");
  });

  const options = optionsForm(service, show);
  await show(fieldsOf(options));

  const attributes = attributeFacts(user.attributes);
  const trusted = expandable(user.trusts, TRUSTED_USERS, userChips);
  return [
    heading(user.id, `A user with ${counted(user.event_count, "event")}.`),
    h(
      ".columns.wide-first",
      card("Recommended", "Each with the user's own items that led to it.", options, list),
      h(
        ".stack",
        attributes.length > 0 && card("Attributes", null, facts(attributes)),
        history,
        user.trusts.length > 0 && card("Trusts", counted(user.trusts.length, "user"), trusted),
      ),
    ),
  ];
}

function optionsForm(service, show) {
  const models = Object.keys(service.active);
  const options = form(
    ".options",
    show,
    field("Only this tag", suggesting({ name: "tag", placeholder: "Any" }, matchingTags)),
    field(
      "Diversity",
      h("input", { name: "diversity", type: "range", max: 1, step: 0.1, value: 0 }),
    ),
    models.some((name) => name !== service.model) &&
      field("Model", select("model", models, service.model)),
  );
  options.oninput = afterTyping(() => show(fieldsOf(options)));
  return options;
}

/** Returns the user's list, each item with its predicted `rating` if the model has one. */
async function recommendations(user, { tag: text, diversity, model }) {
  const tag = text.trim() ? await tagsMeant(text.trim()) : [];
  const query = { n: 8, explain: true, details: true, diversity: Number(diversity), tag, model };
  const { items, snapshot } = await post("recommend", { user, ...query });
  if (!snapshot || !items.length) return items;

  const pairs = items.map(({ id }) => ({ user, item: id }));
  const { predictions } = await post("predict", { pairs, model });
  return items.map((item, index) => ({ ...item, rating: predictions[index].rating }));
}

/** The tag that was typed, in any case, or else all that match the text so far. */
async function tagsMeant(text) {
  const tags = await matchingTags(text);
  const exact = tags.filter((tag) => !tag.localeCompare(text, "en", { sensitivity: "base" }));
  return [text, ...(exact.length ? exact : tags)];
}

const recommendationRow = (item) =>
  itemRow(item, item.rating != null && figure(`★ ${item.rating.toFixed(1)}`, "predicted"));
