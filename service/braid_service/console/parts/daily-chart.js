// A figure by day as columns, side by side for a placement's variants.

import { h } from "../dom.js";
import { date } from "../format.js";

const DAY_MILLISECONDS = 86_400_000;

/** `variants` are one placement's rows of statistics, and `figure` says what to draw. */
export function dailyChart(variants, figure) {
  const series = variants.map(({ days }) => new Map(days.map((one) => [one.day, one[figure.key]])));
  const days = everyDay(series.flatMap((values) => [...values.keys()]).sort());
  const top = Math.max(0, ...series.flatMap((values) => [...values.values()]));

  const columns = days.map((day) => {
    const values = series.map((one) => one.get(day) ?? 0);
    const bars = values.map((value, index) =>
      h("span", { "data-series": index, "--size": top && Math.max(value, 0) / top }),
    );
    return h("", { title: `${date(day)}: ${values.map(figure.format).join(", ")}` }, bars);
  });
  const scale = top ? `up to ${figure.format(top)} a day` : "none";
  return h(
    "figure.daily",
    h("figcaption", h("h3", figure.name), h("small", scale)),
    h(".days", { role: "img", "aria-label": `${figure.name} by day` }, columns),
    h(".axis", h("small", date(days[0])), days.length > 1 && h("small", date(days.at(-1)))),
  );
}

/** Returns each day from the first of these to the last, so that one without lists leaves a gap. */
function everyDay(sorted) {
  const first = Date.parse(sorted[0]);
  const length = (Date.parse(sorted.at(-1)) - first) / DAY_MILLISECONDS + 1;
  return Array.from({ length }, (_, index) => dayOf(first + index * DAY_MILLISECONDS));
}

export const dayOf = (time) => new Date(time).toISOString().slice(0, 10);
export const daysAgo = (count) => dayOf(Date.now() - count * DAY_MILLISECONDS);
