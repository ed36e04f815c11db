import pytest

from service.model import reports
from tests.service.model.support import Fold, asked, stream


def moved(events, by):
    return [{**e, "x": {**e["x"], "b": e["x"]["b"] + by}} for e in events]


def test_one_change_raises_one_alarm_that_names_the_feature_however_it_is_cut():
    def run(size):
        fold = Fold()
        fold.size = size
        fold.feed(stream(4000, flipped=0.05))
        fold.restart()
        fold.feed(moved(stream(3000, seed=1, flipped=0.3), by=3))
        return reports.drift(fold.model), reports.history(fold.model)["marks"]

    drift, marks = run(4096)
    assert (drift, marks) == run(37)
    (alarm,) = drift["alarms"]
    assert 4000 < alarm["events"] < 4500
    assert alarm["began_at_events"] == pytest.approx(4000, abs=100)
    assert alarm["loss_after"] > 2 * alarm["loss_before"]
    assert alarm["features"][0]["feature"] == "b"
    assert [(mark["kind"], mark["events"]) for mark in marks] == [("drift", alarm["events"])]


def test_events_without_weight_raise_no_alarm():
    fold = Fold()
    fold.feed(stream(3000, flipped=0.05))
    fold.feed([event | {"weight": 0} for event in stream(2000, flipped=1)])
    assert fold.metrics()["alarms"] == 0


@pytest.mark.parametrize("first", [0.5, 1e12], ids=["plain", "after an outlier"])
def test_movement_shows_before_any_label(first):
    events = [{"x": {"b": first}}, *stream(6000), *moved(stream(499, seed=1), by=2)]
    for i, event in enumerate(events):
        event["x"] |= {"steady": 0.1, "lost": 7 if i < 6000 else None}
    fold = Fold()
    fold.feed(asked(events))
    lost, b, *others = reports.drift(fold.model)["features"]
    assert (lost["feature"], lost["after"]) == ("lost", {"mean": None, "missing": 1})
    assert b["feature"] == "b"
    assert b["after"]["mean"] - b["before"]["mean"] == pytest.approx(2, abs=0.2)
    assert b["shift"] == pytest.approx(2, abs=0.3)
    assert [(other["feature"], other["shift"] < 0.3) for other in others] == [("a", True)]


@pytest.mark.parametrize("seed", range(3))
def test_a_change_that_the_learner_soon_absorbs_still_raises_one_alarm(seed):
    fold = Fold()
    fold.feed(stream(1000, seed=seed))
    fold.feed([event | {"y": not event["y"]} for event in stream(3000, seed=seed + 10)])
    (alarm,) = reports.drift(fold.model)["alarms"]
    assert 1000 < alarm["events"] < 1200
