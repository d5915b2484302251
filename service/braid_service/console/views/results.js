// What the lists earn, by placement and day, and how the experiments stand.

import { get, url } from "../api.js";
import { fieldsOf, form, h, loader } from "../dom.js";
import { count, date, money, rate } from "../format.js";
import { dailyChart, daysAgo } from "../parts/daily-chart.js";
import { experimentReport } from "../parts/experiment.js";
import { card, empty, field, heading, select, table } from "../parts/layout.js";

const PERIODS = [
  ["7", "The last 7 days"],
  ["30", "The last 30 days"],
  ["90", "The last 90 days"],
  ["", "All time"],
];
const CHARTS = [
  { key: "lists", name: "Lists", format: count },
  { key: "clicks", name: "Clicks", format: count },
  { key: "value", name: "Money", format: money },
];
const COLUMNS = ["Lists", "Clicks", "Money", "Purchases", "Users", "Clicks per list"];

export async function resultsView({ parameters }) {
  const placement = parameters.get("placement");
  const results = h(".stack");
  const show = loader(results, async ({ days }) => {
    const options = new URLSearchParams();
    if (placement) options.set("placement", placement);
    if (days) options.set("since", daysAgo(days - 1));
    return placementCards((await get(`admin/stats?${options}`)).stats);
  });

  const period = form(
    ".actions",
    show,
    field("Period", select("days", PERIODS, "30")),
    h("button.button", "Refresh"),
    placement && h("a.button", { href: "#results" }, "All placements"),
  );
  period.oninput = () => show(fieldsOf(period));

  await show(fieldsOf(period));
  const lead = "A click or a purchase counts for the list whose id it carries. Days are in UTC.";
  return [heading("Results", lead, period), results];
}

function placementCards(stats) {
  const groups = [...Map.groupBy(stats, ({ placement }) => placement)];
  // Experiments come first, and the lists that name no placement come last.
  const rank = ([name, variants]) => (variants.some(({ lift }) => lift) ? 0 : name ? 1 : 2);
  groups.sort((a, b) => rank(a) - rank(b));
  const advice = empty(
    "No list was served in this period. To see what lists earn, ask for them by ",
    h("a", { href: "#placements" }, "placement"),
    ", and send each list's ",
    h("code", "id"),
    " back as the ",
    h("code", "recommendation"),
    " of the events that it leads to.",
  );
  return groups.length ? groups.map(placementCard) : card("Nothing to show yet", null, advice);
}

function placementCard([name, variants]) {
  const hasVariants = variants.some(({ variant }) => variant);
  const label = ({ variant }, index) =>
    hasVariants ? [h("span.legend", { "data-series": index }, variant ?? "no variant")] : [];
  const columns = [...(hasVariants ? ["Variant"] : []), ...COLUMNS];

  const totals = variants.map((row, index) => [...label(row, index), ...figureCells(row)]);
  const days = variants
    .flatMap((row, index) => row.days.map((day) => [day, label(row, index)]))
    .sort(([a], [b]) => b.day.localeCompare(a.day))
    .map(([day, cells]) => [date(day.day), ...cells, ...figureCells(day)]);

  const element = card(
    name ?? "Lists without a placement",
    name && h("a", { href: url`#placement?name=${name}` }, "Edit this placement"),
    experimentReport(variants),
    table("Totals", columns, totals),
    days.length > 0 && [
      h(
        ".metrics",
        CHARTS.map((figure) => dailyChart(variants, figure)),
      ),
      h("details", h("summary", "Figures by day"), table("By day", ["Day", ...columns], days)),
    ],
  );
  element.dataset.key = name;
  return element;
}

const figureCells = ({ lists, users, clicks, purchases, value }) => [
  count(lists),
  count(clicks),
  money(value),
  count(purchases),
  users == null ? "–" : count(users),
  lists ? rate(clicks / lists) : "–",
];
