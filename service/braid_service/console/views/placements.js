// The stored placements, and the way to a new one.

import { get, url } from "../api.js";
import { form, h } from "../dom.js";
import { counted } from "../format.js";
import { rows } from "../parts/items.js";
import { badge, card, field, heading } from "../parts/layout.js";
import { describe } from "../parts/query.js";

export async function placementsView() {
  const { placements } = await get("admin/placements");
  const creation = form(
    ".fields",
    ({ name }) => (location.hash = url`#placement?name=${name.trim()}`),
    field("Name", h("input", { name: "name", placeholder: "e.g. home", required: true })),
    h("button.button.primary", "Set it up"),
    h("p.hint", "Your site then asks for it with ", h("code", "placement=NAME"), "."),
  );
  return [
    heading(
      "Placements",
      "Each is a stored query for one place on your site. Change it here, with no deploy.",
    ),
    h(
      ".columns.wide-first",
      card("Stored", null, rows(placements.map(placementRow), "There is no placement yet.")),
      card("New placement", null, creation),
    ),
  ];
}

function placementRow({ name, variants = {}, ...query }) {
  const variantCount = Object.keys(variants).length;
  const title = h(
    ".name",
    h("a", { href: url`#placement?name=${name}` }, name),
    variantCount > 0 && badge(`experiment of ${counted(variantCount, "variant")}`, "accent"),
  );
  return h(
    "li.row",
    h(".body", title, h("small", describe(query))),
    h("a.button.small", { href: url`#results?placement=${name}` }, "Results"),
    h("a.button.small", { href: url`#placement?name=${name}` }, "Edit"),
  );
}
