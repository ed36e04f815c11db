"""Random mixes of everything that can happen to a model."""

import math
import random
from collections import Counter, defaultdict

import pytest

from service.errors import Refusal
from service.model import reports
from tests.service.model.support import Fold

RATE = 0.1


class Reference:
    """The rules for late labels in plain dicts, around textbook logistic regression."""

    def __init__(self, max_ids, wait_seconds, max_waiting, default):
        self.max_ids, self.wait, self.room = max_ids, wait_seconds, max_waiting
        self.default = default
        self.weights, self.losses, self.counts = defaultdict(float), [], Counter()
        self.waiting, self.held, self.early, self.ended = {}, {}, {}, {}
        self.now = 0

    def chance(self, x):
        return 1 / (1 + math.exp(-sum(self.weights[k] * v for k, v in {"": 1, **x}.items())))

    def learn(self, x, y, served):
        self.losses.append(-math.log(served if y else 1 - served))
        error = self.chance(x) - y
        for key, value in {"": 1, **x}.items():
            self.weights[key] -= RATE * error * value

    def end(self, id, how, served=None):
        self.ended.pop(id, None)
        self.ended[id] = how, served
        if len(self.ended) > self.max_ids:
            del self.ended[next(iter(self.ended))]

    def close(self, id, cause):
        x, served, _ = self.waiting.pop(id)
        labelled = id in self.held
        if labelled or self.default is not None:
            self.learn(x, self.held.pop(id, self.default), served)
        how = "learned" if labelled else "expired" if self.default is None else "defaulted"
        self.counts["defaulted"] += how == "defaulted"
        self.counts[cause] += cause == "evicted" or not labelled
        self.end(id, how, served)

    def tick(self, now):
        self.now = now
        for id in [id for id, wait in self.waiting.items() if wait[2] + self.wait <= now]:
            self.close(id, "expired")
        for id in [id for id, early in self.early.items() if early[1] + self.wait <= now]:
            del self.early[id]
            self.counts["early_expired"] += 1

    def take(self, x=None, y=None, id=None):
        """The status and the chance that the sender is told."""
        known = self.waiting.get(id) or self.ended.get(id) or (None, None)
        told = x and (known[1] or self.chance(x))
        if y is None:
            self.predict(x, id, told)
            return None, told
        if self.ended.get(id, [None])[0] == "expired" and x:
            told = self.chance(x)
        status = self.label(x, y, id)
        self.counts["duplicates"] += status == "duplicate"
        return status, told

    def predict(self, x, id, served):
        if id in self.waiting or id in self.ended:
            self.counts["duplicates"] += 1
        elif id in self.early and self.default is None:
            self.learn(x, self.early.pop(id)[0], served)
            self.end(id, "learned", served)
        else:
            self.waiting[id] = x, served, self.now
            if id in self.early:
                self.held[id] = self.early.pop(id)[0]
            if len(self.waiting) > self.room:
                self.close(next(iter(self.waiting)), "evicted")

    def label(self, x, y, id):
        how = self.ended.get(id, [None])[0]
        if how == "learned" or id in self.held or (id in self.early and not x):
            return "duplicate"
        if how == "defaulted" or (how == "expired" and not x):
            self.counts["late_labels"] += 1
            return "expired"
        if id in self.waiting and self.default is not None:
            self.held[id] = y
            return "held"
        if id in self.waiting:
            x, served, _ = self.waiting.pop(id)
            self.learn(x, y, served)
            self.end(id, "learned", served)
            return "learned"
        if x:
            self.learn(x, y, self.chance(x))
            self.counts["duplicates"] += self.early.pop(id, None) is not None
            if id is not None:
                self.end(id, "learned")
            return "learned"
        self.early[id] = y, self.now
        if len(self.early) > self.room:
            del self.early[next(iter(self.early))]
            self.counts["early_evicted"] += 1
        return "waiting"


