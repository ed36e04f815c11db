"""The rows that go through a server, beside FastAPI + River or a peer in this process."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

import pyarrow as pa

from benchmarks import in_process, load
from benchmarks.shapes import MILLION, USUAL, Event, Shape
from benchmarks.table import Table, Trial, timed
from headrace import Client
from tests.servers import NDJSON, Server, ndjson

_SECONDS = 1.0
_BULK_REQUESTS = 8
_PEER = "FastAPI + River"


@dataclass
class Doors:
    table: Table
    ours: Server
    peer: Server
    store: str
    folder: Path

    def single(
        self, verb: str, shape: Shape, connections: int, learner: str = "logistic", models: int = 1
    ) -> None:
        door = self._door(f"HTTP {verb}, {connections} conn.", learner)
        title = shape.name + (f", {models:,} models" if models > 1 else "")
        if not self.table.wants(door, title):
            return
        names = [self._create(shape, learner, trained=models == 1) for _ in range(models)]
        events = shape.sample(max(shape.events // 4, models))
        requests = [
            load.request(f"/models/{name}/{verb}", e if verb == "learn" else {"x": e["x"]})
            for name, e in zip(itertools.cycle(names), events)
        ]

        def trial(server: Server) -> Trial:
            script = itertools.cycle(requests)
            return lambda: load.run(server.port, [script] * connections, _SECONDS)

        self.table.add(door, title, trial(self.ours), {_PEER: trial(self.peer)})
        self._delete(*names)

    def predict_then_label(self) -> None:
        """Each event is two requests."""
        if not self.table.wants(
            door := self._door("HTTP predict, then label, 64 conn."), USUAL.name
        ):
            return
        name, ids = self._create(USUAL), itertools.count(10**9)
        pairs = [
            (
                load.request(f"/models/{name}/predict", {"x": e["x"], "id": "?" * 10}),
                load.request(f"/models/{name}/label", {"y": e["y"], "id": "?" * 10}),
            )
            for e in USUAL.sample(1000)
        ]

        def script() -> Iterator[bytes]:
            for pair, id in zip(itertools.cycle(pairs), ids, strict=False):
                yield from (request.replace(b"?" * 10, b"%d" % id) for request in pair)

        def trial(server: Server) -> Trial:
            def run() -> load.Load:
                measured = load.run(server.port, [script() for _ in range(64)], _SECONDS)
                measured.rate /= 2
                return measured

            return run

        self.table.add(door, USUAL.name, trial(self.ours), {_PEER: trial(self.peer)})
        self._delete(name)

    def bulk(self, form: str, shape: Shape, learner: str = "logistic") -> None:
        """One client, sending each request when the last has been answered."""
        if not self.table.wants(door := self._door(form, learner), shape.name):
            return
        name, events = self._create(shape, learner), shape.sample()
        body, headers = (ndjson(events), NDJSON) if form == "NDJSON" else _arrow(events)

        def send() -> None:
            for _ in range(_BULK_REQUESTS):
                reply = self.ours.call(
                    "POST", f"/models/{name}/learn", content=body, headers=headers
                )
                assert reply["learned"] == len(events)

        peers = {"River, in process": in_process.river_on_lines(shape, events[: len(events) // 4])}
        if shape is USUAL and learner == "logistic" and form == "NDJSON":
            peers["Vowpal Wabbit, from Python"] = in_process.wabbit_from_python(events)
        elif shape is USUAL and learner == "logistic":
            from_file = in_process.wabbit_from_file(events, _BULK_REQUESTS, self.folder)
            peers["Vowpal Wabbit, its own file"] = from_file
        self.table.add(door, shape.name, timed(_BULK_REQUESTS * len(events), send), peers)
        self._delete(name)

    def client(self) -> None:
        """Against the loop that users write, with httpx."""
        if not self.table.wants("client", USUAL.name):
            return
        name, client, events = self._create(USUAL), Client(self.ours.url), USUAL.sample()
        few, path = events[:1000], f"/models/{name}/learn"
        peer = {_PEER: timed(len(few), lambda: [self.peer.post(path, json=e).json() for e in few])}
        one_by_one = timed(len(few), lambda: [client.learn(name, e["x"], e["y"]) for e in few])
        self.table.add(self._door("client, one by one"), USUAL.name, one_by_one, peer)
        in_bulk = timed(len(events), lambda: client.learn_many(name, events))
        river = {"River, in process": in_process.river_on_lines(USUAL, events[:10_000])}
        self.table.add(self._door("client, an iterable"), USUAL.name, in_bulk, river)
        self._delete(name)

    def _door(self, door: str, learner: str = "logistic") -> str:
        notes = [f"`{learner}`"] * (learner != "logistic") + [self.store] * (self.store != "SQLite")
        return ", ".join([door, *notes])

    def _create(self, shape: Shape, learner: str = "logistic", trained: bool = True) -> str:
        """A model on both servers. Ours keeps a weight for each of a million features."""
        name, features = uuid4().hex, {"max_names": 1 << 20} if shape is MILLION else {}
        self.ours.create(name, shape.task, learner=learner, features=features)
        self.peer.put(f"/models/{name}", params={"task": shape.task, "numeric": shape.numeric})
        for seed in range(1, 9) if shape is MILLION else ():
            self.ours.many(name, "learn", shape.sample(seed=seed))
        for event in shape.sample(200) if trained else ():
            self.ours.one(name, "learn", **event)
            self.peer.one(name, "learn", **event)
        return name

    def _delete(self, *names: str) -> None:
        for name in names:
            self.ours.call("DELETE", f"/models/{name}")


def _arrow(events: list[Event]) -> tuple[bytes, dict[str, str]]:
    rows = pa.RecordBatch.from_struct_array(pa.array([e["x"] | {"y": e["y"]} for e in events]))
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_batch(rows)
    return sink.getvalue().to_pybytes(), {"content-type": "application/vnd.apache.arrow.stream"}
