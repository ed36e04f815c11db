// Try a prediction and see it explained. The model learns nothing from it.
import * as api from "../api.js";
import { el, update } from "../dom.js";
import { number, percent, rough, signed } from "../format.js";
import { card, name, note, signedBar, table } from "../parts.js";

const MOST_FIELDS = 100;
const MOST_FEATURES = 4;

export function trialPanel({ path }) {
  let edited = false;
  const input = el("textarea", {
    rows: 7,
    spellcheck: "false",
    "aria-label": "Features, as JSON",
    placeholder: '{"price": 3.5, "country": "FR"}',
    onfocus: () => (edited = Boolean(input.value)),
    oninput: () => (edited = true),
    onkeydown: (event) =>
      event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit(),
  });
  const result = el("div", { "aria-live": "polite" });
  const actions = el(
    ".actions",
    note("Nothing is learned or logged."),
    el("button.primary", "Predict"),
  );
  const form = el("form", { onsubmit }, input, actions);

  async function onsubmit(event) {
    event.preventDefault();
    try {
      const x = JSON.parse(input.value || input.placeholder);
      update(result, explanation(await api.post(`${path}/explain`, { x })));
    } catch (error) {
      update(
        result,
        el("p.problem", error instanceof SyntaxError && "That is not JSON: ", error.message),
      );
    }
  }

  function show({ fields: { fields } }) {
    if (edited || input.value || !fields.length) return;
    const pairs = fields
      .filter(({ example }) => example != null)
      .map(({ field, example }) => [field, example]);
    const rounded = (key, value) =>
      typeof value === "number" && value % 1 ? +value.toPrecision(6) : value;
    input.value = JSON.stringify(Object.fromEntries(pairs), rounded, 2);
  }

  return { node: card("Try a prediction", { span: 6 }, form, result), show };
}

function explanation({ prediction, probabilities, interval, fields }) {
  const largest = Math.max(...fields.map((field) => Math.abs(field.contribution)));
  const rows = fields
    .slice(0, MOST_FIELDS)
    .map(({ field, contribution, features }) => [
      name(field),
      signedBar(contribution, largest),
      signed(contribution),
      el("span.muted", reading(field, features)),
    ]);
  const chances = Object.entries(probabilities ?? {})
    .sort((a, b) => b[1] - a[1])
    .slice(0, 3);
  const isAmount = typeof prediction === "number" && !Number.isInteger(prediction);
  const remark = interval
    ? `95% between ${number(interval[0])} and ${number(interval[1])}`
    : chances.map(([label, chance]) => `${label} ${percent(chance)}`).join(" · ");
  return [
    el(
      "p.answer",
      el("b", isAmount ? number(prediction) : String(prediction ?? "No prediction yet")),
      el("span.muted", remark),
    ),
    rows.length > 0 &&
      el(".limited", table(["Field", ["Adds", "wide"], ["", "number"], "Read as"], rows)),
  ];
}

function reading(field, features) {
  if (!features.length) return "missing, or ignored";
  const read = features.slice(0, MOST_FEATURES).map(({ name, kind, value, scaled }) => {
    const part = name.startsWith(field) ? name.slice(field.length + 1) : name;
    const text = kind === "number" || !part ? `${part} ${rough(value)}`.trim() : part;
    if (scaled == null) return `${text} (never seen)`;
    return kind === "number" ? `${text}, scaled to ${rough(scaled)}` : text;
  });
  return read.join("; ") + (features.length > MOST_FEATURES ? "; …" : "");
}
