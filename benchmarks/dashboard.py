"""What an open dashboard costs learning, and how soon a page is drawn after 10,000,000 events.

python -m benchmarks.dashboard
"""

import argparse
import itertools
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks import load
from benchmarks.shapes import USUAL
from tests.browsers import chromium
from tests.servers import NDJSON, Server, ndjson

PAGES = {"overview": "/#/", "model page": "/#/models/big"}
CONNECTIONS = 64


def fill(server: Server, events: int, models: int) -> None:
    server.create("big")
    sample = USUAL.sample(50_000)
    body = ndjson(sample)
    for _ in range(0, events, len(sample)):
        server.call("POST", "/models/big/learn", content=body, headers=NDJSON)
    for number in range(1, models):
        server.create(f"small-{number}")
        server.many(f"small-{number}", "learn", sample[:300])


def opened(browser, url: str):
    """A tab with nothing cached, and the seconds until it had drawn its charts."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    started = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.evaluate(
        """async () => {
            do await new Promise(requestAnimationFrame); while (!document.querySelector("canvas"));
            await new Promise(requestAnimationFrame);
        }"""
    )
    return page, time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--models", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=4)
    options = parser.parse_args()

    requests = [load.request("/models/big/learn", event) for event in USUAL.sample(1000)]
    rates = {name: [] for name in ("none", *PAGES)}
    loads = {name: [] for name in PAGES}
    with tempfile.TemporaryDirectory() as data, Server("--data", data) as server:
        fill(server, options.events, options.models)
        with chromium() as browser, ThreadPoolExecutor(1) as thread:

            def rate() -> float:
                # Playwright has this thread's event loop.
                scripts = [itertools.cycle(requests) for _ in range(CONNECTIONS)]
                return thread.submit(load.run, server.port, scripts, options.seconds).result().rate

            for _ in range(options.rounds):
                rates["none"].append(rate())
                for name, path in PAGES.items():
                    page, seconds = opened(browser, server.url + path)
                    loads[name].append(seconds)
                    page.wait_for_timeout(500)
                    rates[name].append(rate())
                    page.context.close()
                    time.sleep(0.5)

    print(f"{options.events:,} events, {options.models} models, median of {options.rounds} rounds")
    print(f"{'open':12}{'learns/s':>10}{'range':>18}{'cost':>8}{'page load':>11}{'slowest':>9}")
    for name, measured in rates.items():
        median, spread = statistics.median(measured), f"{min(measured):,.0f}-{max(measured):,.0f}"
        line = f"{name:12}{median:10,.0f}{spread:>18}"
        if name in loads:
            line += f"{1 - median / statistics.median(rates['none']):8.1%}"
            line += f"{statistics.median(loads[name]):9.2f} s{max(loads[name]):7.2f} s"
        print(line)


if __name__ == "__main__":
    main()
