// Asks for a token.
import * as api from "./api.js";
import { el } from "./dom.js";

export function signInPage(access, retry) {
  const input = el("input", {
    type: "password",
    autocomplete: "off",
    required: true,
    autofocus: true,
  });
  const refused = Boolean(api.token());
  api.forgetToken();

  function onsubmit(event) {
    event.preventDefault();
    api.keepToken(input.value.trim());
    retry();
  }

  return el(
    "form.card.narrow",
    { onsubmit },
    el("h1", "Sign in"),
    el(
      "p.muted",
      "Use ",
      el("code", "HEADRACE_READ_TOKEN"),
      " to look, or ",
      el("code", "HEADRACE_TOKEN"),
      " to make changes too. It is kept until this tab closes.",
    ),
    el("label", "Token", input),
    refused &&
      el(
        "p.problem",
        { role: "alert" },
        access.detail ?? "That token is not one of this server's.",
      ),
    el("button.primary", "Sign in"),
  );
}
