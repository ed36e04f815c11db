// Shows the page that the address names, once the server has let this user in.
import * as api from "./api.js";
import { sweepCharts } from "./chart.js";
import { modelPage } from "./model.js";
import { overviewPage } from "./overview.js";
import { poll } from "./poll.js";
import { signInPage } from "./sign-in.js";

const main = document.querySelector("main");
const signOut = document.getElementById("sign-out");
let leaving = new AbortController();

function route(event) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const asking = new AbortController();

  async function enter() {
    const access = await api.get("access");
    if (signal.aborted) return;
    asking.abort();
    const name = location.hash.match(/^#\/models\/(\w[\w.-]*)$/)?.[1];
    document.title = name ? `${name} · Headrace` : "Headrace";
    signOut.hidden = !(access.read && api.token());
    if (!access.read) main.replaceChildren(signInPage(access, route));
    else main.replaceChildren(name ? modelPage(name, access, signal) : overviewPage(signal));
    sweepCharts();
    scrollTo(0, 0);
    (main.querySelector("[autofocus]") ?? (event && main))?.focus({ preventScroll: true });
  }

  poll(enter, 2, AbortSignal.any([signal, asking.signal]));
}

signOut.onclick = () => {
  api.forgetToken();
  route();
};
addEventListener("hashchange", route);
addEventListener("unauthorized", route);
route();
