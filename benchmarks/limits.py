"""What large loads do to a server: its start, other models' latency, memory and disk.

python -m benchmarks.limits [start] [neighbours] [waiting] [long] [capped]
"""

import itertools
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks import load
from benchmarks.shapes import MILLION, USUAL
from tests.servers import NDJSON, Server, ndjson


def megabytes(server: Server, measure: str = "VmRSS:") -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition(measure)[2].split()[0]) / 1024


def send(server: Server, name: str, verb: str, body: bytes) -> None:
    server.call("POST", f"/models/{name}/{verb}", content=body, headers=NDJSON)


def _probe(port: int, request: bytes, seconds: float) -> load.Load:
    """Two hundred a second at most, so that time spent stalled is not outnumbered."""

    def paced():
        while True:
            time.sleep(0.005)
            yield request

    return load.run(port, [paced()], seconds)


def beside(server: Server, what: str, request: bytes, work: Callable[[], object]) -> None:
    """The latency of a request while `work` is done over and over."""
    with ProcessPoolExecutor(1) as pool:
        probe = pool.submit(_probe, server.port, request, 6)
        while not probe.done():
            work()
    seen = probe.result()
    print(f"{what}: p99 {1000 * seen.p99:.0f} ms, worst {1000 * seen.worst:.0f} ms", flush=True)


def start(server: Server, folder: Path) -> None:
    seconds = []
    for _ in range(3):
        server.stop()
        started = time.perf_counter()
        server.start()
        seconds.append(time.perf_counter() - started)
    print(f"ready in {sorted(seconds)[1]:.1f} s, with {megabytes(server):.0f} MB resident")


def neighbours(server: Server, folder: Path) -> None:
    events = USUAL.sample()
    for name, learner in ("small", "logistic"), ("busy", "logistic"), ("slow", "forest"):
        server.create(name, learner=learner)
    predict = load.request("/models/small/predict", {"x": events[0]["x"]})
    body = ndjson(events) + b"\n"
    body = (body * ((64 << 20) // len(body) + 1))[: 64 << 20].rpartition(b"\n")[0]
    beside(
        server,
        "predict beside 64 MiB requests",
        predict,
        lambda: send(server, "busy", "learn", body),
    )
    beside(
        server,
        "predict beside a forest",
        predict,
        lambda: server.many("slow", "learn", events[:2000]),
    )

    server.create("wide", learner="logistic", features={"max_names": 1 << 20})
    bodies = [ndjson(MILLION.sample(seed=seed)) for seed in range(8)]
    for body in bodies:
        send(server, "wide", "learn", body)
    more = itertools.cycle(bodies)
    what = "predict beside snapshots of 1,000,000 features"
    beside(server, what, predict, lambda: send(server, "wide", "learn", next(more)))


def waiting(server: Server, folder: Path) -> None:
    server.create("clicks")
    events = USUAL.sample(200)
    server.many("clicks", "learn", events)
    template = ndjson({"x": e["x"], "id": f"order-%(n)04d-{i:04}"} for i, e in enumerate(events))
    numbers, before = itertools.count(), megabytes(server)

    def predict() -> None:
        send(server, "clicks", "predict", template % {b"n": next(numbers)})

    for _ in range(10**6 // len(events)):
        predict()
    time.sleep(3)
    count = server.show("clicks")["waiting"]
    print(f"{count:,} waiting: {(megabytes(server) - before) * 2**20 / count:.0f} bytes each")
    request = load.request("/models/clicks/learn", events[0])
    beside(server, "learn, while more come and are saved", request, predict)


def long(server: Server, folder: Path) -> None:
    server.create("long", learner="logistic")
    body, sent = ndjson(USUAL.sample(50_000)), 0
    for mark in (50_000, 100_000, 1_000_000, 3_000_000, 10_000_000):
        started, first = time.perf_counter(), sent
        while sent < mark:
            send(server, "long", "learn", body)
            sent += 50_000
        each = (time.perf_counter() - started) / (sent - first) * 1e6
        disk = sum(file.stat().st_size for file in folder.iterdir()) / 2**20
        memory = megabytes(server)
        print(f"to {mark:,} events: {each:.2f} us each, {memory:.0f} MB memory, {disk:.0f} MB disk")


def capped(server: Server, folder: Path) -> None:
    """Each stated limit and just past it, with the default learner and 3 GiB of memory."""
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (3 << 30, 3 << 30))

    def attempt(what: str, bodies: list[bytes], task: str = "binary") -> None:
        server.create("capped", task)
        Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # Resets the peak.
        started, learned = time.perf_counter(), 0
        for body in bodies:
            reply = server.post("/models/capped/learn", content=body, headers=NDJSON)
            learned += reply.json().get("learned", 0)
        cost = f"{time.perf_counter() - started:.1f} s, peak {megabytes(server, 'VmHWM:'):.0f} MB"
        print(f"{what}: status {reply.status_code}, {learned:,} learned, {cost}", flush=True)
        server.call("DELETE", "/models/capped")

    def learning(xs) -> list[bytes]:
        return [ndjson({"x": x, "y": i % 2} for i, x in enumerate(xs))]

    def nested(depth: int) -> object:
        return {"a": nested(depth - 1)} if depth else 1

    for past, note in (0, "at"), (1, "past"):
        attempt(f"{note} 1 MiB", learning([{"a": "b" * ((1 << 20) - 24 + past)}] * 20))
        attempt(
            f"{note} 20,000 features", learning({"v": [i] * (20_000 + past)} for i in range(200))
        )
        attempt(f"{note} nesting 32", learning([nested(32 + past)] * 1000))
        line = b'{"x":{"a":1.25},"y":1}'.ljust(31) + b"\n"
        attempt(f"{note} 64 MiB of small events", [line * (2**21 + past)])
    attempt("64 MiB of bad lines", [(b"?" * 31 + b"\n") * 2**21])
    classes = ({"x": {"a": i % 1001, "user": f"u{i}"}, "y": i % 1001} for i in range(70_070))
    attempt("1,001 classes, and a new user in each event", [ndjson(classes)], "multiclass")
    template = ndjson(
        {"x": {"user": f"%(n)d-{i}"}, "y": i % 2, "id": f"%(n)d-{i}"} for i in range(10**5)
    )
    attempt("2,000,000 ids and users", [template % {b"n": n} for n in range(20)])

    before = megabytes(server)
    statuses = [
        server.put(f"/models/m{i}", json={"task": "binary"}).status_code for i in range(10_001)
    ]
    each = (megabytes(server) - before) * 1024 / 10_000
    print(f"{statuses.count(201):,} models, then status {statuses[-1]}: {each:.0f} kB more each")


if __name__ == "__main__":
    for part in (start, neighbours, waiting, long, capped):
        if part.__name__ in sys.argv or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as data, Server("--data", data) as running:
                part(running, Path(data))
