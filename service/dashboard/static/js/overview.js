// Every model at a glance, those in trouble first.
import * as api from "./api.js";
import { Chart, sweepCharts } from "./chart.js";
import { el, update } from "./dom.js";
import { compact, count, plural, rate } from "./format.js";
import { MEASURES, againstBaseline } from "./measures.js";
import { button, findings, note, status } from "./parts.js";
import { poll } from "./poll.js";
import { welcome } from "./welcome.js";

const PAGE = 25;
const COUNTS = [
  ["Events", (model) => model.events, compact],
  ["Events/s", (model) => model.events_per_second, rate],
  ["Lag", (model) => model.lag, compact],
  ["Rejects", (model) => model.rejected, compact],
  ["Alarms", (model) => model.alarms, compact],
];
const LEVELS = { critical: "failing", warning: "to look at", healthy: "healthy", quiet: "quiet" };

export function overviewPage(signal) {
  let offset = 0;
  let rows = new Map();
  const turnTo = (start) => {
    offset = start;
    refresh();
  };
  const [summary, body, footer] = [el("p.summary"), el("tbody"), el("footer")];
  const found = el("ul.findings");
  const search = el("input", {
    type: "search",
    placeholder: "Find a model",
    "aria-label": "Find a model",
    oninput: () => turnTo(0),
  });
  const headings = [
    ["Model", "Health", "Recent loss", "Loss and baseline"].map((text) => el("th", text)),
    COUNTS.map(([text]) => el("th.number", text)),
  ];
  const listing = el(
    "div",
    { hidden: true },
    el(".heading", el("div", el("h1", "Models"), summary), search),
    el(".card.flush", el("table.models", el("thead", el("tr", headings)), body), footer),
  );
  const empty = Object.assign(welcome(), { hidden: true });

  async function step() {
    const query = new URLSearchParams({ search: search.value.trim(), offset, limit: PAGE });
    const report = await api.get(`overview?${query}`);
    if (offset && !report.models.length) return turnTo(0);
    listing.hidden = !Object.values(report.levels).some(Boolean);
    empty.hidden = !listing.hidden;
    update(found, findings(report));
    update(summary, summarise(report));
    update(footer, pager(report, offset, turnTo));
    rows = new Map(report.models.map(({ name }) => [name, rows.get(name) ?? new Row(name)]));
    const nodes = [...rows.values()].map((row) => row.node);
    for (const node of [...body.children]) if (!nodes.includes(node)) node.remove();
    nodes.forEach(
      (node, i) => body.children[i] === node || body.insertBefore(node, body.children[i]),
    );
    sweepCharts();
    for (const model of report.models) rows.get(model.name).show(model);
  }

  const refresh = poll(step, 2, signal);
  return el("div", found, listing, empty);
}

function summarise({ levels, events_per_second }) {
  const present = Object.entries(LEVELS).filter(([level]) => levels[level]);
  return [
    present.map(([level, words]) => status(level, `${count(levels[level])} ${words}`)),
    el("span.muted", `${rate(events_per_second)} events a second`),
  ];
}

function pager({ matches, models }, offset, turnTo) {
  if (!matches) return note("No model has that in its name.");
  if (matches <= PAGE) return null;
  const end = offset + models.length;
  return [
    el("span.muted", `${count(offset + 1)}–${count(end)} of ${plural(matches, "model")}`),
    button("Previous", () => turnTo(Math.max(offset - PAGE, 0)), { disabled: !offset }),
    button("Next", () => turnTo(end), { disabled: end >= matches }),
  ];
}

const inline = (label) => (label === label.toUpperCase() ? label : label.toLowerCase());

class Row {
  constructor(name) {
    this.href = `#/models/${name}`;
    this.trend = new Chart({
      label: `The loss of ${name} over its life`,
      kind: "spark",
      y: { range: (_, low, high) => [0, 1.1 * high || 1] },
    });
    [this.title, this.health, this.loss] = [el("td.title"), el("td.health"), el("td.loss")];
    this.counts = COUNTS.map(([label]) => el("td.number", { "data-label": label }));
    this.node = el(
      "tr",
      this.title,
      this.health,
      this.loss,
      el("td.trend", this.trend.node),
      this.counts,
    );
  }

  show(model) {
    const [worst, ...others] = model.findings;
    const more = others.filter(({ level }) => level === "warning" || level === "critical");
    const about = model.serving && `${model.task} · ${model.learner}`;
    update(this.title, el("a", { href: this.href }, model.name), el(".muted", about));
    update(
      this.health,
      status(worst.level, worst.title),
      more.length > 0 && el("span.muted", ` and ${more.length} more`),
      worst.level !== "healthy" && el(".muted.clamp", worst.detail),
    );
    const measure = MEASURES[model.standing?.metric];
    update(
      this.loss,
      measure
        ? [
            el("b", measure.format(model.standing.loss)),
            el("span.muted", ` ${inline(measure.label)}`),
          ]
        : "–",
      measure && el(".muted", againstBaseline(model.standing)),
    );
    COUNTS.forEach(([, read, format], i) => {
      update(this.counts[i], model.serving ? format(read(model)) : "–");
      this.counts[i].classList.toggle("muted", !read(model));
    });
    const { loss = [], baseline = [] } = model.trend ?? {};
    this.trend.draw(
      [...loss.keys()],
      [
        { colour: "baseline", width: 1, dash: [3, 3], values: baseline },
        { colour: "champion", width: 1.5, fill: true, values: loss },
      ],
    );
  }
}
