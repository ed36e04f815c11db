// The pieces that pages are made of.
import { el } from "./dom.js";

const SIGNS = { critical: "✕", warning: "!", quiet: "–", healthy: "✓" };

export function card(title, { span = 12, tools } = {}, ...body) {
  const header = el("header", el("h2", title), tools);
  return el(`section.card.span-${span}`, { "aria-label": title }, header, body);
}

/** A column is its heading, or `[heading, "number"]`. A row is a list of cells. */
export function table(columns, rows) {
  const specs = columns.map((column) => [column].flat());
  const cell = (tag, i, content) => el([tag, ...specs[i].slice(1)].join("."), content);
  const head = el(
    "thead",
    el(
      "tr",
      specs.map(([heading], i) => cell("th", i, heading)),
    ),
  );
  const body = el(
    "tbody",
    rows.map((row) =>
      el(
        "tr",
        row.map((c, i) => cell("td", i, c)),
      ),
    ),
  );
  return el(".scroll", el("table", head, body));
}

/** A level is told by its sign and its words, as well as by its colour. */
export function status(level, words) {
  return el(`span.status.${level}`, el("i", { "aria-hidden": "true" }, SIGNS[level]), words);
}

/** What is wrong with the store, if anything, and then what has been found about a model. */
export function findings({ degraded, findings = [] }) {
  const store = degraded ? [{ level: "critical", title: "Store degraded", detail: degraded }] : [];
  return [...store, ...findings].map(({ level, title, detail }) =>
    el(`li.${level}`, status(level, title), el("span", detail)),
  );
}

export function facts(pairs) {
  return el(
    "dl.facts",
    pairs.map(([name, value]) => el("div", el("dt", name), el("dd", value))),
  );
}

export function tile(name, value, remark) {
  return el(".tile", el("dt", name), el("dd.value", value), el("dd.muted", remark));
}

/** A stretch of a scale that runs from 0 to 1. */
export function bar(from, to, kind = "") {
  const style = `left: ${100 * Math.min(from, to)}%; width: ${100 * Math.abs(to - from)}%`;
  return el(`span.track${kind}`, { "aria-hidden": "true" }, el("span", { style }));
}

export function signedBar(value, largest, kind = value < 0 ? ".second" : "") {
  return bar(0.5, 0.5 + value / (2 * largest || 1), `.centred${kind}`);
}

export const note = (...words) => el("p.note", words);
export const name = (text) => el("bdi.name", { title: text }, text);
export const button = (words, onclick, attributes) =>
  el("button", { type: "button", onclick, ...attributes }, words);
