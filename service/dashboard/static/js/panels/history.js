// Loss and accuracy against baselines and challengers: over the model's life, and as it goes now.
import { Chart, key } from "../chart.js";
import { el, update } from "../dom.js";
import { count, duration, moment, words } from "../format.js";
import { followed } from "../measures.js";
import { card, note } from "../parts.js";

const LIVE_SECONDS = 120;
const CHALLENGER_COLOURS = 4;
const MARKS = {
  drift: { label: "drift", colour: "critical" },
  promotion: { label: "promotion", colour: "text" },
  rollback: { label: "rollback", colour: "text" },
};

export function historyPanel() {
  const [legend, body] = [el(".legend"), el(".history")];
  const waiting = note("The charts begin with the first labelled event.");
  const rows = new Map();
  let polled = [];

  function show({ about, metrics, history }) {
    const now = Date.now() / 1000;
    polled = [...polled.filter(({ time }) => now - time <= LIVE_SECONDS), { time: now, metrics }];
    waiting.hidden = metrics.events > 0;
    body.hidden = legend.hidden = !waiting.hidden;
    const predictors = predictorsOf(about, metrics, history);
    const measures = followed(metrics.window);
    for (const measure of measures) rows.set(measure, rows.get(measure) ?? new Row(measure));
    const nodes = measures.flatMap((measure) => rows.get(measure).nodes);
    if (nodes.length !== body.children.length) body.replaceChildren(...nodes);
    update(
      legend,
      predictors.map(({ style }) => key(style)),
    );
    for (const measure of measures) {
      // A learner without probabilities has no log loss: its loss is another kind of number.
      const able = predictors.filter(({ report }) => report(metrics).lifetime[measure.key] != null);
      rows.get(measure).drawLife(able, history, about.spec.window);
      rows.get(measure).drawLive(able, polled);
    }
  }

  return { node: card("Over time", { tools: legend }, waiting, body), show };
}

function predictorsOf(about, metrics, history) {
  const champion = {
    style: { label: `served (${about.champion})`, colour: "champion" },
    points: history.points,
    report: (metrics) => metrics,
  };
  const challengers = Object.keys(metrics.challengers).map((name, i) => ({
    style: {
      label: name,
      colour: `challenger-${i % CHALLENGER_COLOURS}`,
      ...(i < CHALLENGER_COLOURS ? { width: 1.5 } : { dash: [8, 3] }),
    },
    points: history.challengers[name] ?? [],
    report: (metrics) => metrics.challengers[name],
  }));
  const baselines = Object.keys(metrics.baselines).map((name, i) => ({
    style: { label: `${words(name)} baseline`, colour: "baseline", dash: i ? [1.5, 3] : [6, 4] },
    points: history.baselines[name],
    report: (metrics) => metrics.baselines[name],
  }));
  return [champion, ...challengers, ...baselines];
}

class Row {
  constructor(measure) {
    const { label, format, tick } = (this.measure = measure);
    const y = { format, tick, range: measure.key === "accuracy" ? accuracyRange : lossRange };
    const pointed = (events, i) => `${count(events)} events · ${moment(this.grid[i].time)}`;
    this.life = new Chart({
      label: `${label} over the model's life`,
      x: { format: pointed, range: (plot, first, last) => [0, Math.max(last, this.lastMark, 10)] },
      y,
    });
    this.live = new Chart({
      label: `${label} now`,
      x: {
        format: ago,
        tick: ago,
        steps: [5, 10, 30, 60],
        range: (plot, first) => [Math.min(first, -10), 0],
      },
      y,
    });
    const figure = (chart, remark) =>
      el("figure", el("figcaption", label, el("span.muted", ` ${remark}`)), chart.node);
    this.nodes = [figure(this.life, "by events learned"), figure(this.live, "live")];
  }

  drawLife(predictors, history, window) {
    this.grid = Object.values(history.baselines)[0];
    this.lastMark = history.marks.at(-1)?.events ?? 0;
    const ends = this.grid.map((point) => point.events);
    const span = Math.max(ends[0], Math.min(window, ends.at(-1) / 25));
    const field = this.measure.key === "accuracy" ? "accuracy" : "loss";
    const series = predictors.map(({ style, points }) => ({
      ...style,
      values: trailingMeans(points, field, ends, span),
    }));
    this.life.draw(
      ends,
      series,
      history.marks.map((mark) => ({ x: mark.events, ...MARKS[mark.kind] })),
    );
  }

  drawLive(predictors, polled) {
    const series = predictors.map(({ style, report }) => ({
      ...style,
      values: polled.map(({ metrics }) => report(metrics)?.window[this.measure.key] ?? null),
    }));
    this.live.draw(
      polled.map(({ time }) => time - polled.at(-1).time),
      series,
    );
  }
}

/** At each end, the mean over about `span` events before it. A point counts by its events. */
function trailingMeans(points, field, ends, span) {
  const sizes = points.map(({ events }, i) =>
    i ? events - points[i - 1].events : points[1]?.events - events || 1,
  );
  let last = -1;
  return ends.map((end) => {
    while (points[last + 1]?.events <= end) last += 1;
    let [sum, events] = [0, 0];
    for (let i = last; i >= 0 && events < span; i -= 1) {
      if (points[i][field] == null) continue;
      sum += sizes[i] * points[i][field];
      events += sizes[i];
    }
    return events ? sum / events : null;
  });
}

const ago = (seconds) => (seconds ? `−${duration(-seconds)}` : "now");

/** A few wild points, as a model's first often are, must not flatten the rest. */
function lossRange({ data }, low, high) {
  const values = data
    .slice(1)
    .flat()
    .filter((value) => value != null)
    .sort((a, b) => a - b);
  const usual = values[Math.floor(0.9 * values.length)];
  return [0, 1.08 * Math.min(high, 10 * usual || high) || 1];
}

const accuracyRange = (plot, low, high) => [
  Math.max((low ?? 0) - 0.03, 0),
  Math.min((high ?? 1) + 0.03, 1),
];
