// Builds and updates elements. Strings become text nodes and are never parsed as markup.

import { sentence } from "./format.js";

const TYPING_PAUSE_MILLISECONDS = 150;

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("a.button", { href, onclick }, "Label")`; the attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element[name] = value;
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.classList.add("icon");
  svg.ariaHidden = "true";
  use.setAttribute("href", `#icon-${name}`);
  svg.append(use);
  return svg;
}

/** Replaces a container's content with these very elements. */
export function fill(container, ...children) {
  keepingFocus(container, () => container.replaceChildren(...present(children)));
}

/**
 * Makes a container's content look like these elements, by changing those that it has. A click, a
 * selection or a scroll position then outlasts the update. Elements are paired by their tag and
 * their `data-key`, which a row needs if it has a button and may move.
 */
export function redraw(container, ...children) {
  keepingFocus(container, () => patchChildren(container, h("", children)));
}

function patchChildren(parent, model) {
  const identity = (node) => `${node.nodeName} ${node.dataset?.key}`;
  const spare = Map.groupBy(parent.childNodes, identity);
  const nodes = [...model.childNodes].map((wanted) => {
    const old = spare.get(identity(wanted))?.shift();
    return old ? patch(old, wanted) : wanted;
  });
  for (const node of [...spare.values()].flat()) node.remove();

  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function patch(node, model) {
  if (node instanceof Text) {
    if (node.data !== model.data) node.data = model.data;
    return node;
  }

  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    const value = model.getAttribute(name);
    // Whether details are open is for the reader to say.
    if (value === node.getAttribute(name) || name === "open") continue;
    // The content security policy forbids setting `style` as an attribute.
    if (name === "style") node.style.cssText = model.style.cssText;
    else if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  node.onclick = model.onclick;
  node.onchange = model.onchange;
  patchChildren(node, model);
  return node;
}

/** Runs `change`. If that removes the focused control, the one that takes its place is focused. */
function keepingFocus(container, change) {
  const focused = document.activeElement;
  const hadFocus = container.contains(focused);
  const place = [...container.querySelectorAll("button")].indexOf(focused);
  change();
  if (!hadFocus || document.activeElement === focused) return;

  container.tabIndex = -1;
  const successor = container.querySelectorAll("button")[place] ?? container;
  (focused.isConnected ? focused : successor).focus({ preventScroll: true });
}

/** Scrolls to an element that starts out of sight or near the bottom, as it may on a phone. */
export function reveal(element) {
  const { top } = element.getBoundingClientRect();
  if (top < 0 || top > innerHeight * 0.6) element.scrollIntoView({ block: "start" });
}

export const alertOf = (error) => h("p.notice.bad", { role: "alert" }, sentence(error.message));

/** A function that redraws `container` from `load`. Only the latest call's outcome is shown. */
export function loader(container, load) {
  let latest = 0;
  const show = async (...values) => {
    const call = ++latest;
    const retry = h("p", h("button.button", { onclick: () => show(...values) }, "Try again"));
    container.ariaBusy = "true";
    const content = await load(...values).catch((error) =>
      h(".stack", alertOf(error), error.isOutage && retry),
    );
    if (call !== latest) return;

    redraw(container, content);
    container.ariaBusy = "false";
  };
  return show;
}

/** An input handler that calls `action` after each pause in typing, unless the view was left. */
export function afterTyping(action) {
  let pause;
  return ({ target }) => {
    clearTimeout(pause);
    pause = setTimeout(() => target.isConnected && action(target), TYPING_PAUSE_MILLISECONDS);
  };
}

export const fieldsOf = (form) => Object.fromEntries(new FormData(form));

/** A form whose submission calls `submit` with its fields by name, one submission at a time. */
export function form(selector, submit, ...children) {
  let isSubmitting = false;
  const onsubmit = async (event) => {
    event.preventDefault();
    if (isSubmitting) return;
    isSubmitting = true;
    try {
      await submit(fieldsOf(event.target));
    } finally {
      isSubmitting = false;
    }
  };
  return h(`form${selector}`, { onsubmit }, children);
}
