"""`headrace demo`: a server on a throwaway folder, fed live streams over HTTP."""

import itertools
import json
import tempfile
import threading
import time
from pathlib import Path

import httpx

from service import server
from service.demo.clicks import Clicks
from service.demo.feed import TICK_SECONDS, Feed
from service.demo.recorded import recorded
from service.settings import Settings

_TICKS_A_REPORT = 8
_METRICS = {"accuracy": "accuracy", "auc": "AUC", "log_loss": "log loss", "mae": "MAE", "r2": "R2"}


def run(port: int) -> None:
    with tempfile.TemporaryDirectory(prefix="headrace-demo-") as folder:

        def start_feeding(url: str) -> None:
            threading.Thread(target=_feed, args=[url], daemon=True).start()

        server.serve(Settings(port=port, data=Path(folder)), start_feeding)


def _feed(url: str) -> None:
    transport = httpx.HTTPTransport(retries=5)
    with httpx.Client(base_url=url, transport=transport, timeout=60, trust_env=False) as client:
        try:
            _show_off(client, url)
        except httpx.TransportError:
            print("The streams have ended, as the server is stopping.", flush=True)


def _show_off(client: httpx.Client, url: str) -> None:
    clicks = Clicks(client)
    clicks.begin()
    print(f"\nDashboard: {url}/\n\n{clicks.name}: {clicks.about}", flush=True)
    feeds: list[Feed] = [clicks, *recorded(client)]
    for feed in feeds[1:]:
        feed.begin()
        print(f"{feed.name}: {feed.about}")
    body = json.dumps({"x": clicks.example})
    print(f"\nTry: curl {url}/models/{clicks.name}/predict -d '{body}'\nStop with Ctrl-C.")
    for tick in itertools.count():
        due = time.monotonic() + TICK_SECONDS
        for feed in feeds:
            feed.tick()
        if tick % _TICKS_A_REPORT == 0:
            print("", *map(_report, feeds), sep="\n", flush=True)
        time.sleep(max(due - time.monotonic(), 0))


def _report(feed: Feed) -> str:
    metrics = feed.request("GET", "/metrics")
    if "events" not in metrics:
        return f"{feed.name:17} {metrics['detail']}"
    window = metrics["window"]
    shown = [f"{label} {window[key]:.3f}" for key, label in _METRICS.items() if window.get(key)]
    shown += [f"{name} {metrics[name]:,}" for name in ("waiting", "alarms") if metrics[name]]
    return f"{feed.name:17}{metrics['events']:9,} events  {'  '.join(shown)}"
