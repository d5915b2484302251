// Tries out an item that nobody has seen, from its text and tags alone. Nothing is stored.

import { post } from "../api.js";
import { fieldsOf, form, h, loader, reveal } from "../dom.js";
import { keepDraft, readDraft } from "../drafts.js";
import { card, empty, field, heading } from "../parts/layout.js";
import { audienceCard, similarCard } from "../parts/neighbours.js";

const DRAFT = "new item";
const EXAMPLE = {
  title: "Bagels at Home",
  text: "Knead a stiff dough of strong flour and yeast, boil the rings and bake them in a hot oven.",
};

export async function newItemView({ service }) {
  const draft = readDraft(DRAFT) ?? (service.demo ? EXAMPLE : {});
  const results = h(
    ".stack",
    card("Similar items", null, empty("Describe an item to see where Braid places it.")),
  );
  const show = loader(results, tryOut);
  if (draft.wasTried) await show(draft);

  async function submit(fields) {
    keepDraft(DRAFT, { ...fields, wasTried: true });
    await show(fields);
    reveal(results);
  }

  const description = form(
    ".fields",
    submit,
    field("Title", h("input", { name: "title", dir: "auto", value: draft.title })),
    field("Text", h("textarea", { name: "text", dir: "auto", rows: 6 }, draft.text)),
    field(
      "Tags, separated by commas",
      h("input", { name: "tags", dir: "auto", value: draft.tags }),
    ),
    h("button.button.primary", "See what it resembles"),
    h("p.hint", "The item is only scored. It is not added to your catalogue."),
  );
  description.oninput = () => keepDraft(DRAFT, fieldsOf(description));
  return [
    heading(
      "Try a new item",
      "Braid places an item the moment it arrives, with no feedback and no retraining.",
    ),
    h(".columns.wide-last", card("Describe it", null, description), results),
  ];
}

async function tryOut({ title, text, tags }) {
  if (!(title + text + tags).trim()) throw new Error("Give the item a title, some text or a tag.");

  const item = { title, text, tags: tags.split(",").map((tag) => tag.trim()) };
  return Promise.all([
    similarCard(post("similar", { item, n: 8, details: true })),
    audienceCard(post("audience", { item, n: 10 })),
  ]);
}
