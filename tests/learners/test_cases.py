"""Streams that commonly break online learners, under default settings."""

import functools
import math

import numpy as np
import pytest

from learners import Classifier
from learners.errors import BadEvent
from learners.registry import DEFAULT_KIND
from tests.learners.support import Model, fingerprint, leaves, not_finite

LINEAR = {"binary": "logistic", "regression": "linear"}
CHANGE = 1000


def kinds(task):
    return pytest.mark.parametrize("kind", sorted({LINEAR[task], DEFAULT_KIND}))


both_tasks = pytest.mark.parametrize(
    ("task", "kind"), sorted({(t, k) for t in LINEAR for k in (LINEAR[t], DEFAULT_KIND)})
)


def table(task, sparse=False):
    """Three columns near 1 and their labels. The first matters most, and may be mostly zero."""
    rng = np.random.default_rng(0)
    size = CHANGE + 6100
    columns = rng.normal(1, 0.5, (size, 3))
    if sparse:
        columns[:, 0] *= rng.random(size) < 0.05
    score = (columns - columns.mean(0)) @ [4, -3, 1] + 0.3 * rng.logistic(size=size)
    return columns, (score > 0) * 1.0 if task == "binary" else 1 + 0.2 * score


def prequential(task, kind, xs, ys):
    """Each event's log loss or absolute error."""
    model = Model(task, learner=kind)
    outputs = model.learn(xs, ys.tolist())[:, 0]
    assert not_finite(model.save()) == []
    if task == "regression":
        return np.abs(outputs - ys)
    return -np.log(np.where(ys, outputs, 1 - outputs).clip(1e-6))


def losses(task, kind, columns, ys):
    return prequential(task, kind, [dict(zip("abc", r, strict=True)) for r in columns.tolist()], ys)


@functools.cache
def clean_losses(task, kind, sparse):
    return losses(task, kind, *table(task, sparse))


def against_clean(task, kind, columns, ys, last_odd, sparse=False):
    """The loss from 1,000 to 6,000 events after the last odd one, over the clean run's."""
    later = slice(last_odd + 1000, last_odd + 6000)
    clean = clean_losses(task, kind, sparse)
    return losses(task, kind, columns, ys)[later].mean() / clean[later].mean()


OUTLIERS = {
    "first": ([0], 1e9),
    "later": ([CHANGE], 1e9),
    "largest float": ([CHANGE], -1e308),
    "first two": ([0, 1], 1e9),
    "first two, moderate": ([0, 1], 300),
    "scattered": ([5, 9, 200, 700], 1e9),
    "a run": (range(CHANGE, CHANGE + 5), 1e9),
}


@both_tasks
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("name", OUTLIERS)
def test_outliers_in_a_feature_do_no_lasting_harm(task, kind, name, sparse):
    (columns, ys), (places, value) = table(task, sparse), OUTLIERS[name]
    columns[places, 0] = value
    assert against_clean(task, kind, columns, ys, places[-1], sparse) < 1.05


@kinds("regression")
@pytest.mark.parametrize("name", OUTLIERS)
def test_outliers_in_the_target_do_no_lasting_harm(kind, name):
    (columns, ys), (places, value) = table("regression"), OUTLIERS[name]
    ys[places] = max(value, -1e100)
    assert against_clean("regression", kind, columns, ys, places[-1]) < 1.05


@both_tasks
def test_nan_is_missing_and_infinity_is_rejected(task, kind):
    with_nan, without = Model(task, learner=kind), Model(task, learner=kind)
    with_nan.learn([{"a": 1.0, "b": 2.0}, {"a": math.nan, "b": 3.0}], [1, 0])
    without.learn([{"a": 1.0, "b": 2.0}, {"b": 3.0}], [1, 0])
    with pytest.raises(BadEvent, match=r"x\.a: is infinite"):
        with_nan.learn([{"a": math.inf, "b": 3.0}], [1])
    assert fingerprint(with_nan.save()) == fingerprint(without.save())


@both_tasks
@pytest.mark.parametrize(
    ("factor", "shift"), [(1000, 0), (30, 0), (1 / 30, 0), (0.001, 0), (0.001, 1), (1, 1e6)]
)
def test_a_feature_that_moves_for_good_is_followed(task, kind, factor, shift):
    columns, ys = table(task)
    columns[CHANGE:, 0] = columns[CHANGE:, 0] * factor + shift
    # A model that has lost the feature has over three times the loss.
    assert against_clean(task, kind, columns, ys, CHANGE) < 1.3


@kinds("regression")
@pytest.mark.parametrize("factor", [1000, 0.001])
def test_a_target_that_moves_for_good_is_followed(kind, factor):
    columns, ys = table("regression")
    ys[CHANGE:] *= factor
    assert against_clean("regression", kind, columns, ys, CHANGE) / factor < 1.3