def some_events(rng, first_id, labels):
    for _ in range(rng.choice([0, 1, 2, 5, 20])):
        x = {key: rng.gauss(0, 1) for key in rng.sample("abcde", rng.randint(1, 3))}
        event = {"x": x, "y": rng.choice(labels), "id": first_id + rng.randrange(12)}
        keys = rng.choice(["x id"] * 3 + ["id y"] * 3 + ["x y id", "x y"])
        yield {key: event[key] for key in keys.split()}


@pytest.mark.parametrize("seed", range(40))
def test_late_labels_follow_the_plain_rules(seed, monkeypatch):
    monkeypatch.setattr("service.model.ledger._PAGE", 8)
    rng = random.Random(seed)
    labels = {
        "wait_seconds": rng.choice([2, 10, 1000]),
        "max_waiting": rng.choice([1, 4, 1000]),
        "default": rng.choice([None, False]),
    }
    max_ids = rng.choice([1, 5, 1000])
    learner = {"kind": "logistic", "optimizer": "sgd", "rate": RATE}
    fold = Fold(learner=learner, features={"scale": "none"}, labels=labels, max_ids=max_ids)
    plain = Reference(max_ids, **labels)

    for turn in range(30):
        fold.time += rng.choice([0, 0, 1, 4])
        fold.size = rng.choice([1, 3, 100])
        plain.tick(fold.time)
        events = list(some_events(rng, 2 * turn, [False, True]))
        for event, reply in zip(events, fold.send(events), strict=True):
            status, chance = plain.take(**event)
            assert reply.get("status") == status
            assert reply.get("probabilities", {}).get("true") == pytest.approx(chance)
        if rng.random() < 0.2:
            rng.choice([fold.saved, fold.restart])()

    metrics = fold.metrics()
    counted = {"duplicates": metrics["duplicates"], **metrics["labels"], "delay_seconds": 0}
    rooms = {name: len(getattr(plain, name)) for name in ("waiting", "held", "early")}
    assert +Counter(counted) == plain.counts + Counter(rooms)
    assert metrics["events"] == len(plain.losses)
    assert metrics["lifetime"]["log_loss"] == pytest.approx(sum(plain.losses) / len(plain.losses))


def some_command(rng, kinds):
    name = rng.choice(["one", "two", "original"])
    return rng.choice(
        [
            ("add_challenger", {"name": name, "learner": rng.choice(kinds)}),
            ("add_challenger", {"name": name, "learner": rng.choice(kinds)}),
            ("promote", {"challenger": name}),
            ("promote", {"challenger": name}),
            ("remove_challenger", {"name": name}),
            ("save_version", {}),
            ("rollback", {"version": rng.randint(1, 4)}),
        ]
    )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("task", "kinds", "labels"),
    [
        ("binary", ["auto", "logistic", "perceptron", "lda"], [0, 1, 1, "maybe"]),
        ("multiclass", ["auto", "logistic", "svm"], [*"aaabbbcdefghijkl", ""]),
        ("regression", ["auto", "linear", "least_squares"], [-3, 0.5, 40, "many"]),
    ],
)
def test_cuts_and_restarts_change_nothing(task, kinds, labels, seed):
    def run(upsets):
        rng, told = random.Random(seed), []
        default = rng.choice([None, None, labels[0]])
        fold = Fold(
            task,
            labels={"wait_seconds": 10, "max_waiting": 6, "default": default},
            versions={"every_seconds": 15, "keep": 3},
        )
        for turn in range(30):
            fold.time += rng.choice([0, 1, 4])
            fold.size = upsets.choice([2, 7, 100]) if upsets else 1
            told += fold.send(some_events(rng, 2 * turn, labels))
            command, arguments = some_command(rng, kinds)
            try:
                told.append(fold.command(command, **arguments))
            except Refusal as refusal:
                told.append(str(refusal))
            if upsets and upsets.random() < 0.3:
                fold.restart()
        model = fold.model
        recent = [column.tobytes() for column in model.recent.events(model.labels.outputs)]
        return told, fold.metrics(), reports.history(model), fold.queries(), model.rejects, recent

    assert run(random.Random(seed)) == run(None)
