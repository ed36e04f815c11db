"""How long a default batch check takes, and what it does to predictions meanwhile.

python -m benchmarks.check
"""

import itertools
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from benchmarks import load
from benchmarks.shapes import USUAL
from tests.servers import Server

EVENTS = 100_000
CONNECTIONS = 4
LEARNERS = ("logistic", None)
"""None is the default learner."""


def until_done(message: bytes, check: Future) -> Iterator[bytes]:
    return itertools.takewhile(lambda _: not check.done(), itertools.repeat(message))


def measure(server: Server, name: str, learner: str | None, events: list[dict]) -> str:
    kind = server.create(name, **({"learner": learner} if learner else {}))["spec"]["learner"][
        "kind"
    ]
    server.many(name, "learn", events)
    predict = load.request(f"/models/{name}/predict", {"x": events[0]["x"]})

    def timed_check() -> float:
        started = time.perf_counter()
        report = server.call("POST", f"/models/{name}/check?wait=true")
        assert report["events"]["used"] == EVENTS
        return time.perf_counter() - started

    alone = timed_check()
    idle = load.run(server.port, [itertools.repeat(predict)] * CONNECTIONS, 2)
    with ThreadPoolExecutor(1) as pool:
        check = pool.submit(timed_check)
        busy = load.run(server.port, [until_done(predict, check)] * CONNECTIONS, 600)
    milliseconds = " | ".join(f"{1000 * s:.1f}" for s in (idle.p99, busy.p99, busy.worst))
    return f"| {kind} | {alone:.1f} | {check.result():.1f} | {milliseconds} |"


def main() -> None:
    events = USUAL.sample(EVENTS)
    print(f"{EVENTS:,} events of {USUAL.name}; {CONNECTIONS} connections predict flat out.\n")
    print("| learner | check, s | under load, s | p99 before, ms | p99 during, ms | worst, ms |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as data, Server("--data", data) as server:
        for number, learner in enumerate(LEARNERS):
            print(measure(server, f"m{number}", learner, events), flush=True)


if __name__ == "__main__":
    main()
