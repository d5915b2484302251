// Shows the view that the address names, #VIEW?PARAMETERS, and any trouble with the service.

import { abandonRequests, hasKey } from "./api.js";
import { alertOf, fill, h, redraw } from "./dom.js";
import { sentence } from "./format.js";
import { dismissAll, ignoreDoubleClicks } from "./parts/actions.js";
import { heading, notice } from "./parts/layout.js";
import { check, follow, isHealthy, keepChecking, status } from "./status.js";
import { exploreView } from "./views/explore.js";
import { itemView } from "./views/item.js";
import { newItemView } from "./views/new-item.js";
import { overviewView } from "./views/overview.js";
import { placementView } from "./views/placement.js";
import { placementsView } from "./views/placements.js";
import { resultsView } from "./views/results.js";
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
  ["placements", [placementsView, "#placements"]],
  ["placement", [placementView, "#placements"]],
  ["results", [resultsView, "#results"]],
  ["training", [trainingView, "#training"]],
]);

const main = document.querySelector("main");
const banner = document.getElementById("banner");
const lock = document.getElementById("lock");
let leaving = new AbortController();

/** Ends the work of the open view, and returns the signal that will end the next one's. */
function leave() {
  leaving.abort();
  leaving = new AbortController();
  dismissAll();
  return leaving.signal;
}

async function show() {
  const signal = leave();
  const [name, query] = location.hash.slice(1).split("?");
  const [view, section] = VIEWS.get(name) ?? VIEWS.get("overview");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === section ? "page" : null;
  }

  main.ariaBusy = "true";
  follow(signal, showStatus);
  await check();
  keepChecking(signal);
  if (signal.aborted) return;

  const parameters = new URLSearchParams(query);
  const content = await render(view, parameters, signal).catch((error) => failure(error, signal));
  if (!signal.aborted) display(content);
}

async function render(view, parameters, signal) {
  if (status.problem) throw status.problem;
  return view({ service: status.service, parameters, signal });
}

function failure(error, signal) {
  if (error.isOutage && !isHealthy()) {
    follow(signal, () => isHealthy() && show());
    return heading("Waiting for the service", "This page will open as soon as it can.");
  }
  return [
    heading(error.status === 404 ? "Not found" : "Something went wrong"),
    alertOf(error),
    h("p", h("button.button", { onclick: show }, "Try again")),
  ];
}

function display(content) {
  fill(main, content);
  main.ariaBusy = "false";
  document.title = `${main.querySelector("h1").textContent} · Braid`;
  main.querySelector("[autofocus]")?.focus();
}

function showStatus() {
  const { service, problem } = status;
  if (problem?.isRefusal) return signIn();

  lock.hidden = !hasKey();
  document.getElementById("demo").hidden = !service?.demo;
  redraw(banner, outageNotice(status));
}

function outageNotice({ service, problem }) {
  if (problem) {
    const advice = "What you see may be out of date. The console keeps trying.";
    return notice("bad", sentence(problem.message), advice);
  }
  const advice = "Lists are still answered from memory, but nothing can be stored or trained.";
  return service.outage && notice("warning", sentence(service.outage), advice);
}

function signIn() {
  leave();
  lock.hidden = true;
  fill(banner);
  display(signInView(show));
}

lock.addEventListener("click", () => {
  sessionStorage.clear();
  signIn();
  abandonRequests();
});
addEventListener("hashchange", () => {
  main.focus();
  scrollTo(0, 0);
  show();
});
ignoreDoubleClicks();
show();
