// What a server without models shows: the lines that make one.
import * as api from "./api.js";
import { el } from "./dom.js";
import { button } from "./parts.js";

export function welcome() {
  const url = new URL("models/clicks", location.href);
  const curl = api.token() ? 'curl -H "Authorization: Bearer $HEADRACE_TOKEN"' : "curl";
  const lines = [
    `${curl} -X PUT ${url} \\\n  -d '{"task": "binary"}'`,
    `${curl} ${url}/learn \\\n  -d '{"x": {"price": 3.5, "country": "FR"}, "y": true}'`,
    `${curl} ${url}/predict \\\n  -d '{"x": {"price": 4.0, "country": "FR"}}'`,
  ].join("\n");
  const copy = button("Copy", async () => {
    await navigator.clipboard.writeText(`${lines}\n`);
    copy.textContent = "Copied";
  });
  return el(
    "section.card.welcome",
    el("header", el("h1", "No models yet"), isSecureContext && copy),
    el(
      "p",
      "Paste these lines into a terminal. They make a model, teach it one event and ask it for a prediction. It will appear here at once.",
    ),
    el("pre", { tabindex: 0 }, lines),
    el(
      "p.muted",
      "To see live streams instead, run ",
      el("code", "headrace demo"),
      ". Every route is in the ",
      el("a", { href: "docs" }, "API reference"),
      ".",
    ),
  );
}
