// The metrics by which a model is judged.
import { number, percent, tick, tickPercent, wholePercent, words } from "./format.js";

const measure = (key, label, format = number) => ({
  key,
  label,
  format,
  tick: format === percent ? tickPercent : tick,
});

export const MEASURES = Object.fromEntries(
  [
    measure("log_loss", "Log loss"),
    measure("mae", "MAE"),
    measure("error_rate", "Error rate", percent),
    measure("accuracy", "Accuracy", percent),
    measure("auc", "AUC"),
    measure("f1", "F1"),
    measure("rmse", "RMSE"),
    measure("r2", "R²"),
  ].map((each) => [each.key, each]),
);

/** Those that are followed over time, given a predictor's window metrics. */
export function followed(window) {
  const keys =
    "mae" in window ? ["mae"] : window.log_loss == null ? ["accuracy"] : ["log_loss", "accuracy"];
  return keys.map((key) => MEASURES[key]);
}

/** "38% better than majority" */
export function againstBaseline({ loss, baseline, baseline_loss }) {
  if (!baseline_loss && loss) return `worse than ${words(baseline)}`;
  const ratio = loss / baseline_loss;
  if (loss === baseline_loss || Math.abs(ratio - 1) < 0.005) return `level with ${words(baseline)}`;
  if (ratio >= 3) return `far worse than ${words(baseline)}`;
  return `${wholePercent(Math.abs(1 - ratio))} ${ratio < 1 ? "better" : "worse"} than ${words(baseline)}`;
}
