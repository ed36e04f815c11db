"""The library's rows, and the peers that run in this process."""

import json
from pathlib import Path

import msgspec
import vowpalwabbit

from benchmarks.river_peer import RiverModel
from benchmarks.shapes import Event, Shape
from benchmarks.table import Table, Trial, timed
from learners import Classifier

_VW = "--loss_function logistic --link logistic --quiet"


def library_rows(table: Table, shape: Shape) -> None:
    door = "library, one by one"
    if not table.wants(door, shape.name) and not table.wants("library, blocks", shape.name):
        return
    events = shape.sample(shape.events // 4)
    xs, ys = [e["x"] for e in events], [e["y"] for e in events]
    model = Classifier("logistic", multiclass=shape.task == "multiclass")
    river = RiverModel(shape.task, shape.numeric)

    def ours() -> None:
        for x, y in zip(xs, ys, strict=True):
            model.predict_one(x)
            model.learn_one(x, y)

    def theirs() -> None:
        for x, y in zip(xs, ys, strict=True):
            features = river.read(x)
            river.predict(features)
            river.learn(features, y)

    peer = {"River": timed(len(xs), theirs)}
    table.add(door, shape.name, timed(len(xs), ours), peer)
    blocks = timed(len(xs), lambda: model.learn_block(xs, ys))
    table.add("library, blocks", shape.name, blocks, peer)


def river_on_lines(shape: Shape, events: list[Event]) -> Trial:
    """Parse, predict, metrics and learn."""
    model, lines = RiverModel(shape.task, shape.numeric), [json.dumps(e).encode() for e in events]

    def work() -> None:
        for event in map(msgspec.json.decode, lines):
            model.step(event["x"], event["y"])

    return timed(len(lines), work)


def wabbit_from_python(events: list[Event]) -> Trial:
    """Its lines are written beforehand, and it learns without being asked for predictions."""
    model, lines = vowpalwabbit.Workspace(_VW), _wabbit_lines(events)
    return timed(len(lines), lambda: list(map(model.learn, lines)))


def wabbit_from_file(events: list[Event], times: int, folder: Path) -> Trial:
    """Its own driver, with its parser on the second core."""
    (file := folder / "events.vw").write_text("\n".join(_wabbit_lines(events) * times) + "\n")
    return timed(len(events) * times, lambda: vowpalwabbit.Workspace(f"{_VW} -d {file}").finish())


def _wabbit_lines(events: list[Event]) -> list[str]:
    return [
        f"{1 if e['y'] else -1} | " + " ".join(f"{name}:{value}" for name, value in e["x"].items())
        for e in events
    ]
