// One user: what Braid recommends to them and why, beside what they did.

import { get, post, url } from "../api.js";
import { form, h, loader } from "../dom.js";
import { brief, counted, date } from "../format.js";
import { figure, itemLink, itemRow, rows, userChips } from "../parts/items.js";
import { badge, card, field, heading, select } from "../parts/layout.js";

const RECENT_ITEMS = 10;

export async function userView({ service, parameters }) {
  const user = await get(url`users/${parameters.get("id")}`);
  const list = h("");
  const show = loader(list, (options) => recommendations(user.id, options));
  await show({});
  return [
    heading(user.id, `A user with ${counted(user.event_count, "event")}.`),
    h(
      ".columns.wide-first",
      card(
        "Recommended",
        "Each with the user's own items that led to it.",
        optionsForm(service, show),
        list,
      ),
      h(
        ".stack",
        card("History", "The latest items first.", historyRows(user.events)),
        user.trusts.length > 0 &&
          card("Trusts", counted(user.trusts.length, "user"), userChips(user.trusts.slice(0, 12))),
      ),
    ),
  ];
}

function optionsForm(service, show) {
  const models = Object.keys(service.active);
  const options = form(
    ".options",
    ({ tag, diversity, model }) =>
      show({ tag: tag ? [tag] : [], diversity: Number(diversity), model }),
    field("Only this tag", h("input", { name: "tag", placeholder: "Any" })),
    field(
      "Diversity",
      h("input", { name: "diversity", type: "range", max: 1, step: 0.1, value: 0 }),
    ),
    models.some((name) => name !== service.model) &&
      field("Model", select("model", models, service.model)),
  );
  options.addEventListener("input", () => options.requestSubmit());
  return options;
}

async function recommendations(user, options) {
  const { items, snapshot } = await post("recommend", {
    user,
    n: 8,
    explain: true,
    details: true,
    ...options,
  });
  const pairs = items.map(({ id }) => ({ user, item: id }));
  const { predictions } =
    snapshot && pairs.length
      ? await post("predict", { pairs, model: options.model })
      : { predictions: [] };
  const entries = items.map((item, index) => {
    const rating = predictions[index]?.rating;
    return itemRow(item, rating != null && figure(`★ ${rating.toFixed(1)}`, "predicted"));
  });
  return rows(entries, "No item passes these options.");
}

function historyRows(events) {
  const byItem = [...Map.groupBy(events, ({ item }) => item).values()].slice(0, RECENT_ITEMS);
  const entries = byItem.map((own) => {
    const [{ item, title, timestamp, type }] = own;
    const rated = own.find(({ rating }) => rating != null);
    const review = own.find(({ review }) => review)?.review;
    return h(
      "li.row",
      h(
        ".body",
        h(".name", itemLink({ id: item, title })),
        review && h("q", review),
        timestamp && h("small", date(timestamp)),
      ),
      h(".aside", rated ? badge(`★ ${brief(rated.rating)}`, "warning") : badge(type)),
    );
  });
  return rows(entries, "No events yet.");
}
