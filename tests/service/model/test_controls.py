import pytest

from service.errors import Conflict, NotFound
from service.model import reports
from tests.service.model.support import Fold, answered, asked, stream

SLUGGISH = {"kind": "logistic", "optimizer": "sgd", "rate": 1e-9, "intercept_rate": 0.01}
STUCK = {"kind": "perceptron", "rate": 1e-9, "intercept_rate": 1}
PROBES = [event["x"] for event in stream(20, seed=9)]


def answers(fold):
    return list(map(fold.model.predict, PROBES))


def test_a_challenger_learns_what_waited_but_is_judged_only_on_what_it_served():
    fold, events = Fold(learner="logistic"), stream(300)
    fold.feed(asked(events)[:200])
    fold.command("add_challenger", name="twin", learner="logistic")
    fold.feed(asked(events)[200:])
    fold.feed(answered(events))

    twin = fold.metrics()["challengers"]["twin"]
    assert (twin["events"], twin["comparison"]["events"]) == (300, 100)
    assert sum(sum(row.values()) for row in twin["lifetime"]["confusion"].values()) == 100
    before = answers(fold)
    fold.command("promote", challenger="twin")
    assert answers(fold) == before


@pytest.mark.parametrize(("first", "second"), [("logistic", "svm"), ("svm", "logistic")])
def test_promotion_between_probabilities_and_scores_keeps_what_was_served(first, second):
    fold, alone = Fold(learner=first, challengers={"next": second}), Fold(learner=second)
    events = stream(100, seed=1)
    for each in (fold, alone):
        each.feed(stream(500))
    served = fold.send(asked(events))
    change = fold.command("promote", challenger="next")

    assert (change["champion"], change["former"]) == ("next", "original")
    assert answers(fold) == answers(alone)
    assert fold.send(asked(events)) == served
    fold.feed(answered(events))
    assert fold.send(asked(events)) == served
    metrics = fold.metrics()
    assert (metrics["events"], list(metrics["challengers"])) == (600, ["original"])
    assert metrics["lifetime"]["accuracy"] > 0.9
    assert (metrics["lifetime"]["log_loss"] is None) == (second == "svm")


@pytest.mark.parametrize(
    ("champion", "challenger"), [(SLUGGISH, "logistic"), (SLUGGISH, "svm"), (STUCK, "logistic")]
)
def test_a_better_challenger_is_promoted_once_if_the_spec_asks(champion, challenger):
    spec = {"learner": champion, "challengers": {"better": challenger}}
    asking, silent = Fold(**spec, auto_promote=True), Fold(**spec)
    for seed in range(10):
        events = stream(1000, seed, flipped=0.05)
        asking.feed(events)
        silent.feed(events)
    (change,) = asking.model.controls.changes
    assert (change["champion"], change["automatic"]) == ("better", True)
    assert change["events"] >= 3840
    assert silent.model.lineup.champion.name == "original"
    assert silent.metrics()["challengers"]["better"]["comparison"]["verdict"] == "better"


def test_a_rollback_keeps_ids_and_waits_and_can_be_undone():
    fold = Fold()
    fold.feed(stream(500))
    version, good = fold.command("save_version")["version"], answers(fold)
    fold.feed([{**e, "x": {**e["x"], "new": 1}} for e in stream(2000, flipped=1)])
    fold.send([{"id": "done", "x": PROBES[0], "y": 1}, {"id": "open", "x": PROBES[0]}])
    poisoned = answers(fold)
    undo = fold.command("rollback", version=version)["undo_version"]
    assert answers(fold) == good != poisoned
    fold.command("rollback", version=undo)
    assert answers(fold) == poisoned
    told = fold.send([{"id": "done", "y": 1}, {"id": "open", "y": 1}])
    assert told == [{"status": "duplicate"}, {"status": "learned"}]


def test_automatic_versions_never_push_out_those_saved_by_hand():
    fold = Fold(versions={"every_seconds": 60, "keep": 2})
    fold.command("save_version")
    for _ in range(6):
        fold.feed(stream(1))
        fold.wait(60)
    fold.wait(600)  # Nothing has been learned, so there is nothing to save.
    kept = [(v["version"], v["reason"], v["events"]) for v in fold.model.controls.versions.listed]
    assert kept == [(1, "manual", 0), (5, "interval", 5), (6, "interval", 6)]
    with pytest.raises(NotFound, match="has 1, 5, 6"):
        fold.command("rollback", version=2)


def test_refused_commands_change_nothing():
    fold = Fold(learner="logistic", challengers={f"c{i}": "svm" for i in range(8)})
    before = fold.metrics(), reports.description(fold.model)
    for name in ("ninth", "original", "c0"):
        with pytest.raises(Conflict):
            fold.command("add_challenger", name=name, learner="logistic")
    with pytest.raises(NotFound):
        fold.command("promote", challenger="ninth")
    assert (fold.metrics(), reports.description(fold.model)) == before
    assert not fold.model.controls.versions.listed


def test_endless_changes_of_learner_leave_bounded_state():
    fold = Fold(learner="logistic", challengers={"other": "svm"})
    (served,) = fold.send([{"id": "patient", "x": PROBES[0]}])
    for i in range(120):
        fold.send([{"id": i, "x": PROBES[1]}])
        fold.command("promote", challenger=("other", "original")[i % 2])
        fold.send([{"id": i, "y": 1}])
    fold.restart()
    assert len(fold.model.lineup.casts) <= 3
    assert len(fold.model.controls.changes) == 100
    assert len(fold.model.controls.versions.listed) == 10
    assert fold.send([{"id": "patient", "x": PROBES[0], "y": 1}]) == [
        served | {"status": "learned"}
    ]
