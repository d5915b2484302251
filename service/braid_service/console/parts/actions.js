// What surrounds an action: the question before it, and the message after it.

import { fill, h, icon } from "../dom.js";
import { sentence } from "../format.js";

const DOUBLE_CLICK_MILLISECONDS = 400;
const DOUBLE_CLICK_PIXELS = 24;
const SUCCESS_MILLISECONDS = 5000;

const messages = document.getElementById("messages");

/**
 * Runs `action`, and shows the sentence that it returns, or its error, where it is always in
 * sight. Returns whether it succeeded.
 */
export async function act(action) {
  fill(messages);
  try {
    const message = toast("good", "status", await action());
    setTimeout(() => message.remove(), SUCCESS_MILLISECONDS);
    return true;
  } catch (error) {
    const doubt = error.isOutage && !error.status && " The change may still take effect.";
    toast("bad", "alert", [sentence(error.message), doubt]);
    return false;
  }
}

function toast(tone, role, text) {
  const close = { "aria-label": "Dismiss", onclick: () => fill(messages) };
  const message = h(
    `.toast.${tone}`,
    h("p", { role }, text),
    h("button.button.square", close, icon("close")),
  );
  fill(messages, message);
  return message;
}

/** Asks a question in a dialog, and returns whether the answer was the button named `label`. */
export function confirmed(question, label, ...explanation) {
  return new Promise((resolve) => {
    const onclose = () => {
      dialog.remove();
      resolve(Boolean(dialog.returnValue));
    };
    const answers = h(
      "form",
      { method: "dialog" },
      h("button.button", { value: "" }, "Go back"),
      h("button.button.primary", { value: "yes" }, label),
    );
    const attributes = { onclose, "aria-label": question };
    const dialog = h("dialog.card", attributes, h("h2", question), explanation, answers);
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** Removes any question or message, as when its view is left. */
export function dismissAll() {
  document.querySelector("dialog")?.close();
  fill(messages);
}

/**
 * Drops the second half of a double click or double tap on a button. By then the first has often
 * put another row's button under the pointer. Not every phone counts taps, so they are timed too.
 */
export function ignoreDoubleClicks() {
  let last = null;
  const isRepeat = (click) =>
    click.timeStamp - last.timeStamp < DOUBLE_CLICK_MILLISECONDS &&
    Math.hypot(click.x - last.x, click.y - last.y) < DOUBLE_CLICK_PIXELS;

  const onclick = (click) => {
    const isByKeyboard = click.detail === 0;
    if (isByKeyboard || !click.target.closest("button, a")) return;

    if (last?.wasOnButton && (click.detail === 2 || isRepeat(click))) {
      click.preventDefault();
      click.stopPropagation();
    } else {
      const { timeStamp, x, y, target } = click;
      last = { timeStamp, x, y, wasOnButton: Boolean(target.closest("button")) };
    }
  };
  addEventListener("click", onclick, { capture: true });
  addEventListener("keydown", () => (last = null));
}
