// Items and users as rows of a list, with the reasons behind a recommendation.

import { url } from "../api.js";
import { h, icon } from "../dom.js";
import { capital, percent } from "../format.js";
import { attributeFacts, badge, empty } from "./layout.js";

const REASONS = {
  feedback: "Goes with",
  text: "Reads like",
  tags: "Tagged like",
  links: "Linked with",
  vector: "Close to",
  taste: "Fits their taste",
  filler: "Fills the list",
  repeat: "Had before",
  attributes: "Liked by users like them",
  trust: "Liked by trusted users",
  popularity: "Popular",
};

export const nameOf = (item) => item.title || item.id;
export const itemLink = (item) =>
  h("a.title", { href: url`#item?id=${item.id}`, dir: "auto" }, nameOf(item));
export const tagList = (tags) =>
  tags?.length > 0 &&
  h(
    ".tags",
    tags.map((tag) => h("span.tag", { dir: "auto" }, tag)),
  );

/** Items that share their first tag share a colour, so a list's mix shows at a glance. */
function cover(item) {
  const [initial] = nameOf(item).replace(/^(the|an?) (?=.)/i, "");
  if (!item.tags?.length) return h("span.cover", { "aria-hidden": "true" }, initial);
  const hue = [...item.tags[0]].reduce(
    (sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360,
    0,
  );
  return h("span.cover.tinted", { "aria-hidden": "true", "--hue": hue }, initial);
}

export const rows = (entries, otherwise) =>
  entries.length ? h("ol.rows", entries) : empty(otherwise);

export function itemRow(item, ...aside) {
  const isNew = item.mode === "out_of_matrix" && badge("from content", "accent");
  const name = h(".name", itemLink(item), isNew, marks(item), tagList(item.tags?.slice(0, 3)));
  const body = h(".body", name, reasons(item.because));
  return h("li.row", { "data-key": item.id }, cover(item), body, h(".aside", aside));
}

export const itemRows = (items, otherwise) =>
  rows(
    items.map((item) => itemRow(item)),
    otherwise,
  );

/** Badges for whatever keeps an item out of all lists. */
export const marks = ({ hidden, expires }) => [
  hidden && badge("Hidden", "warning"),
  expires && new Date(expires) <= Date.now() && badge("Expired", "warning"),
];

export const userChips = (ids) =>
  h(
    ".tags",
    ids.map((id) => h("a.chip.plain", { href: url`#user?id=${id}` }, icon("user"), h("bdi", id))),
  );

export const attributeTags = ({ attributes }, names) =>
  tagList(
    attributeFacts(attributes)
      .filter(([name]) => names.has(name))
      .map((pair) => pair.join(": ")),
  );

export const figure = (value, label) => h("span.figure", h("b", value), h("small", label));

function reasons(because) {
  if (!because?.length) return null;
  const strands = because.map(({ source, share }) =>
    h("span", { "data-source": source, "--size": share, title: `${source}: ${percent(share)}` }),
  );
  const sentences = because.map(({ source, share, item, title }) =>
    h(
      "li",
      { "data-source": source },
      REASONS[source] ?? capital(source),
      item && [" ", itemLink({ id: item, title })],
      h("small", ` ${percent(share)}`),
    ),
  );
  return [h("ul.reasons", sentences), h(".strands", { "aria-hidden": "true" }, strands)];
}
