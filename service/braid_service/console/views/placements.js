// The stored placements, and the way to a new one.

import { get, url } from "../api.js";
import { alertOf, fill, form, h, reveal } from "../dom.js";
import { counted } from "../format.js";
import { rows } from "../parts/items.js";
import { badge, card, field, heading } from "../parts/layout.js";
import { describe } from "../parts/query.js";

const NAME = /^[\p{L}\p{M}\p{Nd}_][\p{L}\p{M}\p{Nd}_.:-]{0,99}$/u;
const NAME_RULE =
  "A name has up to 100 letters, digits and underscores. " +
  "After the first, it may also have hyphens, dots and colons.";

export async function placementsView() {
  const { placements } = await get("admin/placements");
  const problem = h("");

  function open(fields) {
    const name = fields.name.trim();
    if (NAME.test(name)) {
      location.hash = url`#placement?name=${name}`;
    } else {
      fill(problem, alertOf(new Error(NAME_RULE)));
      reveal(problem);
    }
  }

  const creation = form(
    ".fields",
    open,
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
      card("New placement", null, creation, problem),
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
