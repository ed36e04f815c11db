// Keeps a page fresh while it is in view, and says so when the server cannot be reached.
import { Refused } from "./api.js";
import { moment } from "./format.js";

/** A busy server, or a slow browser, is asked less often. */
const REST_FACTOR = 10;
const LONGEST_REST_MS = 4000;

const banner = document.getElementById("connection");
let lastHeard = null;

/** Run `step` now and again until `signal` aborts. Returns a function that runs it at once. */
export function poll(step, seconds, signal) {
  let timer, running, again;

  async function run() {
    clearTimeout(timer);
    if (signal.aborted || document.hidden) return;
    if (running) return void (again = true);
    running = true;
    const started = performance.now();
    try {
      await step();
      showConnection(null);
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      if (error.status === 401) dispatchEvent(new Event("unauthorized"));
      else showConnection(error);
    } finally {
      const rest = Math.min(REST_FACTOR * (performance.now() - started), LONGEST_REST_MS);
      timer = setTimeout(run, again ? 0 : Math.max(1000 * seconds, rest));
      running = again = false;
    }
  }

  document.addEventListener("visibilitychange", run, { signal });
  run();
  return run;
}

function showConnection(error) {
  banner.hidden = !error;
  document.body.classList.toggle("stale", Boolean(error));
  if (!error) return void (lastHeard = Date.now() / 1000);
  const problem = error.status ? `The server refused: ${error.message}.` : "Connection lost.";
  const text = `${problem} ${lastHeard ? `These figures are from ${moment(lastHeard)}. ` : ""}Retrying…`;
  if (banner.textContent !== text) banner.textContent = text;
}
