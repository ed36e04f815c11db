// The latest events that were turned away, and why.
import { el, update } from "../dom.js";
import { moment } from "../format.js";
import { card, note, table } from "../parts.js";

export function rejectsPanel() {
  const body = el(".limited");

  function show({ rejects: { rejects } }) {
    const rows = rejects.map(({ time, error, event }) => [
      moment(time),
      [error, el("code.event", event)],
    ]);
    update(
      body,
      rows.length
        ? table(
            [
              ["When", "nowrap"],
              ["Reason and event", "fill"],
            ],
            rows,
          )
        : note("No event has been rejected."),
    );
  }

  return { node: card("Recent rejects", {}, body), show };
}
