// The few figures that matter most.
import { el, update } from "../dom.js";
import { compact, count, duration, plural, rate } from "../format.js";
import { MEASURES, againstBaseline } from "../measures.js";
import { tile } from "../parts.js";

const SHOWN = {
  binary: ["accuracy", "auc"],
  multiclass: ["accuracy", "f1"],
  regression: ["rmse", "r2"],
};

export function vitalsPanel() {
  const node = el("dl.tiles.span-12");

  function show({ health, metrics }) {
    const { standing } = health;
    const main = MEASURES[standing?.metric];
    const delay = metrics.labels.delay_seconds;
    const others = SHOWN[health.task].map((name) => MEASURES[name]);
    update(
      node,
      main
        ? tile(main.label, main.format(standing.loss), againstBaseline(standing))
        : tile("Loss", "–"),
      others.map(({ key, label, format }) =>
        tile(
          label,
          format(metrics.window[key]),
          metrics.lifetime[key] != null && `${format(metrics.lifetime[key])} over its life`,
        ),
      ),
      tile(
        "Events",
        count(metrics.events),
        `${rate(health.events_per_second)} a second · lag ${compact(health.lag)}`,
      ),
      tile(
        "Waiting labels",
        count(metrics.waiting),
        delay && `half come within ${duration(delay.p50)}`,
      ),
      tile(
        "Rejects",
        count(metrics.rejected),
        metrics.duplicates > 0 && `and ${plural(metrics.duplicates, "repeat")} skipped`,
      ),
    );
  }

  return { node, show };
}
