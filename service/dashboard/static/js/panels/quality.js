// Where the predictions go wrong: by class and by confidence, or by the size of the target.
import { Chart } from "../chart.js";
import { el, update } from "../dom.js";
import { compact, count, number, percent, tickPercent } from "../format.js";
import { card, name, note } from "../parts.js";

const MOST_CLASSES = 10;
const GUIDE = { guide: true, colour: "baseline", dash: [6, 4] };
const DOTS = { colour: "champion", dots: true, width: 0 };

const share = (label, range) => ({ label, range, format: percent, tick: tickPercent });

/** A chart in a card, or a reason why there is nothing to draw. */
function chartCard(title, span, x, y) {
  const pointed = { ...x, format: (value) => `${x.label}: ${x.format(value)}` };
  const [chart, reason] = [new Chart({ label: title, kind: "tall", x: pointed, y }), note()];
  return {
    node: card(title, { span }, reason, chart.node),
    draw(xs, series, otherwise) {
      reason.hidden = !(chart.node.hidden = !xs.length);
      update(reason, otherwise);
      chart.draw(xs, series);
    },
  };
}

export function classesPanel(task) {
  const binary = task === "binary";
  const matrix = el("div");
  const roc =
    binary && chartCard("ROC", 4, share("False positive rate", [0, 1]), share("Recall", [0, 1]));
  const upTo = (plot) => [0, Math.min(1.1 * Math.max(...plot.data.flat()), 1) || 1];
  const calibration = chartCard(
    "Calibration",
    binary ? 4 : 5,
    share(binary ? "Predicted" : "Confidence", upTo),
    share("Observed", upTo),
  );

  function show({ metrics, curves }) {
    update(matrix, confusion(metrics.window.confusion));
    if (roc) {
      const points = curves.window.roc ?? [];
      const xs = points.map((point) => point.false_positive_rate);
      const curve = {
        label: "recall",
        colour: "champion",
        fill: true,
        values: points.map((p) => p.recall),
      };
      roc.draw(xs, [{ ...GUIDE, values: xs }, curve], "It needs recent events of both classes.");
    }
    const bins = curves.window.calibration ?? [];
    const xs = bins.map((bin) => bin.predicted);
    const observed = {
      label: "observed",
      colour: "champion",
      dots: true,
      values: bins.map((b) => b.observed),
    };
    const reason = curves.window.calibration
      ? "No labelled events yet."
      : "This learner gives no probabilities.";
    calibration.draw(xs, [{ ...GUIDE, values: xs }, observed], reason);
  }

  const nodes = [card("Confusion", { span: binary ? 4 : 7 }, matrix), roc?.node, calibration.node];
  return { node: nodes.filter(Boolean), show };
}

function confusion(counts) {
  const total = (actual) => Object.values(counts[actual]).reduce((a, b) => a + b, 0);
  const all = Object.keys(counts);
  if (!all.some(total)) return note("No labelled events yet.");
  const commonest = all.toSorted((a, b) => total(b) - total(a)).slice(0, MOST_CLASSES);
  const classes = all.filter((each) => commonest.includes(each));

  function cell(actual, predicted) {
    const events = Object.hasOwn(counts[actual], predicted) ? counts[actual][predicted] : 0;
    const part = events / total(actual) || 0;
    const kind = !events ? "none" : actual === predicted ? "hit" : "miss";
    const title = `${count(events)} of ${actual} predicted as ${predicted}`;
    return el(
      `td.${kind}`,
      { style: `--share: ${part.toFixed(2)}`, title },
      compact(events),
      classes.length <= 3 && el("small", percent(part)),
    );
  }

  const head = el(
    "tr",
    el("td"),
    classes.map((each) => el("th", { scope: "col" }, name(each))),
  );
  const rows = classes.map((actual) =>
    el(
      "tr",
      el("th", { scope: "row" }, name(actual)),
      classes.map((predicted) => cell(actual, predicted)),
    ),
  );
  const left =
    all.length > classes.length
      ? ` The ${MOST_CLASSES} commonest of ${count(all.length)} classes.`
      : "";
  return [
    el(
      ".scroll",
      el(
        "table.confusion",
        { style: `--classes: ${classes.length}` },
        el("thead", head),
        el("tbody", rows),
      ),
    ),
    note(`A row for each true class, a column for each predicted one.${left}`),
  ];
}

export function residualsPanel() {
  const axis = (label) => ({ label, format: number });
  const predicted = {
    ...axis("Predicted"),
    range: (plot, low, high) => uPlot.rangeNum(low, high, 0.05, true),
  };
  const fit = chartCard("Predicted against actual", 6, predicted, axis("Actual"));
  const residuals = chartCard("Residuals", 6, predicted, axis("Actual − predicted"));

  function show({ curves }) {
    const points = curves.recent
      .filter((p) => p.predicted != null)
      .sort((a, b) => a.predicted - b.predicted);
    const xs = points.map((point) => point.predicted);
    const actual = { ...DOTS, label: "actual", values: points.map((p) => p.actual) };
    const errors = {
      ...DOTS,
      label: "residual",
      values: points.map((p) => p.actual - p.predicted),
    };
    fit.draw(xs, [{ ...GUIDE, values: xs }, actual], "No labelled events yet.");
    residuals.draw(xs, [{ ...GUIDE, values: xs.map(() => 0) }, errors], "No labelled events yet.");
  }

  return { node: [fit.node, residuals.node], show };
}
