"""Stores a model of each kind in today's format, for later releases to open.

python -m tests.formats.record

Run it once for a new format. Never record a released format again.
"""

import json
import shutil
import tarfile
import tempfile
from pathlib import Path

from learners.registry import KINDS
from service.snapshots.codec import FORMAT
from tests.redis_servers import RedisServer
from tests.servers import Server

SECRET = {"HEADRACE_SECRET": "signs the stored fixtures, and nothing else"}
PROBE = {"price": 2.5, "country": "FR", "title": "red shoes"}
LABELS = {
    "binary": lambda i: i % 3 == 0,
    "multiclass": lambda i: "abc"[i % 3],
    "regression": lambda i: 10 * (i % 3) + i % 2,
}


def events(task, numbers):
    for i in numbers:
        x = {
            "price": i % 3 + i / 100,
            "country": ["FR", "DE", "JP"][i % 3],
            "title": f"size {i % 4}",
        }
        yield {"x": x, "y": LABELS[task](i), "id": f"e{i}"}


def fill(server):
    """A model for each task, with the learners that can do it spread over the three."""
    for task in LABELS:
        tasks = {kind: spec.tasks for kind, spec in KINDS.items()}
        kinds = [k for i, k in enumerate(tasks) if tasks[k][i % len(tasks[k])] == task]
        challengers = {kind: kind for kind in kinds}
        server.create(task, task, challengers=challengers, labels={"wait_seconds": 1e9})
        server.many(task, "learn", events(task, range(60)), producer="backfill", seq=0)
        server.one(task, "versions")
        server.one(task, "predict", x=PROBE, id="waits")
        server.one(task, "label", y=LABELS[task](0), id="early")
    # What follows the clean stop's snapshot is only in the log.
    server.stop()
    server.start()
    for task in LABELS:
        server.many(task, "learn", events(task, range(60, 65)))
    return {task: observed(server, task) for task in LABELS}


def observed(server, name):
    metrics, reply = server.show(name), server.one(name, "predict", x=PROBE)
    loss = "mae" if "mae" in metrics["lifetime"] else "accuracy"
    return {
        **{key: metrics[key] for key in ("events", "waiting")},
        "served": metrics["lifetime"][loss],
        **{f"challenger {c}": m["lifetime"][loss] for c, m in metrics["challengers"].items()},
        **(reply["probabilities"] or {"prediction": reply["prediction"]}),
    }


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        with Server("--data", folder / "sqlite", env=SECRET) as server:
            expected = fill(server)
            for task in LABELS:
                (folder / f"{task}.headrace").write_bytes(
                    server.get(f"/models/{task}/export").content
                )
        with RedisServer() as redis, Server("--redis", redis.url, env=SECRET) as server:
            assert fill(server) == expected
            redis.save()
            shutil.copy(redis.folder / "dump.rdb", folder)
        (folder / "sqlite/secret").unlink()  # HEADRACE_SECRET stands in for it.
        (folder / "expected.json").write_text(json.dumps(expected, indent=1))
        with tarfile.open(Path(__file__).with_name(f"format-{FORMAT}.tar.xz"), "x:xz") as archive:
            for file in sorted(folder.iterdir()):
                archive.add(file, file.name)


if __name__ == "__main__":
    main()
