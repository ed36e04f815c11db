// A uPlot chart that follows its box and the theme, with a tooltip.
import { el, update } from "./dom.js";
import { tick } from "./format.js";
import { colour, theme } from "./theme.js";

const FONT = "11px system-ui, sans-serif";
const charts = new Map();

const resizes = new ResizeObserver((boxes) =>
  boxes.forEach((box) => charts.get(box.target)?.render()),
);
addEventListener("themechange", () => charts.forEach((chart) => chart.render()));

/** Free the charts that have left the page. */
export function sweepCharts() {
  for (const [node, chart] of charts) {
    if (node.isConnected) continue;
    chart.plot?.destroy();
    resizes.unobserve(node);
    charts.delete(node);
  }
}

/**
 * `x` and `y` can have a `label`, a `range`, and `format` and `tick` functions; without them the
 * chart is a sparkline. A series has a `label`, a `colour` and `values`, and perhaps a `dash`,
 * `fill` or `dots`; a `guide` is left out of the tooltip. A mark has `x`, `label` and `colour`.
 */
export class Chart {
  constructor({ label, x, y, kind = "line" }) {
    Object.assign(this, { x, y, node: el(`.chart.${kind}`, { role: "img", "aria-label": label }) });
    charts.set(this.node, this);
    resizes.observe(this.node);
  }

  draw(xs, series, marks = []) {
    const content = JSON.stringify([xs, series, marks]);
    if (content === this.content) return;
    Object.assign(this, { xs, series, marks, content });
    this.render();
  }

  render() {
    const size = { width: this.node.clientWidth, height: this.node.clientHeight };
    if (!this.series || !size.width) return;
    const data = [this.xs, ...this.series.map((series) => series.values)];
    const look = JSON.stringify([theme(), size, this.series.map(({ values, ...style }) => style)]);
    if (look === this.look) return this.plot.setData(data);
    this.plot?.destroy();
    this.look = look;
    this.plot = new uPlot({ ...size, ...this.options() }, data, this.node);
  }

  options() {
    const { x, y } = this;
    const series = [{}, ...this.series.map(seriesOptions)];
    const scales = { x: { time: false, range: x?.range }, y: { range: y?.range } };
    const shared = { series, scales, legend: { show: false } };
    if (!x) return { ...shared, cursor: { show: false }, axes: [{ show: false }, { show: false }] };
    const tip = el(".tip", { hidden: true });
    return {
      ...shared,
      padding: [14, 14, 0, 0],
      cursor: { y: false, drag: { x: false }, points: { size: 7 } },
      axes: [axisOptions(x, 24, 64), axisOptions(y, 48, 32)],
      hooks: {
        init: [(plot) => plot.over.append(tip)],
        draw: [(plot) => drawMarks(plot, this.marks)],
        setCursor: [(plot) => this.showTip(plot, tip)],
      },
    };
  }

  showTip({ cursor: { idx, left }, over }, tip) {
    tip.hidden = idx == null || idx >= this.xs.length;
    if (tip.hidden) return;
    const rows = this.series
      .filter((series) => !series.guide && series.values[idx] != null)
      .map((series) => el("div", key(series), el("b", this.y.format(series.values[idx]))));
    update(tip, el(".muted", this.x.format(this.xs[idx], idx)), rows);
    const start = left > over.clientWidth / 2 ? left - tip.offsetWidth - 12 : left + 12;
    tip.style.left = `${Math.max(-48, Math.min(start, over.clientWidth - tip.offsetWidth))}px`;
  }
}

/** A series' entry in a legend. */
export function key({ label, colour, dash }) {
  const line = !dash ? "solid" : dash[0] > 2 ? "dashed" : "dotted";
  return el("span.key", el("i", { style: `border-top: 2px ${line} var(--${colour})` }), label);
}

function seriesOptions(series) {
  const stroke = colour(series.colour);
  const faint = (opacity) => stroke.replace("rgb(", "rgba(").replace(")", `, ${opacity})`);
  return {
    stroke,
    dash: series.dash?.map((length) => length * devicePixelRatio),
    width: series.width ?? (series.dash ? 1.25 : 2),
    fill: series.fill ? faint(0.1) : undefined,
    spanGaps: true,
    points: {
      show: (plot) => Boolean(series.dots) || plot.data[0].length === 1,
      size: 6,
      width: 0,
      fill: series.width === 0 ? faint(0.5) : stroke,
    },
  };
}

function axisOptions(axis, size, space) {
  return {
    label: axis.label,
    incrs: axis.steps,
    values: (plot, ticks) => ticks.map(axis.tick ?? tick),
    stroke: colour("muted"),
    grid: { stroke: colour("grid"), width: 1 },
    ticks: { show: false },
    ...{ size, space, font: FONT, labelFont: FONT, labelSize: 16 },
  };
}

/** Upright lines, each named unless that would write over the last name. */
function drawMarks(plot, marks) {
  const { ctx, bbox } = plot;
  let free = 0;
  ctx.save();
  ctx.font = `600 ${11 * devicePixelRatio}px system-ui, sans-serif`;
  Object.assign(ctx, { textAlign: "left", textBaseline: "bottom", lineWidth: devicePixelRatio });
  ctx.setLineDash([3 * devicePixelRatio]);
  for (const mark of marks.filter(({ x }) => x >= plot.scales.x.min && x <= plot.scales.x.max)) {
    const x = Math.round(plot.valToPos(mark.x, "x", true)) + 0.5;
    ctx.strokeStyle = ctx.fillStyle = colour(mark.colour);
    ctx.beginPath();
    ctx.moveTo(x, bbox.top);
    ctx.lineTo(x, bbox.top + bbox.height);
    ctx.stroke();
    const { width } = ctx.measureText(mark.label);
    const start = Math.min(x - width / 2, ctx.canvas.width - width);
    if (start < free) continue;
    ctx.fillText(mark.label, start, bbox.top - 1);
    free = start + width + 6;
  }
  ctx.restore();
}
