"""Prequential loss through the service, against peers that are run here too.

    python -m benchmarks.accuracy DATA_FOLDER [--peers FILE]

Each `streams/*.ndjson.gz` in the folder is one stream. The peers take a quarter of an hour;
with `--peers` their losses are kept in that file, and only missing ones are measured.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import accuracy_peers
from benchmarks.streams import Stream
from tests.servers import Server

MODES = {"immediate": False, "delayed": True}
_EVENTS_A_REQUEST = 5000

Table = dict[str, dict[str, float]]
"""For each stream, a figure in each column."""


def peer_losses(streams: list[Stream], file: Path | None) -> Table:
    losses: Table = json.loads(file.read_text()) if file and file.exists() else {}
    for stream in streams:
        row = losses.setdefault(stream.name, {})
        for mode, delayed in MODES.items():
            for peer in accuracy_peers.ONLINE:
                if f"{mode} {peer}" not in row:
                    row[f"{mode} {peer}"] = accuracy_peers.online_loss(peer, stream, delayed)
        if stream.task != "multiclass" and "trees" not in row:
            row["trees"] = accuracy_peers.trees_loss(stream)
        if file:
            file.write_text(json.dumps(losses, indent=1))
    return losses


def served_losses(server: Server, stream: Stream, learner: str, delayed: bool) -> np.ndarray:
    """Each event's loss, worked out here from the service's replies."""
    name, replies = f"{stream.name}-{learner}-{delayed:d}", []
    server.create(name, stream.task, learner=learner)
    if delayed:
        for predicted, labelled in stream.rounds(delayed):
            asked = [{"x": stream.xs[i], "id": i} for i in predicted]
            replies += server.many(name, "predict", asked)["predictions"]
            if labelled:
                server.many(name, "label", [{"id": i, "y": stream.ys[i]} for i in labelled])
    else:
        events = [{"x": x, "y": y} for x, y in zip(stream.xs, stream.ys, strict=True)]
        for start in range(0, len(events), _EVENTS_A_REQUEST):
            some = events[start : start + _EVENTS_A_REQUEST]
            replies += server.many(name, "learn", some, predictions="true")["predictions"]
    return stream.losses([_answer(stream, reply) for reply in replies], delayed)


def _answer(stream: Stream, reply: dict) -> Any:
    if stream.task == "regression":
        return reply["prediction"]
    chances = reply["probabilities"] or {}
    return {True: chances["true"], False: chances["false"]} if stream.task == "binary" else chances


def our_losses(streams: list[Stream]) -> Table:
    losses: Table = {stream.name: {} for stream in streams}
    with tempfile.TemporaryDirectory() as data, Server("--data", data) as server:
        for stream in streams:
            row = losses[stream.name]
            linear = "linear" if stream.task == "regression" else "logistic"
            for mode, delayed in MODES.items():
                each = served_losses(server, stream, "auto", delayed)
                row[f"{mode} auto"] = np.nanmean(each)
                row[f"{mode} auto, last 90%"] = np.nanmean(each[len(each) // 10 :])
                row[f"{mode} linear"] = np.nanmean(served_losses(server, stream, linear, delayed))
    return losses


def show(title: str, table: Table, ours: str, peers: list[str]) -> None:
    """Our loss over the lowest of the peers', for each stream that has them all."""
    columns = [*peers, ours]
    headings = [column.split(" ", 1)[-1] for column in columns]
    print(f"\n{title}\n\n| stream | {' | '.join(headings)} | ratio |")
    print("|---|" + "--:|" * (len(columns) + 1))
    ratios = []
    for name, row in table.items():
        if all(peer in row for peer in peers):
            ratios.append(row[ours] / min(row[peer] for peer in peers))
            figures = " | ".join(f"{row[column]:.4g}" for column in columns)
            print(f"| {name} | {figures} | {ratios[-1]:.3f} |")
    print(
        f"\nGeometric mean {np.exp(np.log(ratios).mean()):.3f}, worst {max(ratios):.3f}, "
        f"lower on {sum(ratio < 1 for ratio in ratios)} of {len(ratios)}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds streams/")
    parser.add_argument("--peers", type=Path, help="a JSON file that keeps the peers' losses")
    arguments = parser.parse_args()
    streams = list(map(Stream.read, sorted(arguments.data.glob("streams/*.ndjson.gz"))))
    if not streams:
        parser.error(f"{arguments.data} has no streams/*.ndjson.gz")
    theirs, ours = peer_losses(streams, arguments.peers), our_losses(streams)
    table = {name: theirs[name] | row for name, row in ours.items()}

    for mode in MODES:
        linear = [f"{mode} {peer}" for peer in accuracy_peers.LINEAR]
        show(f"auto and the best linear peer, {mode} labels", table, f"{mode} auto", linear)
    show("auto and refitted trees", table, "immediate auto, last 90%", ["trees"])
    for mode in MODES:
        title = f"auto and the adaptive random forest, {mode} labels"
        show(title, table, f"{mode} auto", [f"{mode} forest"])
    for mode in MODES:
        title = f"logistic or linear and the better default peer, {mode} labels"
        show(title, table, f"{mode} linear", [f"{mode} river", f"{mode} vw"])


if __name__ == "__main__":
    main()
