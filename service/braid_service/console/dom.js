// Builds and updates elements. Strings become text nodes and are never parsed as markup.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `h("a.button", { href, onclick }, "Label")`; the attributes may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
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

/** Replaces a container's content. The keyboard stays on the control of the same id, or near it. */
export function fill(container, ...children) {
  const focused = container.contains(document.activeElement) && document.activeElement;
  container.replaceChildren(...present(children));
  if (!focused) return;
  container.tabIndex = -1;
  (document.getElementById(focused.id) ?? container).focus({ preventScroll: true });
}

export const alertOf = (error) => h("p.notice.bad", { role: "alert" }, error.message);

/** A function that fills `container` from `load`. Only the latest call's outcome is shown. */
export function loader(container, load) {
  let latest = 0;
  return async (...values) => {
    const call = ++latest;
    container.ariaBusy = "true";
    const content = await load(...values).catch(alertOf);
    if (call !== latest) return;
    fill(container, content);
    container.ariaBusy = "false";
  };
}

/** Calls `step` every second until `signal` says that the view was left. */
export async function poll(signal, step) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    if (signal.aborted) return;
    if (!document.hidden) await step();
  }
}

/** A form whose submission calls `submit` with its fields by name. */
export function form(selector, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  return h(`form${selector}`, { onsubmit }, children);
}
