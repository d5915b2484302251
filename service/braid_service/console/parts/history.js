// What a user did, item by item.

import { get, url } from "../api.js";
import { h, redraw } from "../dom.js";
import { brief, count, counted, date } from "../format.js";
import { act } from "./actions.js";
import { itemLink, rows } from "./items.js";
import { badge, card, moreButton } from "./layout.js";

const EVENTS_PER_REQUEST = 10_000;
const LATEST_ITEMS = 10;

export const readUser = (id, offset = 0) =>
  get(url`users/${id}?n=${EVENTS_PER_REQUEST}&offset=${offset}`);

/**
 * Returns the card, and a function that takes the ids of the items that reasons name. Those are
 * marked, and shown even while the rest of the older history is not.
 */
export function historyCard(user, strengths) {
  const list = h(".stack");
  let events = user.events;
  let named = new Set();
  let isExpanded = false;

  function draw() {
    const items = [...Map.groupBy(events, ({ item }) => item)];
    const shown = items.filter(
      ([id], place) => isExpanded || place < LATEST_ITEMS || named.has(id),
    );
    const entries = shown.map(([id, own]) => historyRow(own, strengths, named.has(id)));
    const unread = user.event_count - events.length;
    const canExpand = shown.length < items.length;
    redraw(
      list,
      rows(entries, "No events yet."),
      unread > 0 && h("p.hint", `These are from the latest ${count(events.length)} events.`),
      canExpand && moreButton(`Show all ${counted(items.length, "item")}`, expand),
      !canExpand && unread > 0 && moreButton("Read older events", () => act(readOlder)),
    );
  }

  function expand() {
    isExpanded = true;
    draw();
  }

  async function readOlder() {
    const known = events;
    const older = await readUser(user.id, known.length);
    events = known.concat(older.events);
    expand();
    return `Read ${counted(older.events.length, "older event")}.`;
  }

  function markReasons(ids) {
    named = new Set(ids);
    draw();
  }

  draw();
  const lead = "The latest items first, and any older ones that a reason names.";
  return [card("History", lead, list), markReasons];
}

/** `events` are one item's, newest first. */
function historyRow(events, strengths, isReason) {
  const [{ item, title, timestamp }] = events;
  const review = events.find(({ review }) => review)?.review;
  const body = h(
    ".body",
    h(".name", itemLink({ id: item, title }), isReason && badge("reason", "accent")),
    review && h("q", { dir: "auto" }, review),
    timestamp && h("small", date(timestamp)),
  );
  return h("li.row", { "data-key": item }, body, h(".aside.wrapping", badges(events, strengths)));
}

/** A badge for each type, with its total weight. A dislike outweighs any rating, as in the model. */
function badges(events, strengths) {
  const isDisliked = events.some(({ type }) => strengths[type] < 0);
  const rating = events.find(({ rating }) => rating != null)?.rating;
  const actions = events.filter(({ type, rating }) => type !== "rating" || rating == null);

  const totals = [...Map.groupBy(actions, ({ type }) => type)].map(([type, own]) => {
    const weight = own.reduce((sum, event) => sum + event.weight, 0);
    const label = weight === 1 ? type : `${type} × ${count(weight)}`;
    return badge(label, strengths[type] < 0 ? "bad" : "plain");
  });
  if (rating == null) return totals;

  const stars = `★ ${brief(rating)}`;
  return [totals, isDisliked ? badge(h("s", stars)) : badge(stars, "warning")];
}
