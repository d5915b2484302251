// The frames that every view is made of.

import { h } from "../dom.js";
import { sentence } from "../format.js";

export const heading = (title, lead, aside) =>
  h("header.heading", h("", h("h1", { dir: "auto" }, title), lead && h("p", lead)), aside);

export const card = (title, lead, ...content) =>
  h(
    "section.card",
    { "aria-label": title },
    h("header", h("h2", title), lead && h("p", lead)),
    content,
  );

export const notice = (tone, headline, ...text) =>
  h(`p.notice.${tone}`, h("strong", headline), " ", text);

export const warningNotices = (warnings = []) =>
  warnings.map((warning) => h("p.notice.warning", sentence(warning)));

export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);
export const empty = (...content) => h("p.empty", content);
export const field = (label, control) => h("label.field", h("span", label), control);
export const checkbox = (label, attributes) =>
  h("label.check", h("input", { type: "checkbox", ...attributes }), label);
export const moreButton = (label, onclick) => h("button.button.more", { onclick }, label);

/** `options` are values, or pairs of a value and its label. */
export function select(name, options, chosen) {
  const entries = options.map((option) => {
    const [value, label = value] = [option].flat();
    return h("option", { value, selected: value === chosen }, label);
  });
  return h("select", { name }, entries);
}

/** Shows the first `limit` entries through `render`, with a button that shows them all. */
export function expandable(entries, limit, render) {
  if (entries.length <= limit) return render(entries);

  const expand = () => {
    container.replaceChildren(render(entries));
    container.querySelectorAll("a")[limit].focus();
  };
  const more = moreButton(`Show all ${entries.length.toLocaleString("en")}`, expand);
  const container = h(".stack", render(entries.slice(0, limit)), more);
  return container;
}

/** Names and values, leaving out the names that have none. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(
      ([name, value]) => value != null && h("", h("dt", name), h("dd", { dir: "auto" }, value)),
    ),
  );

export const attributeFacts = (attributes) =>
  Object.entries(attributes).map(([name, value]) => [name, [value].flat().join(", ")]);

/** A row is an array of cells. If rows may move, `keys` tells them apart. */
export function table(label, columns, rows, keys = []) {
  const headings = columns.map((column) => h("th", { scope: "col" }, column));
  const lines = rows.map((cells, index) =>
    h(
      "tr",
      { "data-key": keys[index] },
      cells.map((cell) => h("td", cell)),
    ),
  );
  return h(
    ".scroller",
    { tabindex: 0, role: "group", "aria-label": label },
    h("table", h("thead", h("tr", headings)), h("tbody", lines)),
  );
}
