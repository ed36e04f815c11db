// The champion beside its challengers, any of which can be promoted.
import * as api from "../api.js";
import { el, update } from "../dom.js";
import { count, percent, plural, wholePercent } from "../format.js";
import { followed } from "../measures.js";
import { card, name, note, status, table } from "../parts.js";
import { changeButton } from "./controls.js";

const VERDICTS = {
  better: ["healthy", "Proven better"],
  worse: ["warning", "Proven worse"],
  undecided: ["quiet", "Undecided"],
};

export function challengersPanel(model) {
  const body = el("div");

  function show({ about, health, metrics }) {
    const [{ key, label, format }] = followed(metrics.window);
    const who = (title, learner) => [name(title), el(".muted", learner)];
    const rows = Object.entries(metrics.challengers).map(([title, challenger]) => [
      who(title, challenger.learner),
      format(challenger.window[key]),
      [
        status(...VERDICTS[challenger.comparison.verdict]),
        el(".muted", evidence(challenger.comparison)),
      ],
      promotion(model, title, about.champion, challenger.comparison),
    ]);
    const champion = [
      who(about.champion, health.learner),
      format(metrics.window[key]),
      "Champion",
      null,
    ];
    update(
      body,
      table(["Learner", [label, "number"], "Standing", ["", "number"]], [champion, ...rows]),
      !rows.length &&
        note(
          "A challenger learns the same events and serves none. Add one with ",
          el("code", `PUT /${model.path}/challengers/NAME`),
          ".",
        ),
      metrics.learner?.experts &&
        note(
          "The champion's experts: ",
          Object.entries(metrics.learner.experts)
            .map(([expert, share]) => `${expert} ${percent(share)}`)
            .join(", "),
          ".",
        ),
    );
  }

  return { node: card("Champion and challengers", { span: 6 }, body), show };
}

function evidence({ events, difference, champion_loss }) {
  const share = difference / champion_loss;
  if (!Number.isFinite(share)) return plural(events, "shared event");
  return `${wholePercent(Math.abs(share))} ${share < 0 ? "less" : "more"} loss on ${count(events)} events`;
}

function promotion(model, challenger, champion, { verdict }) {
  const caution = verdict === "better" ? "" : " It has not been proven better.";
  return changeButton(model, {
    verb: "Promote",
    label: `Promote ${challenger}`,
    question: `Promote ${challenger}?`,
    consequence: `It will serve every prediction of ${model.name} from now on.${caution} ${champion} is saved as a version, and becomes a challenger.`,
    async act() {
      const reply = await api.post(`${model.path}/promote`, { challenger });
      return `${challenger} is the champion. Version ${reply.undo_version} holds the one before.`;
    },
  });
}
