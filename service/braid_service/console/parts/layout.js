// The frames that every view is made of.

import { h } from "../dom.js";

export const heading = (title, lead, aside) =>
  h("header.heading", h("", h("h1", title), lead && h("p", lead)), aside);

export const card = (title, lead, ...content) =>
  h(
    "section.card",
    { "aria-label": title },
    h("header", h("h2", title), lead && h("p", lead)),
    content,
  );

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);
export const empty = (...content) => h("p.empty", content);
export const field = (label, control) => h("label.field", h("span", label), control);

export const select = (name, options, chosen) =>
  h(
    "select",
    { name },
    options.map((option) => h("option", { selected: option === chosen }, option)),
  );

/** Names and values, leaving out the names that have none. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([name, value]) => value != null && h("", h("dt", name), h("dd", value))),
  );

export function table(label, columns, rows) {
  const head = h(
    "thead",
    h(
      "tr",
      columns.map((column) => h("th", { scope: "col" }, column)),
    ),
  );
  const body = h(
    "tbody",
    rows.map((cells) =>
      h(
        "tr",
        cells.map((cell) => h("td", cell)),
      ),
    ),
  );
  return h(
    ".scroller",
    { tabindex: 0, role: "group", "aria-label": label },
    h("table", head, body),
  );
}

export const heldNotices = (service) =>
  service.held.map((model) =>
    h(
      "p.notice.warning",
      h("strong", `${model} is rolled back. `),
      "Scheduled training will not replace this snapshot until you retrain or activate the newest.",
    ),
  );
