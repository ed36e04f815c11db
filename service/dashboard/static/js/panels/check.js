// The batch check: run it, and read how online learning compares with training in batch.
import * as api from "../api.js";
import { Chart, key } from "../chart.js";
import { el, update } from "../dom.js";
import { capital, count, moment, number, signed, wholePercent, words } from "../format.js";
import { MEASURES } from "../measures.js";
import { bar, button, card, name, note, signedBar, status, table } from "../parts.js";
import { managing } from "./controls.js";

const MOST_WEIGHTS = 10;
const LEVELS = { "online ahead": "healthy", "on a par": "healthy", "batch ahead": "warning" };
const CONTENDERS = {
  online: "Online, as it ran",
  batch: "Batch, retrained",
  frozen: "Online, frozen",
  ceiling: "Batch, flexible",
};

export function checkPanel(model) {
  const [tools, verdict, scores, weights] = [
    el("div"),
    el(".verdict", { "aria-live": "polite" }),
    el("div"),
    el("div"),
  ];
  const regret = new Chart({
    label: "Regret",
    kind: "tall",
    x: { label: "Events checked", format: (events) => `${count(events)} events` },
    y: { format: number },
  });
  const curve = el(
    "div",
    el("h3", "Regret"),
    regret.node,
    note(
      "The loss so far, less that of the best fixed linear model in hindsight. A curve that flattens has caught up.",
    ),
  );
  const details = el(".halves", curve, weights);
  let refusal = null;

  async function run() {
    refusal = await api.post(`${model.path}/check`).then(
      () => null,
      (error) => error.message,
    );
    model.changed();
  }

  function show({ health: { check }, check: report }) {
    const busy = Boolean(check?.pending);
    // A button that is disabled would drop the keyboard's focus.
    update(
      tools,
      button(busy ? "Checking…" : "Run a check", busy ? null : run, {
        "aria-disabled": String(busy),
        ...managing(model),
      }),
    );
    const problem = refusal ?? check?.failure;
    update(
      verdict,
      problem && el("p.problem", problem),
      report
        ? summary(report)
        : note(
            "Would a model trained in batch do better? A check trains one on the recent events, and scores both on later ones.",
          ),
    );
    update(scores, report?.batch && comparison(report));
    update(weights, report?.hindsight && sideBySide(report));
    details.hidden = !report?.hindsight;
    curve.hidden = !report?.regret;
    const points = report?.regret?.curve ?? [];
    regret.draw(
      points.map((p) => p.events),
      [{ label: "regret", colour: "champion", fill: true, values: points.map((p) => p.total) }],
    );
  }

  return { node: card("Batch check", { tools }, verdict, scores, details), show };
}

function summary({ outcome, verdict, time, events }) {
  return [
    el(
      "p",
      status(LEVELS[outcome] ?? "quiet", capital(outcome)),
      el("span.muted", ` at ${moment(time)}, on the last ${count(events.used)} events`),
    ),
    el("p", verdict),
  ];
}

function comparison(report) {
  const { differences, confidence, loss, online } = report;
  const measures = ["accuracy", "auc", "mae", "r2"]
    .filter((key) => online[key] != null)
    .map((key) => MEASURES[key]);
  const gaps = Object.keys(CONTENDERS)
    .map((who) => differences[who])
    .filter(Boolean);
  const widest = Math.max(...gaps.flatMap(({ low, high }) => [-low, high])) || 1;
  const at = (gap) => Math.min(Math.max(0.5 + gap / (2 * widest), 0), 1);

  function row(who, title, metrics) {
    const gap = differences[who];
    return [
      el(
        "span",
        { title: metrics.history },
        el("span.nowrap", title),
        who in CONTENDERS && [" ", el("span.muted", metrics.model)],
      ),
      number(metrics.loss),
      gap && [signed(gap.mean), el("span.muted", ` ${signed(gap.low)} to ${signed(gap.high)}`)],
      gap &&
        who in CONTENDERS &&
        bar(
          at(gap.low),
          at(gap.high),
          gap.low > 0 ? ".centred.second" : gap.high < 0 ? ".centred" : ".centred.even",
        ),
      ...measures.map(({ key, format }) => format(metrics[key])),
    ];
  }

  const rows = [
    ...Object.entries(CONTENDERS)
      .filter(([who]) => report[who])
      .map(([who, title]) => row(who, title, report[who])),
    ...Object.entries(report.baselines).map(([who, metrics]) =>
      row(who, `${capital(words(who))} baseline`, metrics),
    ),
  ];
  const columns = [
    "Model",
    [capital(loss), "number"],
    [`Online's gap, ${wholePercent(confidence)} interval`, "number"],
    ["← online ahead · behind →", "wide", "centre"],
    ...measures.map(({ label }) => [label, "number"]),
  ];
  return table(columns, rows);
}

function sideBySide({ weights, hindsight }) {
  const pairs = Object.entries(hindsight.weights)
    .slice(0, MOST_WEIGHTS)
    .map(([feature, batch]) => {
      const online = weights?.online.weights[feature];
      if (typeof batch !== "object" || !batch) return { feature, batch, online };
      const label = Object.keys(batch).reduce((a, b) =>
        Math.abs(batch[b]) > Math.abs(batch[a]) ? b : a,
      );
      return { feature: `${feature} → ${label}`, batch: batch[label], online: online?.[label] };
    });
  const largest = Math.max(
    ...pairs.flatMap(({ batch, online }) => [Math.abs(batch), Math.abs(online ?? 0)]),
  );
  const sides = weights ? ["online", "batch"] : ["batch"];
  const rows = pairs.map((pair) => [
    name(pair.feature),
    sides.map((side) => signedBar(pair[side], largest, side === "batch" ? ".second" : "")),
    ...sides.map((side) => signed(pair[side])),
  ]);
  const headings = sides.map((side) => [
    key({ label: capital(side), colour: side === "batch" ? "challenger-0" : "champion" }),
    "number",
  ]);
  return [
    el("h3", "Largest weights"),
    table(["Feature", ["", "wide"], ...headings], rows),
    note(
      weights
        ? `Their cosine is ${number(weights.agreement)}, and ${wholePercent(weights.same_sign)} have the same sign.`
        : "Of the best linear model in hindsight. The online learner has no weights to set beside them.",
    ),
  ];
}
