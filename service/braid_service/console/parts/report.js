// A snapshot's report as charts: its quality beside the baselines, and each source's help.

import { h } from "../dom.js";
import { capital, change, counted, decimal, percent } from "../format.js";
import { badge, card, empty } from "./layout.js";

const RANKING = { baseline: "Popularity", error: false };
const RATING = { baseline: "Biases", error: true };

export const METRICS = [
  { key: "ndcg@20", name: "nDCG@20", meaning: "The right items, near the top", ...RANKING },
  { key: "recall@50", name: "Recall@50", meaning: "Wanted items that are found", ...RANKING },
  { key: "coverage", name: "Coverage", meaning: "Share of the catalogue listed", ...RANKING },
  { key: "rmse", name: "RMSE", meaning: "Error of predicted ratings", ...RATING },
];

export const GAINS = [
  { key: "sources", name: "Ranking" },
  { key: "rating_sources", name: "Rating" },
];

const bar = (start, end) => h(".track", h("span", { "--start": start, "--size": end - start }));

export function qualityCard({ model, report: { validation } }) {
  const title = "Quality against baselines";
  if (!validation) return card(title, null, empty("There were too few events to hold any out."));
  const events = counted(validation.events, "held-out event");
  const heldOut = validation.split === "random" ? "drawn at random" : "from among the latest";
  const measured = METRICS.filter(({ key }) => validation.model[key] != null);
  const listName = capital(validation.baseline_list ?? RANKING.baseline);
  const named = measured.map((each) => (each.error ? each : { ...each, baseline: listName }));
  const charts = named.map((metric) =>
    metricChart(metric, model, validation.model[metric.key], validation.baseline[metric.key]),
  );
  return card(title, `Measured on ${events}, ${heldOut}.`, h(".metrics", charts));
}

function metricChart(metric, model, value, baseline) {
  const longest = Math.max(value, baseline) || 1;
  const line = (selector, name, size) =>
    h(selector, h("span", name), bar(0, size / longest), h("b", decimal(size)));
  return h(
    "figure.metric",
    h(
      "figcaption",
      h("", h("h3", metric.name), h("p", metric.meaning)),
      verdict(metric, value, baseline),
    ),
    line(".bar.own", model, value),
    line(".bar", metric.baseline, baseline),
  );
}

function verdict(metric, value, baseline) {
  if (!baseline) return null;
  const ratio = value / baseline;
  const tone = (metric.error ? ratio <= 1 : ratio >= 1) ? "good" : "bad";
  if (metric.error)
    return badge(`${percent(Math.abs(ratio - 1))} ${ratio > 1 ? "more" : "less"}`, tone);
  return badge(ratio >= 2 ? `${ratio.toFixed(1)}×` : change(ratio - 1), tone);
}

export function sourcesCard({ report }) {
  const title = "What each source adds";
  const measured = GAINS.filter(({ key }) => Object.keys(report[key] ?? {}).length);
  if (!measured.length) {
    return card(title, null, empty("None was measured. Text, tags, links and trust can all help."));
  }
  const charts = measured.map(({ key, name }) => gainChart(name, report[key]));
  return card(title, "The gain on held-out events from using it.", charts);
}

function gainChart(name, sources) {
  const gains = Object.entries(sources).sort(([, a], [, b]) => b - a);
  const [low, high] = [Math.min(0, gains.at(-1)[1]), Math.max(0.02, gains[0][1])];
  const place = (gain) => (gain - low) / (high - low);
  const lines = gains.map(([source, gain]) =>
    h(
      ".bar",
      { "data-source": source },
      h("span", capital(source)),
      bar(place(Math.min(gain, 0)), place(Math.max(gain, 0))),
      h("b", change(gain)),
    ),
  );
  return h("figure.gains", h("figcaption", h("h3", name)), lines);
}
