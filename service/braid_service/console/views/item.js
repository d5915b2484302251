// One item: its record, what it resembles and who would want it.

import { get, url } from "../api.js";
import { h } from "../dom.js";
import { date } from "../format.js";
import { itemLink, nameOf, tagList } from "../parts/items.js";
import { badge, card, facts, heading } from "../parts/layout.js";
import { neighbourCards } from "../parts/neighbours.js";

export async function itemView({ parameters }) {
  const item = await get(url`items/${parameters.get("id")}`);
  const links = item.links?.length
    ? h(
        "ul",
        item.links.slice(0, 10).map((id) => h("li", itemLink({ id }))),
      )
    : null;
  const attributes = Object.entries(item.attributes ?? {}).map(([name, value]) => [
    name,
    [value].flat().join(", "),
  ]);
  const record = card(
    "Record",
    null,
    item.text && h("p.prose", { tabindex: 0 }, item.text),
    tagList(item.tags),
    facts([
      ["Id", h("code", item.id)],
      ["Published", item.published && date(item.published)],
      ["Expires", item.expires && date(item.expires)],
      ...attributes,
      ["Links to", links],
    ]),
  );
  return [
    heading(nameOf(item), "An item of the catalogue.", item.hidden && badge("Hidden", "warning")),
    h(".columns.wide-last", record, await neighbourCards(item.id)),
  ];
}
