// One model's page. A panel has a `node`, and a `show` that takes every report read so far.
import * as api from "./api.js";
import { el, update } from "./dom.js";
import { plural } from "./format.js";
import { alarmsPanel } from "./panels/alarms.js";
import { challengersPanel } from "./panels/challengers.js";
import { checkPanel } from "./panels/check.js";
import { fieldsPanel } from "./panels/fields.js";
import { historyPanel } from "./panels/history.js";
import { labelsPanel } from "./panels/labels.js";
import { classesPanel, residualsPanel } from "./panels/quality.js";
import { rejectsPanel } from "./panels/rejects.js";
import { trialPanel } from "./panels/trial.js";
import { versionsPanel } from "./panels/versions.js";
import { vitalsPanel } from "./panels/vitals.js";
import { findings } from "./parts.js";
import { poll } from "./poll.js";

/** Each report's path, and the seconds for which it stays fresh unless the model grows by half. */
const REPORTS = {
  about: ["", 5],
  metrics: ["/metrics", 0],
  history: ["/history", 2],
  curves: ["/curves", 3],
  drift: ["/drift", 3],
  rejects: ["/rejects", 3],
  versions: ["/versions", 5],
  fields: ["/fields?limit=50", 10],
};

export function modelPage(name, access, signal) {
  const path = `models/${name}`;
  const [about, found, grid] = [el("p.muted"), el("ul.findings"), el(".grid")];
  const [reports, readAt] = [{}, {}];
  let panels, generation;

  function changed() {
    for (const report in readAt) delete readAt[report];
    refresh();
  }

  async function read([report, [route, seconds]]) {
    const [last, now] = [
      readAt[report],
      { time: performance.now() / 1000, events: reports.health.events },
    ];
    if (last && now.time - last.time < seconds && now.events <= 1.5 * last.events) return;
    readAt[report] = now;
    reports[report] = await api.get(path + route).catch((error) => {
      delete readAt[report];
      throw error;
    });
  }

  async function readCheck(id) {
    if (id !== reports.check?.id) reports.check = id ? await api.get(`${path}/check/${id}`) : null;
  }

  async function step() {
    const health = (reports.health = await api.get(`${path}/health`).catch(ifMissing));
    if (health.serving) {
      await Promise.all([...Object.entries(REPORTS).map(read), readCheck(health.check?.done)]);
    }
    update(found, findings(health));
    grid.hidden = about.hidden = !health.serving;
    if (signal.aborted || !health.serving) return;
    if (generation !== reports.about.generation) {
      generation = reports.about.generation;
      panels = panelsFor(reports.about.task, { name, path, access, changed });
      grid.replaceChildren(...panels.flatMap((panel) => panel.node));
    }
    update(about, describe(reports));
    for (const panel of panels) panel.show(reports);
  }

  const refresh = poll(step, 1, signal);
  const heading = el("div", el("a.back", { href: "#/" }, "← Models"), el("h1", name), about);
  return el("div", el(".heading", heading), found, grid);
}

function panelsFor(task, model) {
  const quality = task === "regression" ? residualsPanel() : classesPanel(task);
  return [
    ...[vitalsPanel(), historyPanel(), quality, fieldsPanel(), trialPanel(model)],
    ...[alarmsPanel(), labelsPanel(), rejectsPanel()],
    ...[challengersPanel(model), versionsPanel(model), checkPanel(model)],
  ];
}

function ifMissing(error) {
  if (error.status !== 404) throw error;
  const detail = "It has been deleted, or was never made.";
  return { serving: false, findings: [{ level: "critical", title: "No such model", detail }] };
}

function describe({ about, health }) {
  return `${health.task} · ${health.learner} · recent means the last ${plural(about.spec.window, "event")}`;
}