@both_tasks
@pytest.mark.parametrize(
    ("factor", "shift", "allowed"), [(1e90, 0, 1.05), (0.1, 1e12, 1.05), (1e-300, 0, 2)]
)
def test_the_unit_and_origin_of_a_feature_hardly_matter(task, kind, factor, shift, allowed):
    columns, ys = table(task)
    columns[:, 0] = columns[:, 0] * factor + shift
    assert against_clean(task, kind, columns, ys, 0) < allowed


@both_tasks
def test_a_timestamp_sent_as_a_number_does_little_harm(task, kind):
    columns, ys = table(task)
    xs = [dict(zip("abc", r, strict=True), at=1.7e12 + i) for i, r in enumerate(columns.tolist())]
    clean = clean_losses(task, kind, False)
    assert prequential(task, kind, xs, ys)[1000:].mean() < 1.1 * clean[1000:].mean()


@kinds("regression")
@pytest.mark.parametrize(("share", "noise"), [(0.02, 0.0), (0.02, 0.1), (0.005, 0.0)])
def test_a_target_that_is_large_only_now_and_then_is_no_outlier(kind, share, noise):
    rng = np.random.default_rng(0)
    sold = rng.random(20_000) < share
    ys = sold * rng.normal(100, 10, len(sold)) + noise * rng.normal(size=len(sold))
    errors = prequential("regression", kind, [{"sale": str(s)} for s in sold], ys)
    assert (errors[10_000:] ** 2).mean() < 0.2 * ys.var()


@kinds("regression")
def test_unscaled_columns_beat_the_mean(kind):
    columns, ys = table("regression")
    ys = 5e4 * ys + 1e6
    errors = losses("regression", kind, columns * [1e-3, 1e4, 1] + [0, 0, 2011], ys)
    assert errors[1:].mean() < 0.3 * np.abs(ys - ys.mean()).mean()


@kinds("binary")
@pytest.mark.parametrize("encoded", [False, True])
def test_a_category_that_decides_the_label_is_learned(kind, encoded):
    ys = np.random.default_rng(0).integers(2, size=500)
    xs = [{f"colour_{y}": 1} if encoded else {"colour": f"c{y}"} for y in ys]
    assert prequential("binary", kind, xs, ys)[-100:].mean() < 0.1


@kinds("binary")
def test_a_flood_of_ids_is_bounded_and_later_features_are_still_learned(kind):
    rng = np.random.default_rng(0)
    model = Model("binary", learner=kind, features={"max_names": 256})

    def flood(name):
        ys = rng.integers(2, size=4000).tolist()
        model.learn([{"user": f"{name}{i}"} for i in range(len(ys))], ys)
        return sum(getattr(leaf, "nbytes", 0) for _, leaf in leaves(model.save()))

    assert flood("u") * 1.01 > flood("v")
    for name, values in (("plan", ["free", "paid"]), ("price", [3.5, 9.5])):
        ys = rng.integers(2, size=1500).tolist()
        outputs = model.learn([{"user": f"w{i}", name: values[y]} for i, y in enumerate(ys)], ys)
        assert ((outputs[:, 0] > 0.5) == ys)[-500:].mean() > 0.95


@both_tasks
def test_predictions_with_unseen_names_leave_no_trace(task, kind):
    model = Model(task, learner=kind)
    model.learn([{"a": 1.0}, {"a": 2.0}], [0, 1])
    before = fingerprint(model.save())
    outputs = model.predict([{"a": 2.0, f"n{i}": i, "user": f"u{i}"} for i in range(1000)])
    assert (outputs == model.predict([{"a": 2.0}])).all()
    assert fingerprint(model.save()) == before


@kinds("binary")
def test_every_spelling_of_a_label_teaches_the_same(kind):
    mixed, plain = Classifier(kind), Classifier(kind)
    xs = [{"a": float(i)} for i in range(6)]
    mixed.learn_block(xs, ["0", -1, "yes", 1.0, "FALSE", "1"])
    plain.learn_block(xs, [False, False, True, True, False, True])
    with pytest.raises(BadEvent, match="not one of this model's classes"):
        mixed.learn_one(xs[0], 2)
    assert fingerprint(mixed.__getstate__()) == fingerprint(plain.__getstate__())


@kinds("binary")
def test_one_positive_in_a_thousand_beats_the_constant_rate(kind):
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(50_000, 3))
    ys = (rng.random(len(columns)) < 0.001 * np.exp(columns[:, 0] - 0.5)) * 1.0
    rate = ys.mean()
    constant = -rate * math.log(rate) - (1 - rate) * math.log(1 - rate)
    assert losses("binary", kind, columns, ys).mean() < constant
