// A search box that reports its text after each pause in typing.

import { h, icon } from "../dom.js";

export function searchBox(label, search, attributes) {
  let pause;
  const oninput = ({ target }) => {
    clearTimeout(pause);
    pause = setTimeout(() => search(target.value), 150);
  };
  const box = { type: "search", placeholder: label, "aria-label": label, oninput };
  return h("label.search", icon("search"), h("input", { ...box, ...attributes }));
}
