// Searching as one types.

import { get, post, url } from "../api.js";
import { h, icon } from "../dom.js";

/** With no text, a varied choice of popular items is a better start than the oldest ones. */
export const findItems = (text, n) =>
  text ? get(url`items?q=${text}&n=${n}`) : post("recommend", { n, diversity: 0.8, details: true });

/** Calls `search` with the text after each pause in typing. */
export function searchBox(label, search, attributes) {
  let pause;
  const oninput = ({ target }) => {
    clearTimeout(pause);
    pause = setTimeout(() => target.isConnected && search(target.value), 150);
  };
  const box = { type: "search", placeholder: label, "aria-label": label, oninput };
  return h("label.search", icon("search"), h("input", { ...box, ...attributes }));
}
