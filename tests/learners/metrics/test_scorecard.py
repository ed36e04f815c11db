"""Metrics against scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics

from learners.labels import Labels
from learners.metrics.baselines import Baseline
from learners.metrics.scorecard import Scorecard
from learners.pipeline import Served, Steps
from tests.learners.support import fingerprint, schedule

TASKS = ["binary", "multiclass", "regression"]


def predictions(task, size=1500):
    """Outputs, labels and weights."""
    rng = np.random.default_rng(0)
    weights = rng.choice([0, 0.5, 1, 3], size)
    if task == "regression":
        ys = rng.normal(1e6, 3, size)
        return (ys + rng.normal(size=size))[:, None], ys, weights
    chances = rng.dirichlet(np.ones(2 if task == "binary" else 4), size)
    ys = (chances.cumsum(1) < rng.random((size, 1))).sum(1)
    return chances[:, 1:] if task == "binary" else chances, ys, weights


def blank(task, **options):
    labels = Labels(task, list("abcd") if task == "multiclass" else None)
    return Scorecard(labels, **{"probabilistic": True, **options})


def fed(card, outputs, ys, weights=None, now=0.0):
    weights = np.ones(len(ys)) if weights is None else weights
    outputs = np.array(outputs, float).reshape(len(ys), -1)
    card.update(outputs, np.arange(len(ys)), np.array(ys, float), np.array(weights), now)
    return card


def expected(task, outputs, ys, weights):
    w = {"sample_weight": weights}
    if task == "regression":
        return {
            "mae": metrics.mean_absolute_error(ys, outputs, **w),
            "rmse": metrics.root_mean_squared_error(ys, outputs, **w),
            "r2": metrics.r2_score(ys, outputs, **w),
        }
    binary = task == "binary"
    outputs = outputs[:, 0] if binary else outputs
    guesses, average = (outputs > 0.5, "binary") if binary else (outputs.argmax(1), "macro")
    negatives = metrics.multilabel_confusion_matrix(ys, guesses * 1, **w)[int(binary) :, 0]
    return {
        "accuracy": metrics.accuracy_score(ys, guesses, **w),
        "precision": metrics.precision_score(ys, guesses, average=average, **w),
        "recall": metrics.recall_score(ys, guesses, average=average, **w),
        "f1": metrics.f1_score(ys, guesses, average=average, **w),
        "false_positive_rate": (negatives[:, 1] / negatives.sum(1)).mean(),
        "auc": metrics.roc_auc_score(ys, outputs, **w) if binary else None,
        "log_loss": metrics.log_loss(ys, outputs, **w),
        "brier": metrics.brier_score_loss(ys, outputs, **w),
        "confusion": metrics.confusion_matrix(ys, guesses, **w).tolist(),
    }


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("span", "last"), [("lifetime", 1500), ("window", 1000)])
def test_metrics_match_scikit_learn(task, weighted, span, last):
    outputs, ys, weights = predictions(task)
    weights = weights if weighted else np.ones(len(ys))
    found = fed(blank(task), outputs, ys, weights).report()[span]
    wanted = expected(task, outputs[-last:], ys[-last:], weights[-last:])
    if task != "regression":
        rows = [list(row.values()) for row in found.pop("confusion").values()]
        assert rows == wanted.pop("confusion")
    assert found == pytest.approx(wanted, abs=1e-9)


@pytest.mark.parametrize("task", TASKS)
def test_blocks_and_restarts_change_nothing(task):
    events, card = predictions(task, 6000), blank(task)
    cuts = [1, 2, 999, 2048, 2560, 2561, 5121]
    for block in zip(*(np.split(column, cuts) for column in events), strict=True):
        saved, card = fed(card, *block).save(), blank(task)
        card.load(saved)
    assert fingerprint(card.save()) == fingerprint(fed(blank(task), *events).save())


@pytest.mark.parametrize("task", TASKS)
def test_everything_is_null_before_the_first_event(task):
    card = blank(task)
    for span in card.report().values():
        assert {value for name, value in span.items() if name != "confusion"} == {None}
    assert card.history() == []
    assert card.curves() in (
        {"recent": []},
        {span: {"roc": None, "calibration": []} for span in ("lifetime", "window")},
    )


def test_what_one_class_or_one_value_leaves_undefined_is_null():
    card = fed(blank("binary", window=3), [0.9, 0.2, 0.1, 0.3], [1, 0, 0, 0])
    assert card.lifetime()["auc"] == 1
    assert [card.window()[name] for name in ("auc", "precision", "recall", "f1")] == [None] * 4
    assert fed(blank("regression"), [1, 2], [5, 5]).lifetime()["r2"] is None


def test_scores_that_are_no_probabilities_have_an_auc_but_no_log_loss():
    found = fed(blank("binary", probabilistic=False), [-3, 0.2, 0.1, 8], [0, 0, 1, 1]).lifetime()
    assert [found[m] for m in ("accuracy", "auc", "log_loss", "brier")] == [0.75, 0.75, None, None]


def test_a_class_not_yet_learned_is_a_miss_that_has_no_log_loss():
    nan = np.nan
    outputs = [[nan] * 4, [0.75, 0.25, nan, nan], [0.75, 0.25, nan, nan]]
    found = fed(blank("multiclass"), outputs, [0, 0, 2]).lifetime()
    assert (found["accuracy"], found["log_loss"]) == (0.5, pytest.approx(-np.log(0.75)))


SHAPES = {
    "all below 0.01": lambda z: 1e-4 / (1 + np.exp(-z)),
    "close together": lambda z: 0.5 + 1e-9 * z,
    "few values": lambda z: z.clip(-2, 2).round() / 7 + 0.3,
    "one value": lambda z: np.full(len(z), 0.1),
    "drifting": lambda z: 1 / (1 + np.exp(-z - np.linspace(-6, 6, len(z)))),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rate", [0.5, 0.002])
def test_auc_stays_within_0_002_in_bounded_memory(shape, rate):
    rng = np.random.default_rng(0)
    ys = rng.random(200_000) < rate * np.linspace(0.2, 1.8, 200_000)
    scores = SHAPES[shape](rng.normal(size=len(ys)) + 1.5 * ys)
    card = fed(blank("binary"), scores, ys)
    exact = metrics.roc_auc_score(ys, scores)
    assert card.lifetime()["auc"] == pytest.approx(exact, abs=0.002)
    assert sum(array.nbytes for array in card.save()["ranking"].values()) < 80_000
    curve = np.array([list(point.values()) for point in card.curves()["lifetime"]["roc"]])
    assert curve[[0, -1]].tolist() == [[0, 0], [1, 1]]
    assert metrics.auc(*curve.T) == pytest.approx(exact, abs=0.005)


def test_calibration_gives_the_means_of_ten_equal_bins():
    outputs, ys, _ = predictions("binary", 1000)
    order = outputs[:, 0].argsort().reshape(10, -1)
    assert fed(blank("binary"), outputs, ys).curves()["lifetime"]["calibration"] == [
        pytest.approx({"predicted": outputs[i].mean(), "observed": ys[i].mean(), "weight": 100})
        for i in order
    ]


def test_history_covers_every_event_in_few_points():
    outputs, ys, weights = predictions("binary", 12_345)
    points = fed(blank("binary"), outputs, ys, weights, now=7.0).history()
    assert 128 < len(points) <= 256
    start = 0
    for point in points:
        part = slice(start, start := point["events"])
        hits = (outputs[part, 0] > 0.5) == ys[part]
        chances = np.where(ys[part], outputs[part, 0], 1 - outputs[part, 0])
        assert point["accuracy"] == pytest.approx(np.average(hits, weights=weights[part]))
        assert point["loss"] == pytest.approx(np.average(-np.log(chances), weights=weights[part]))
        assert point["time"] == 7
    assert start == len(ys)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("delay", [0, 5])
def test_baselines_know_only_the_labels_that_have_come(task, delay):
    _, ys, weights = predictions(task, 80)
    weights += 0.25
    actions, rows = map(np.array, zip(*schedule(len(ys), delay), strict=True))
    steps = Steps(actions.astype(np.uint8), rows, ys[rows] * 1.0, weights[rows])
    values = np.eye(4)[ys] if task == "multiclass" else ys[:, None]
    for name, baseline in Baseline.both(task).items():
        served = Served.blank(len(ys), values.shape[1], 0)
        for part in (slice(30), slice(30, None)):
            baseline = Baseline.both(task)[name].load(baseline.save())
            baseline.run(None, Steps(*(column[part] for column in steps)), served)
        for i in range(40, len(ys)):
            known = slice(i - delay)
            sums, total = weights[known] @ values[known], weights[known].sum()
            wanted = {
                "last_label": values[known][-1],
                "mean": sums / total,
                "majority": (sums + 0.5) / (total + 0.5 * max(len(sums), 2)),
            }
            assert served.outputs[i] == pytest.approx(wanted[name])
