// Asks before a change is made, and tells what came of it.
import { Refused } from "./api.js";
import { el } from "./dom.js";
import { button } from "./parts.js";

const TOAST_MS = 8000;
let toastTimer;

/** `act` makes the change and returns what to tell. If it is refused, the dialog says why. */
export function confirmChange({ question, consequence, verb, act }) {
  const problem = el("p.problem", { role: "alert" });
  const go = button(verb, carryOut, { class: "primary" });
  const cancel = button("Cancel", () => dialog.close(), { autofocus: true });
  const dialog = el("dialog", { "aria-label": question, onclose: () => dialog.remove() }, [
    el("h2", question),
    el("p", consequence),
    problem,
    el(".actions", cancel, go),
  ]);

  async function carryOut() {
    go.disabled = true;
    try {
      toast(await act());
      dialog.close();
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      problem.textContent = error.message;
      go.disabled = false;
    }
  }

  document.querySelector("main").append(dialog);
  dialog.showModal();
}

function toast(text) {
  const node = document.getElementById("toast");
  node.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => node.replaceChildren(), TOAST_MS);
}
