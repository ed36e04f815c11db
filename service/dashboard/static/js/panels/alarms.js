// What has happened to the model, newest first, and which features are moving now.
import { el, update } from "../dom.js";
import { count, moment, number, rough, wholePercent } from "../format.js";
import { card, name, note, table } from "../parts.js";

const NOTABLE_SHIFT = 0.5;

export function alarmsPanel() {
  const body = el(".limited");

  function show({ drift, history }) {
    const changes = history.marks.filter((mark) => mark.kind !== "drift");
    const rows = [...drift.alarms, ...changes]
      .sort((a, b) => a.events - b.events)
      .reverse()
      .map((each) => [moment(each.time), count(each.events), story(each)]);
    const moving = moves(drift.features);
    update(
      body,
      moving.length > 0 && el("p", el("b", "Moving now: "), moving),
      rows.length
        ? table([["When", "nowrap"], ["At event", "number", "nowrap"], "What"], rows)
        : note("No drift alarms, promotions or rollbacks."),
    );
  }

  return { node: card("Alarms and changes", { span: 7 }, body), show };
}

function story(each) {
  if (each.kind === "rollback") return [el("b", "Rollback"), ` to version ${each.version}`];
  if (each.kind === "promotion") {
    return [
      el("b", "Promotion"),
      ` of ${each.champion} over ${each.former}`,
      each.automatic && ", automatic",
    ];
  }
  const rise = `: the loss rose from ${number(each.loss_before)} to ${number(each.loss_after)}`;
  return [el("b", "Drift"), rise, el(".muted", moves(each.features))];
}

function moves(features) {
  const notable = features.filter(({ shift }) => shift >= NOTABLE_SHIFT).slice(0, 3);
  return notable.map(({ feature, before, after }, i) => [
    i > 0 && "; ",
    name(feature),
    ` ${move(before, after)}`,
  ]);
}

function move(before, after) {
  if (Math.abs(after.missing - before.missing) < 0.1)
    return `mean ${rough(before.mean)} → ${rough(after.mean)}`;
  return `in ${wholePercent(1 - before.missing)} → ${wholePercent(1 - after.missing)} of events`;
}
