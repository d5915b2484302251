// Tries out an item that nobody has seen, from its text and tags alone.

import { post, remove, url } from "../api.js";
import { form, h, loader } from "../dom.js";
import { card, empty, field, heading } from "../parts/layout.js";
import { neighbourCards } from "../parts/neighbours.js";

const DRAFT = "braid-console-draft";
const EXAMPLE = {
  title: "Bagels at Home",
  text: "Knead a stiff dough of strong flour and yeast, boil the rings and bake them in a hot oven.",
};

export function newItemView({ service }) {
  const results = h(
    "",
    card("Similar items", null, empty("Describe an item to see where Braid places it.")),
  );
  const show = loader(results, tryOut);
  const example = service.demo ? EXAMPLE : {};
  let trying = Promise.resolve();
  const draft = form(
    ".fields",
    // Trials share one id, so each waits for the one before.
    (fields) => (trying = trying.then(() => show(fields))),
    field("Title", h("input", { name: "title", value: example.title })),
    field("Text", h("textarea", { name: "text", rows: 6 }, example.text)),
    field("Tags, separated by commas", h("input", { name: "tags" })),
    h("button.button.primary", "See what it resembles"),
    h("p.hint", "The item is posted hidden, scored and deleted again. Your users never see it."),
  );
  return [
    heading(
      "Try a new item",
      "Braid places an item the moment it arrives, with no feedback and no retraining.",
    ),
    h(".columns.wide-last", card("Describe it", null, draft), results),
  ];
}

async function tryOut({ title, text, tags }) {
  if (!(title + text + tags).trim()) throw new Error("Give the item a title, some text or a tag.");
  await post("items", {
    id: DRAFT,
    hidden: true,
    title,
    text,
    tags: tags.split(",").map((tag) => tag.trim()),
  });
  try {
    return await neighbourCards(DRAFT);
  } finally {
    await remove(url`items/${DRAFT}`);
  }
}
