// A stored query: the fields that edit it, and the words that describe it.

import { h } from "../dom.js";
import { counted } from "../format.js";
import { field, select } from "./layout.js";

const ANY_KIND = "As the request asks";
const KINDS = {
  personal: "For the user",
  similar: "Like an item",
  together: "Goes with items",
  trending: "Trending",
};

// How an option is shown, and how its text is read back.
const TEXT = {
  control: (attributes, value) => h("input", { ...attributes, value }),
  parse: (text) => text,
};
const NUMBER = {
  control: (attributes, value) => h("input", { ...attributes, value, inputmode: "decimal" }),
  // The service explains what is wrong with a text that is no number.
  parse: (text) => (Number.isFinite(Number(text)) ? Number(text) : text),
};
const LINES = {
  control: (attributes, values = []) =>
    h("textarea.lines", { ...attributes, rows: 1 }, [values].flat().join("\n")),
  parse: (text) => text.split(/\s*\n\s*/),
};

const OPTIONS = {
  n: [NUMBER, "How many", "10"],
  diversity: [NUMBER, "Diversity, 0 to 1", "0"],
  window: [TEXT, "Trending within", "e.g. 7d"],
  item: [LINES, "Fixed items", "Else the request's"],
};
const RULES = {
  tag: [LINES, "Only these tags", "e.g. baking"],
  not_tag: [LINES, "Not these tags", "e.g. sold-out"],
  where: [LINES, "Only where", "e.g. price<20"],
  where_not: [LINES, "Not where", "e.g. stock=0"],
  boost: [LINES, "Boost where", "e.g. margin>0.3:2"],
  boost_tag: [LINES, "Boost tags", "e.g. sale:2"],
  pin: [LINES, "Pin", "e.g. item-id:3"],
  cap: [LINES, "Cap", "e.g. brand:2"],
};
const FIELDS = { ...OPTIONS, ...RULES };

/** The controls for a query. */
export function queryFields(query, isVariant) {
  const controls = (fields) =>
    Object.entries(fields).map(([name, [type, label, placeholder]]) =>
      field(label, type.control({ name, placeholder, dir: "auto" }, query[name])),
    );

  const kinds = [["", isVariant ? "As for all variants" : ANY_KIND], ...Object.entries(KINDS)];
  const others = Object.entries(query).filter(([name]) => name !== "kind" && !(name in FIELDS));
  const json = others.length > 0 && JSON.stringify(Object.fromEntries(others));
  return [
    field("Kind of list", select("kind", kinds, query.kind)),
    h(".pairs", controls(OPTIONS)),
    h("fieldset", h("legend", "Rules, one to a line"), h(".pairs", controls(RULES))),
    field(
      "Other options, as JSON",
      h(
        "textarea.lines",
        { name: "others", rows: 1, placeholder: 'e.g. {"max_age": "48h"}' },
        json,
      ),
    ),
  ];
}

/** Returns the query that the controls state. An empty one gives no option. */
export function queryOf(fields) {
  const query = parseOthers(fields.others);
  if (fields.kind) query.kind = fields.kind;
  for (const [name, [type]] of Object.entries(FIELDS)) {
    const text = fields[name].trim();
    if (text) query[name] = type.parse(text);
  }
  return query;
}

function parseOthers(text) {
  try {
    const options = JSON.parse(text.trim() || "{}");
    if (options.constructor === Object) return options;
  } catch {
    // Whatever is wrong with it, the advice is the same.
  }
  throw new Error('Write the other options as a JSON object, such as {"max_age": "48h"}.');
}

/** Returns `base` with the options of `own` added, or in the place of its single values. */
export function overlaid(base, own) {
  const entries = Object.entries(own).map(([name, value]) => {
    const isAdded = Array.isArray(value) && name !== "item";
    return [name, isAdded ? [base[name] ?? [], value].flat() : value];
  });
  const query = { ...base, ...Object.fromEntries(entries) };
  if (base.pin && own.pin) query.pin = mergedPins(base.pin, own.pin);
  return query;
}

/** As in the service, an own pin wins, and an item that loses its place takes the next one. */
function mergedPins(base, own) {
  const parts = [own, base].flat().map((pin) => /^(.+):\s*(\d+)\s*$/s.exec(pin));
  // The service explains what is wrong with a malformed pin.
  if (parts.includes(null)) return [base, own].flat();

  const places = new Map();
  for (const [, item, place] of parts) {
    if (!places.has(item)) places.set(item, Number(place));
  }

  let lastTaken = -1;
  return [...places]
    .sort(([, a], [, b]) => a - b)
    .map(([item, place]) => {
      lastTaken = Math.max(place, lastTaken + 1);
      return `${item}:${lastTaken}`;
    });
}

export function describe({ kind, n = 10, ...options }) {
  const rules = Object.keys(RULES).flatMap((name) => options[name] ?? []);
  const parts = [
    KINDS[kind] ?? ANY_KIND,
    counted(n, "item"),
    rules.length && counted(rules.length, "rule"),
  ];
  return parts.filter(Boolean).join(" · ");
}
