"""A file's checksums say only that it is whole, not that a server wrote it."""

import contextlib
import random
import struct

import numpy as np
import pytest

from service.errors import Conflict
from service.model import reports
from service.model.model import Model
from service.snapshots import archive, codec
from service.snapshots.codec import Part
from tests.service.model.support import Fold


def busy_fold(task="multiclass", **spec):
    labels = {"wait_seconds": 60, "default": 0}
    other = "least_squares" if task == "regression" else "svm"
    fold = Fold(task, labels=labels, challengers={"other": other}, **spec)
    fold.send({"x": {"a": i, "b": f"c{i % 3}"}, "y": i % 2} for i in range(30))
    fold.command("save_version")
    fold.send({"id": i, "x": {"a": i, "b": "c1"}} for i in range(3))
    fold.send([{"id": 0, "y": 1}, {"id": "early", "y": 1}, {"id": "done", "x": {}, "y": 1}])
    return fold


def use(fold):
    fold.model.predict({"a": 1, "b": "c1"})
    fold.send([{"id": "early", "x": {"a": 1, "new": 2}}, {"x": {"a": 2, "b": "c9"}, "y": 1}])
    fold.wait(100)
    fold.command("rollback", version=1)
    fold.send([{"x": {"a": 2, "b": "c1"}, "y": 0}])
    fold.metrics(), reports.drift(fold.model), fold.saved()


def leaves(tree):
    """Each number, array and byte string, as its container and its key there."""
    for key, value in list(tree.items() if isinstance(tree, dict) else enumerate(tree)):
        if isinstance(value, dict | list | Part):
            yield from leaves(value.tree if isinstance(value, Part) else value)
        elif isinstance(value, int | float | bytes | np.ndarray):
            yield tree, key


def spoiled(value, rng):
    wild = rng.choice([-(2**31), -1, 0, 3, 2**31 - 1])
    if isinstance(value, bytes):
        return rng.choice([value[:-3], value[:-8] + b"\x7f" * 8, rng.randbytes(len(value))])
    if isinstance(value, np.ndarray):
        return rng.choice([value[:-1], np.full(value.shape, wild).astype(value.dtype)])
    return wild


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_any_spoiled_value_is_an_error_at_worst_and_never_a_crash(task):
    fold, rng, survived = busy_fold(task), random.Random(0), 0
    saved = fold.saved()
    places = list(leaves({name: part for name, part in saved.items() if name != "spec"}))
    for container, key in rng.sample(places, 50):
        good, container[key] = container[key], spoiled(container[key], rng)
        with contextlib.suppress(Exception):
            fold.model = Model.restored(saved)
            use(fold)
            survived += 1
        container[key] = good
    assert 10 < survived < 50


@pytest.mark.parametrize("room", ["held", "early"])
@pytest.mark.parametrize("label", [1e9, -1, float("nan")])
def test_a_waiting_label_must_be_a_class(room, label):
    saved = busy_fold().saved()
    saved["desk"][room]["pages"][0][0].tree["payloads"][0] = struct.pack("<dd", label, 1)
    with pytest.raises(ValueError, match="waiting label"):
        Model.restored(saved)


@pytest.mark.parametrize("column", ["slots", "lengths", "labels"])
def test_recent_events_must_fit_the_model(column):
    saved = busy_fold().saved()
    saved["recent"]["open"][column] = saved["recent"]["open"][column] + 7
    with pytest.raises(ValueError, match="recent events"):
        Model.restored(saved)


def test_a_damaged_version_is_refused_and_the_model_goes_on():
    fold = busy_fold()
    saved = fold.saved()
    saved["controls"]["versions"]["learners"][0].tree["state"]["room"][0] = 10**9
    fold.model = Model.restored(saved)
    with pytest.raises(Conflict, match="damaged"):
        fold.command("rollback", version=1)
    assert len(fold.model.controls.versions.listed) == 1
    assert fold.send([{"x": {"a": 1}, "y": 1}])[0]["status"] == "learned"


@pytest.mark.parametrize(("task", "kind"), [("binary", "lda"), ("regression", "least_squares")])
@pytest.mark.parametrize("change", [-100, 100])
@pytest.mark.parametrize("path", ["columns.last", "columns.of_slot", "triangle.size"])
def test_a_learners_indices_must_lie_within_its_arrays(task, kind, change, path):
    saved, (part, field) = busy_fold(task, learner=kind).saved(), path.split(".")
    state = saved["lineup"]["champion"]["learner"]["state"]["learner"][part]
    state[field] = state[field] + change
    with pytest.raises(ValueError, match="inconsistent"):
        Model.restored(saved)


def test_a_small_file_cannot_unfold_past_the_machines_memory(monkeypatch):
    file = archive.pack(codec.encode({"zeros": np.zeros(8 << 20, np.uint8)}))
    assert len(file) < 2 << 20
    assert len(codec.decode(*archive.unpack(file))["zeros"]) == 8 << 20
    monkeypatch.setattr(archive, "_MOST_BYTES", 4 << 20)
    with pytest.raises(codec.Unreadable, match="memory"):
        codec.decode(*archive.unpack(file))
