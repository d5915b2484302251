// Shows the view that the address names: #VIEW?PARAMETERS.

import { forgetKey, get, hasKey } from "./api.js";
import { alertOf, fill, h } from "./dom.js";
import { heading } from "./parts/layout.js";
import { exploreView } from "./views/explore.js";
import { itemView } from "./views/item.js";
import { newItemView } from "./views/new-item.js";
import { overviewView } from "./views/overview.js";
import { signInView } from "./views/sign-in.js";
import { trainingView } from "./views/training.js";
import { userView } from "./views/user.js";
import { visitorView } from "./views/visitor.js";

// Each view, and the link in the sidebar that it belongs to.
const VIEWS = new Map([
  ["overview", [overviewView, "#overview"]],
  ["explore", [exploreView, "#explore"]],
  ["user", [userView, "#explore"]],
  ["item", [itemView, "#explore"]],
  ["visitor", [visitorView, "#visitor"]],
  ["new-item", [newItemView, "#new-item"]],
  ["training", [trainingView, "#training"]],
]);

const main = document.querySelector("main");
const lock = document.getElementById("lock");
let leaving = new AbortController();

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [name, query] = location.hash.slice(1).split("?");
  const [view, section] = VIEWS.get(name) ?? VIEWS.get("overview");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === section ? "page" : null;
  }
  main.ariaBusy = "true";
  const content = await render(view, new URLSearchParams(query), signal).catch(failure);
  if (signal.aborted) return;
  fill(main, content);
  main.ariaBusy = "false";
  lock.hidden = !hasKey();
  document.title = `${main.querySelector("h1").textContent} · Braid`;
  main.querySelector("[autofocus]")?.focus();
}

async function render(view, parameters, signal) {
  const service = await get("admin/overview");
  document.getElementById("demo").hidden = !service.demo;
  return view({ service, parameters, signal, refresh: show });
}

function failure(error) {
  if (error.status === 401 || error.status === 403) return signInView(show);
  return [
    heading(error.status === 404 ? "Not found" : "Something went wrong"),
    alertOf(error),
    h("p", h("button.button", { onclick: show }, "Try again")),
  ];
}

lock.addEventListener("click", () => {
  forgetKey();
  show();
});
addEventListener("hashchange", () => {
  main.focus();
  scrollTo(0, 0);
  show();
});
show();
