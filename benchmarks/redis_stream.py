"""A Redis stream's rows of the table; and, run alone, its latency and what idle models cost.

python -m benchmarks.redis_stream

The last part reads /proc, so it needs Linux.
"""

import json
import os
import signal
import threading
import time
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.river_peer import RiverModel
from benchmarks.shapes import USUAL
from benchmarks.table import Table
from tests.redis_servers import RedisServer, events_key, predictions_key
from tests.servers import Server, eventually, ndjson

EVENTS = USUAL.sample(20_000)
SINGLES = [("x", json.dumps(event["x"]), "y", int(event["y"])) for event in EVENTS]
BATCHES = [("batch", ndjson(EVENTS[i : i + 1000])) for i in range(0, len(EVENTS), 1000)]
LEARNERS = ("logistic", "auto")
IDLE_MODELS = 1000


class Producer:
    """Sends commands that were packed beforehand, so that it takes little of the machine."""

    def __init__(self, redis: RedisServer, name: str) -> None:
        self._connection, self._key = redis.connection_pool.make_connection(), events_key(name)

    def pack(self, entries: list[tuple]) -> bytes:
        commands = [("XADD", self._key, "*", *entry) for entry in entries]
        return b"".join(self._connection.pack_commands(commands))

    def send(self, packed: bytes, count: int) -> None:
        self._connection.send_packed_command([packed])
        for _ in range(count):
            self._connection.read_response()

    def fill(self, entries: list[tuple], times: int) -> int:
        packed = self.pack(entries)
        for _ in range(times):
            self.send(packed, len(entries))
        return times * len(EVENTS)


def river_rate(redis: RedisServer) -> float:
    """It keeps no snapshot and catches no repeats."""
    count, model, cursor = Producer(redis, "river").fill(SINGLES, 2), RiverModel(), 0
    started = time.perf_counter()
    while reply := redis.xread({events_key("river"): cursor}, count=1000):
        for _, fields in reply[0][1]:
            model.step(msgspec.json.decode(fields[b"x"]), fields[b"y"] == b"1")
        cursor = reply[0][1][-1][0]
    seconds = time.perf_counter() - started
    redis.delete(events_key("river"))
    return count / seconds


def drain_rate(redis: RedisServer, server: Server, learner: str, entries: list[tuple]) -> float:
    """A backlog builds up while the server is paused. Snapshots are written as usual."""
    server.create("drained", learner=learner)
    server.process.send_signal(signal.SIGSTOP)
    count = Producer(redis, "drained").fill(entries, 10)
    started = time.perf_counter()
    server.process.send_signal(signal.SIGCONT)
    eventually(lambda: server.call("GET", "/models")["models"][0]["events"] == count, 120)
    seconds = time.perf_counter() - started
    server.call("DELETE", "/models/drained")
    return count / seconds


def latencies(redis: RedisServer, server: Server, learner: str, rate: float) -> np.ndarray:
    """Events come every millisecond. A prediction asked for behind them shows them learned."""
    server.create("steady", learner=learner)
    producer, size, steps = Producer(redis, "steady"), max(round(rate / 1000), 1), 5000
    sent, answered = {}, {}

    def listen() -> None:
        cursor = 0
        while len(answered) < steps // 10:
            for id, fields in redis.xread({predictions_key("steady"): cursor}, block=4000)[0][1]:
                answered[int(fields[b"id"])], cursor = time.perf_counter(), id

    plan = []
    for step in range(steps):
        entries = [SINGLES[(step * size + i) % len(SINGLES)] for i in range(size)]
        entries += [(*SINGLES[0][:2], "id", step)] if step % 10 == 0 else []
        plan.append((producer.pack(entries), len(entries)))
    (listener := threading.Thread(target=listen)).start()
    started = time.perf_counter()
    for step, commands in enumerate(plan):
        time.sleep(max(started + step / 1000 - time.perf_counter(), 0))
        sent[step] = time.perf_counter()
        producer.send(*commands)
    listener.join()
    server.call("DELETE", "/models/steady")
    return np.array([time - sent[step] for step, time in answered.items()])


def usage(pid: int) -> tuple[float, int]:
    """A process's CPU seconds, and its resident bytes."""
    facts = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    seconds = (int(facts[11]) + int(facts[12])) / os.sysconf("SC_CLK_TCK")
    return seconds, int(facts[21]) * os.sysconf("SC_PAGE_SIZE")


def print_idle_costs(redis: RedisServer, server: Server) -> None:
    _, before = usage(server.process.pid)
    for i in range(IDLE_MODELS):
        server.create(f"idle{i}")
        server.many(f"idle{i}", "learn", EVENTS[:10])
    time.sleep(2)
    busy, resident = usage(server.process.pid)
    time.sleep(10)
    share = (usage(server.process.pid)[0] - busy) / 10
    connections = sum(client["name"] == "headrace" for client in redis.client_list())
    print(
        f"{IDLE_MODELS:,} idle models of 10 events: {share:.1%} of a core, "
        f"{connections} connections, {(resident - before) / IDLE_MODELS / 1000:.0f} kB each"
    )


def stream_rows(table: Table, redis: RedisServer, server: Server) -> None:
    peer = {"a River consumer": partial(river_rate, redis)}
    for learner, note in zip(LEARNERS, ("", ", `auto`"), strict=True):
        for kind, entries in (("one event", SINGLES), ("1,000 events", BATCHES)):
            ours = partial(drain_rate, redis, server, learner, entries)
            table.add(f"Redis stream, {kind} an entry{note}", USUAL.name, ours, peer)


def main() -> None:
    with RedisServer() as redis:
        with Server("--redis", redis.url) as server:
            for learner in LEARNERS:
                rate = drain_rate(redis, server, learner, SINGLES) / 10
                p50, p99 = np.percentile(1000 * latencies(redis, server, learner, rate), [50, 99])
                print(f"{learner} at {rate:,.0f} events/s: p50 {p50:.1f} ms, p99 {p99:.1f} ms")
        with Server("--redis", redis.url) as server:
            print_idle_costs(redis, server)


if __name__ == "__main__":
    main()
