// The fields that move predictions most, and how each is being read.
import { el, update } from "../dom.js";
import { count, number, plural, rough, wholePercent } from "../format.js";
import { bar, card, name, note, table } from "../parts.js";

const SHOWN = 10;

export function fieldsPanel() {
  const body = el("div");

  function show({ fields: { fields, events, total, tried } }) {
    if (!fields.length) return update(body, note("No labelled events with features are kept yet."));
    const largest = fields[0].effect || 1;
    const rows = fields
      .slice(0, SHOWN)
      .map((field) => [
        name(field.field),
        bar(0, field.effect / largest),
        number(field.effect),
        reading(field),
      ]);
    update(
      body,
      table(["Field", ["Effect", "wide"], ["", "number"], "Read as"], rows),
      note(
        `How far a prediction moves without the field, on average over the last ${plural(events, "event")}.`,
        total > rows.length && ` The top ${rows.length} of ${count(total)}.`,
        tried < total && ` There was time to try only ${count(tried)} of them.`,
      ),
    );
  }

  return { node: card("Top features", { span: 6 }, body), show };
}

function reading({ read_as, range, features, missing }) {
  const details = [
    range && `${rough(range[0])} to ${rough(range[1])}`,
    read_as.join() === "category" && plural(features, "level"),
    missing >= 0.005 && `${wholePercent(missing)} missing`,
  ];
  return [read_as.join(" or "), " ", el("span.muted", details.filter(Boolean).join(", "))];
}
