// Asks for the admin key.

import { forgetKey, hasKey, rememberKey } from "../api.js";
import { alertOf, form, h } from "../dom.js";
import { field, heading } from "../parts/layout.js";

export function signInView(retry) {
  const refused = hasKey();
  forgetKey();
  const submit = ({ key }) => {
    rememberKey(key.trim());
    return retry();
  };
  // A header can carry only ASCII.
  const key = h("input", {
    name: "key",
    type: "password",
    pattern: "[ -~]+",
    required: true,
    autofocus: true,
  });
  return form(
    ".card.sign-in",
    submit,
    heading("Open the console", "The key stays in this tab, and is forgotten when you close it."),
    field("Admin key", key),
    refused && alertOf(new Error("That is not the admin key.")),
    h("button.button.primary", "Open"),
    h(
      "p.hint",
      "It is ",
      h("code", "BRAID_ADMIN_KEY"),
      ", or the key that ",
      h("code", "braid key"),
      " made.",
    ),
  );
}
