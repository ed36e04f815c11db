// Saved copies of the champion: save one, or roll back to one.
import * as api from "../api.js";
import { el, update } from "../dom.js";
import { count, moment } from "../format.js";
import { card, note, table } from "../parts.js";
import { changeButton } from "./controls.js";

const REASONS = {
  manual: "on request",
  interval: "on schedule",
  promotion: "before a promotion",
  rollback: "before a rollback",
};

export function versionsPanel(model) {
  const body = el(".limited");
  const save = changeButton(model, {
    verb: "Save a version",
    question: "Save a version?",
    consequence:
      "The champion is copied as it is now. If the model already keeps all that it may, the oldest one saved on request goes.",
    act: async () => `Saved as version ${(await api.post(`${model.path}/versions`)).version}.`,
  });

  function show({ versions: { versions } }) {
    if (!versions.length) return update(body, note("None has been saved yet."));
    const rows = versions
      .toReversed()
      .map((saved) => [
        [el("b", `Version ${saved.version}`), el(".muted", saved.learner.kind)],
        [moment(saved.time), el(".muted", REASONS[saved.reason])],
        count(saved.events),
        rollback(model, saved),
      ]);
    update(body, table(["Version", "Saved", ["At event", "number"], ["", "number"]], rows));
  }

  return { node: card("Versions", { span: 6, tools: save }, body), show };
}

function rollback(model, { version, events }) {
  return changeButton(model, {
    verb: "Roll back",
    label: `Roll back to version ${version}`,
    question: `Roll back to version ${version}?`,
    consequence: `${model.name} will serve with the learner as it was at event ${count(events)}, and learn on from there. The present one is saved first.`,
    async act() {
      const reply = await api.post(`${model.path}/rollback`, { version });
      return `Rolled back to version ${version}. Version ${reply.undo_version} undoes it.`;
    },
  });
}
