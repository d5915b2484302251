// One item: its record, what it resembles, what goes with it and who would want it.

import { get, url } from "../api.js";
import { h } from "../dom.js";
import { counted, moment } from "../format.js";
import { itemLink, marks, nameOf, tagList } from "../parts/items.js";
import { attributeFacts, badge, card, expandable, facts, heading } from "../parts/layout.js";
import { audienceCard, similarCard, togetherCard } from "../parts/neighbours.js";

const LINKS = 10;

export async function itemView({ parameters }) {
  const record = await get(url`items/${parameters.get("id")}`);
  const [links, similar, together, audience] = await Promise.all([
    get(url`links?item=${record.id}`).then(linksCard),
    similarCard(get(url`similar/${record.id}?n=8&details=true`)),
    togetherCard(get(url`together?item=${record.id}&n=8&details=true`)),
    audienceCard(get(url`audience/${record.id}?n=10`)),
  ]);
  return [
    heading(nameOf(record), "An item of the catalogue.", h(".tags", marks(record))),
    h(".columns.even", recordCard(record), h(".stack", audience, links)),
    h(".columns.even", similar, together),
  ];
}

const recordCard = (record) =>
  card(
    "Record",
    null,
    record.text && h("p.prose", { tabindex: 0, dir: "auto" }, record.text),
    tagList(record.tags),
    facts([
      ["Id", h("code", record.id)],
      // The heading cuts a long title short.
      ["Title", record.title && h("span.prose", record.title)],
      [record.published_given ? "Published" : "Added to Braid", moment(record.published)],
      ["Expires", record.expires && moment(record.expires)],
      ["Vector", record.vector && counted(record.vector.length, "number")],
      ...attributeFacts(record.attributes),
    ]),
  );

function linksCard({ items: links }) {
  const cited = ({ id }) => [h("bdi", id), badge("not in the catalogue")];
  const list = (items) =>
    h(
      "ul.rows",
      items.map((item) => h("li.row", item.cited ? cited(item) : itemLink(item))),
    );
  const lead = counted(links.length, "item");
  return links.length > 0 && card("Links to", lead, expandable(links, LINKS, list));
}
