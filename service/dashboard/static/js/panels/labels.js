// Predictions that wait for their labels, and how those waits have ended.
import { el, update } from "../dom.js";
import { count, duration } from "../format.js";
import { card, facts, note } from "../parts.js";

const COUNTS = {
  held: "Labels held until their wait closes",
  early: "Labels ahead of their prediction",
  defaulted: "Given the default label",
  expired: "Waits that ran out",
  evicted: "Pushed out of a full waiting room",
  late_labels: "Labels that came too late",
};

export function labelsPanel() {
  const body = el("div");

  function show({ about, metrics: { labels } }) {
    const delay = labels.delay_seconds;
    const counts = Object.entries(COUNTS).filter(([key]) => labels[key]);
    if (!(delay || labels.waiting || counts.length)) {
      return update(
        body,
        note("None. A prediction that is sent with an id waits here for its label."),
      );
    }
    const delays = delay
      ? [
          ["Half of labels come within", duration(delay.p50)],
          ["99% come within", duration(delay.p99)],
        ]
      : [];
    update(
      body,
      facts([
        ["Waiting now", count(labels.waiting)],
        ...delays,
        ["Longest wait allowed", duration(about.spec.labels.wait_seconds)],
        ...counts.map(([key, words]) => [words, count(labels[key])]),
      ]),
    );
  }

  return { node: card("Waiting labels", { span: 5 }, body), show };
}
