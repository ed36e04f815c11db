"""Mixed traffic through kills, restarts and full stores, and then a count of the damage.

python -m benchmarks.soak [--kills 50] [--seed 0]

Each event has a category of its own, and the model is set up so that learning an event adds
exactly 1 to that category's weight. The weights then say how often each event was learned,
whatever the server believes. `auto` learns beside it, so that replicas have more to agree on.
"""

import argparse
import contextlib
import itertools
import json
import random
import resource
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
from redis import RedisError

from tests.redis_servers import DURABLE, RedisServer, events_key
from tests.servers import NDJSON, Server, eventually, ndjson

NAME = "soak"
SPEC = {
    "task": "regression",
    "learner": {"kind": "linear", "optimizer": "sgd", "rate": 1, "loss": "absolute"},
    "features": {"scale": "none", "max_names": 1 << 22},
    "challengers": {"auto": "auto"},
    "versions": {"every_seconds": 20, "keep": 2},
}
OFTEN = "--snapshot-bytes", 200_000
UNREACHABLE = 1e15
"""A label that the predictions always fall short of, so that every step is +1."""


class Traffic:
    """Senders that resend until they are acknowledged."""

    def __init__(self, servers: list[Server], redis: RedisServer | None) -> None:
        self.servers, self.redis = servers, redis
        self.acknowledged: list[str] = []
        self.refusals = Counter[int]()
        self.is_over = threading.Event()
        self.senders = [self.single, self.numbered, self.late] + [self.streamed] * bool(redis)

    def run(self, send) -> None:
        rng, count = random.Random(send.__name__), itertools.count()
        while not self.is_over.wait(0.02):
            numbers = list(itertools.islice(count, 1 if send == self.single else 10))
            ids = [f"{send.__name__}-{number}" for number in numbers]
            xs = [{"id": id, "a": rng.random(), "b": rng.choice("pqr")} for id in ids]
            send(ids, xs, numbers[0])
            self.acknowledged += ids

    def single(self, ids, xs, first) -> None:
        self.post("learn", json={"x": xs[0], "y": UNREACHABLE, "id": ids[0]})

    def numbered(self, ids, xs, first) -> None:
        self.post_many("learn", ({"x": x, "y": UNREACHABLE} for x in xs), producer="p", seq=first)

    def late(self, ids, xs, first) -> None:
        predictions = "predict", [{"x": x, "id": id} for id, x in zip(ids, xs, strict=True)]
        labels = "label", [{"id": id, "y": UNREACHABLE} for id in ids]
        for verb, events in random.sample([predictions, labels], 2):
            self.post_many(verb, events)

    def streamed(self, ids, xs, first) -> None:
        for id, x in zip(ids, xs, strict=True):
            entry = {"x": json.dumps(x), "y": UNREACHABLE, "id": id}
            insist(lambda entry=entry: self.redis.xadd(events_key(NAME), entry))

    def post_many(self, verb, events, **query) -> None:
        self.post(verb, content=ndjson(events), headers=NDJSON, params=query)

    def post(self, verb, **request) -> None:
        def attempt() -> bool:
            reply = random.choice(self.servers).post(f"/models/{NAME}/{verb}", **request)
            assert reply.status_code in (200, 429, 503), (reply.status_code, reply.text)
            self.refusals[reply.status_code] += reply.is_error
            return reply.is_success

        insist(attempt)


def insist(attempt) -> None:
    def survived():
        with contextlib.suppress(httpx.TransportError, RedisError):
            return attempt()

    eventually(survived, seconds=300)


def fill_up(servers: list[Server], redis: RedisServer | None) -> None:
    """For a second, the disk takes no more, or Redis's memory."""
    if redis:
        redis.config_set("maxmemory", 1)
        time.sleep(1)
        redis.config_set("maxmemory", 0)
        return
    limit = servers[0].process.pid, resource.RLIMIT_FSIZE
    usual = resource.prlimit(*limit)
    resource.prlimit(*limit, (1 << 16, usual[1]))
    time.sleep(1)
    resource.prlimit(*limit, usual)


def disturb(servers: list[Server], redis: RedisServer | None, kills: int, seed: int) -> Counter:
    rng, done = random.Random(seed), Counter()
    while done["kills"] < kills:
        time.sleep(rng.uniform(0, 1.5))
        if rng.random() < 0.15:
            fill_up(servers, redis)
            done["times full"] += 1
        if redis and rng.random() < 0.3:
            redis.kill()
            redis.start()
            done["kills of Redis"] += 1
        victim = rng.choice(servers)
        victim.kill()
        done["kills"] += 1
        if rng.random() < 0.2:  # Again, while it starts or replays its log.
            victim.launch()
            time.sleep(rng.uniform(1, 3))
            victim.kill()
            done["kills"] += 1
        victim.start()
    return done


def times_learned(server: Server) -> dict[str, float]:
    weights = {}
    while page := server.show(NAME, "weights", offset=len(weights), limit=100_000)["weights"]:
        weights |= page
    return weights


def soak(servers: list[Server], redis: RedisServer | None, kills: int, seed: int) -> dict:
    servers[0].call("PUT", f"/models/{NAME}", SPEC)
    traffic = Traffic(servers, redis)
    with ThreadPoolExecutor(len(traffic.senders)) as pool:
        senders = [pool.submit(traffic.run, send) for send in traffic.senders]
        try:
            faults = disturb(servers, redis, kills, seed)
        finally:
            traffic.is_over.set()
    for sender in senders:
        sender.result()
    for server in servers:
        # A write is answered after all before it have been applied, and this one changes nothing.
        server.call("POST", f"/models/{NAME}/learn", content=b"\n", headers=NDJSON)
    states = [(server.show(NAME) | {"lag": 0}, times_learned(server)) for server in servers]
    for metrics, _ in states:
        for key in metrics:
            if metrics[key] != states[0][0][key]:
                print(f"replicas differ in {key}: {states[0][0][key]} and {metrics[key]}")
    counts = Counter(states[0][1].get(f"id={id}", 0) for id in traffic.acknowledged)
    return {
        **faults,
        "requests refused": traffic.refusals.total(),
        "events acknowledged": len(traffic.acknowledged),
        "lost": counts[0],
        "learned twice": counts.total() - counts[0] - counts[1],
        "replicas that differ": sum(state != states[0] for state in states),
        "reloads for a differing digest": sum(s.output().count(f"{NAME} differs") for s in servers),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50, help="of servers, for each store")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        Server("--data", folder, *OFTEN) as embedded,
        RedisServer(*DURABLE) as redis,
        Server("--redis", redis.url, *OFTEN) as first,
        Server("--redis", redis.url, *OFTEN) as second,
        ThreadPoolExecutor(2) as pool,
    ):
        setups = {"SQLite": ([embedded], None), "Redis": ([first, second], redis)}
        runs = {s: pool.submit(soak, *setups[s], options.kills, options.seed) for s in setups}
        reports = {store: run.result() for store, run in runs.items()}
    for store, report in reports.items():
        print(f"{store}:", ", ".join(f"{what} {count:,}" for what, count in report.items()))
    damage = ("lost", "learned twice", "replicas that differ", "reloads for a differing digest")
    sys.exit(any(report[what] for report in reports.values() for what in damage))


if __name__ == "__main__":
    main()
