// A snapshot's report: a verdict, its quality beside the baselines, and each source's help.

import { h } from "../dom.js";
import { capital, change, counted, decimal, percent } from "../format.js";
import { badge, card, empty } from "./layout.js";

// Within this share of its baseline, a figure counts as no different.
const NEGLIGIBLE = 0.02;
const FEW_EVENTS = 200;

const NDCG = {
  key: "ndcg@20",
  name: "nDCG@20",
  meaning: "How near the top of 20 the items are that users went on to choose. 1 is perfect.",
  isError: false,
};
const RECALL = {
  key: "recall@50",
  name: "Recall@50",
  meaning: "The share of the items that users went on to choose which were in their top 50.",
  isError: false,
};
const COVERAGE = {
  key: "coverage",
  name: "Coverage",
  meaning: "The share of the catalogue that reaches someone's top 20.",
  isError: false,
};
const RMSE = {
  key: "rmse",
  name: "RMSE",
  meaning: "How far a predicted rating typically is from the real one. Lower is better.",
  isError: true,
};
export const METRICS = [NDCG, RECALL, COVERAGE, RMSE];

export const GAINS = [
  { key: "sources", name: "Ranking" },
  { key: "rating_sources", name: "Rating" },
];

const SPLITS = {
  time: "the latest",
  latest: "each user's latest",
  random: "drawn at random",
  newest: "newer than the snapshot before",
};

/** The name of what a metric is measured against. Older reports always used popularity. */
export const baselineName = (metric, { validation }) =>
  metric.isError ? "biases" : (validation.baseline_list ?? "popularity");

export const heldOutPart = ({ events, split }) =>
  `${counted(events, "event")}, ${SPLITS[split] ?? split}`;

/** A metric's value and its baseline's in a report, or null if it was not measured. */
export function measured({ key }, { validation }) {
  const value = validation?.model[key];
  const baseline = validation?.baseline[key];
  return value == null || baseline == null ? null : { value, baseline };
}

/** A metric's ratio to its baseline and the tone for it, or null if it has no ratio. */
function gain(metric, report) {
  const figures = measured(metric, report);
  if (!figures?.baseline) return null;

  const ratio = figures.value / figures.baseline;
  if (Math.abs(ratio - 1) < NEGLIGIBLE) return { ratio, tone: "plain" };
  const isBetter = metric.isError ? ratio < 1 : ratio > 1;
  return { ratio, tone: isBetter ? "good" : "bad" };
}

export function gainBadge(metric, report) {
  const found = gain(metric, report);
  if (!found) return null;
  const { ratio, tone } = found;
  return badge(ratio >= 2 ? `${ratio.toFixed(1)}×` : change(ratio - 1), tone);
}

/** Says in plain words how good a snapshot is. */
export function verdict({ report }) {
  const { validation } = report;
  if (!validation) {
    const advice = "It will be measured once users have done more.";
    return verdictCard("plain", "There is too little feedback to tell how good Braid is.", advice);
  }

  const lists = gain(NDCG, report);
  const ratings = gain(RMSE, report);
  const findings = [lists && listFinding(lists, report), ratings && ratingFinding(ratings)];
  const [headline = "The baselines scored nothing, so there is no ratio to give.", ...others] =
    findings.filter(Boolean);
  const basis = `This was measured on ${counted(validation.events, "event")} held out of training`;
  const caution = validation.events < FEW_EVENTS ? ", which is too few to be sure." : ".";
  const tone = (lists ?? ratings)?.tone ?? "plain";
  return verdictCard(tone, headline, [...others, basis + caution].join(" "));
}

const verdictCard = (tone, headline, ...detail) =>
  h(`section.card.verdict.${tone}`, { "aria-label": "Verdict" }, h("h2", headline), h("p", detail));

function listFinding({ ratio, tone }, report) {
  const isTrending = baselineName(NDCG, report) === "trending";
  const baseline = `a list of the ${isTrending ? "trending" : "most popular"} items`;
  if (tone === "plain") return `Braid's lists are about as good as ${baseline}.`;
  if (ratio >= 2) return `Braid's lists score ${ratio.toFixed(1)} times as high as ${baseline}.`;
  const direction = ratio > 1 ? "higher" : "lower";
  return `Braid's lists score ${percent(Math.abs(ratio - 1))} ${direction} than ${baseline}.`;
}

function ratingFinding({ ratio, tone }) {
  const baseline = "a guess from the user's and the item's averages";
  if (tone === "plain") return `Predicted ratings are about as close as ${baseline}.`;
  const direction = ratio > 1 ? "more" : "less";
  const amount = percent(Math.abs(ratio - 1));
  return `Predicted ratings have ${amount} ${direction} error than ${baseline}.`;
}

const bar = (start, end) => h(".track", h("span", { "--start": start, "--size": end - start }));

export function qualityCard({ model, report }) {
  if (!report.validation) return null;
  const charts = METRICS.filter((metric) => measured(metric, report)).map((metric) =>
    metricChart(metric, model, report),
  );
  const lead = `Held out: ${heldOutPart(report.validation)}.`;
  return card("Quality against baselines", lead, h(".metrics", charts));
}

function metricChart(metric, model, report) {
  const { value, baseline } = measured(metric, report);
  const longest = Math.max(value, baseline) || 1;
  const line = (selector, name, size) =>
    h(selector, h("span", name), bar(0, size / longest), h("b", decimal(size)));
  return h(
    "figure.metric",
    h("figcaption", h("h3", metric.name), gainBadge(metric, report), h("p", metric.meaning)),
    line(".bar.own", model, value),
    line(".bar", capital(baselineName(metric, report)), baseline),
  );
}

export function sourcesCard({ report }) {
  const title = "What each source adds";
  const found = GAINS.filter(({ key }) => Object.keys(report[key] ?? {}).length);
  if (!found.length) {
    return card(title, null, empty("None was measured. Text, tags, links and trust can all help."));
  }
  const charts = found.map(({ key, name }) => gainChart(name, report[key]));
  return card(title, "The gain on held-out events from using it.", charts);
}

function gainChart(name, sources) {
  const gains = Object.entries(sources).sort(([, a], [, b]) => b - a);
  const low = Math.min(0, gains.at(-1)[1]);
  const high = Math.max(NEGLIGIBLE, gains[0][1]);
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
