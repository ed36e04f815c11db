import pickle
import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsRegressor

from learners.registry import KINDS
from tests.learners.support import Model, fingerprint, stream

HOSTED = [kind for kind, spec in KINDS.items() if spec.hosted]


def drifting(task):
    """Long enough for trees to split and, once the labels turn, for a forest to replace them."""
    xs, ys, weights = map(list, zip(*stream(task, 900), strict=True))
    ys[500:] = [-y if task == "regression" else f"class {regrouped(y)}" for y in ys[500:]]
    return xs, ys, weights


def regrouped(label):
    return sum(label.encode()) % 7


@pytest.mark.parametrize(
    ("kind", "task"), [(k, t) for k in HOSTED for t in KINDS[k].tasks if t != "binary"]
)
def test_a_grown_model_resumes_to_the_same_bytes(kind, task):
    learner = {"kind": kind} | ({"n_models": 3} if kind in ("forest", "adaboost") else {})
    columns = drifting(task)
    whole, resumed = Model(task, learner=learner), Model(task, learner=learner)
    whole.learn(*columns)
    for start in range(0, 900, 150):
        resumed = Model(task, learner=learner).load(resumed.save())
        resumed.learn(*(column[start : start + 150] for column in columns))
        resumed.predict(columns[0][:5])
    assert fingerprint(resumed.save()) == fingerprint(whole.save())


@pytest.mark.parametrize("kind", HOSTED)
def test_it_learns_a_category_that_the_first_events_lack(kind):
    colours = np.random.default_rng(0).choice(["red", "green", "blue"], 500).tolist()
    model = Model("binary", learner=kind)
    model.learn([{}, {"a": 1}, {"a": 2}], [True, False, True])
    model.learn([{"colour": colour} for colour in colours], [c == "red" for c in colours])
    red, blue = model.predict([{"colour": "red"}, {"colour": "blue"}])[:, 0]
    assert 0 < blue < 0.3 < 0.7 < red < 1


@pytest.mark.parametrize("kind", HOSTED)
def test_weights_count_relative_to_each_other(kind):
    model = Model("binary", learner=kind)
    ys = (np.random.default_rng(0).random(300) < 0.5).tolist()
    outputs = model.learn([{"a": i * 0.618 % 1} for i in range(300)], ys, np.where(ys, 9e-3, 1e-3))
    assert outputs[100:].mean() > 0.62


def test_naive_bayes_equals_scikit_learns_on_numbers_and_on_words():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    numbers = rng.normal(size=(200, 2)) + y[:, None]
    tags = rng.random((200, 5)) < np.where(y[:, None], [0.1, 0.2, 0.5, 0.7, 0.9], 0.5)
    for batch, table, xs in [
        (GaussianNB(), numbers, [{"v": row} for row in numbers.tolist()]),
        (MultinomialNB(), tags, [{"v": [f"t{j}" for j in row.nonzero()[0]]} for row in tags]),
    ]:
        model = Model("binary", learner="naive_bayes", features={"scale": "none"})
        model.learn(xs, y)
        expected = batch.fit(table, y).predict_proba(table)[:, 1]
        assert model.predict(xs)[:, 0] == pytest.approx(expected, abs=0.003)


def test_knn_equals_scikit_learns_on_its_window():
    table = np.random.default_rng(0).normal(size=(220, 3))
    xs, y = [{"v": row} for row in table.tolist()], table.prod(1)
    learner = {"kind": "knn", "n_neighbors": 3, "window_size": 50}
    model = Model("regression", learner=learner, features={"scale": "none"})
    model.learn(xs[:200], y[:200])
    expected = KNeighborsRegressor(3).fit(table[150:200], y[150:200]).predict(table[200:])
    assert model.predict(xs[200:])[:, 0] == pytest.approx(expected)


@pytest.mark.parametrize("position", [0, 200])
def test_by_default_a_wild_target_does_no_lasting_harm(position):
    xs, ys, _ = map(list, zip(*stream("regression", 500), strict=True))
    ys[position] = 1e30
    errors = Model("regression", learner="tree").learn(xs, ys)[:, 0] - ys
    assert np.abs(errors[300:]).mean() < 10


def test_bytes_that_are_not_marked_as_pickled_stay_unopened(tmp_path):
    class Opens:
        def __reduce__(self):
            return open, (str(tmp_path / "opened"), "w")

    saved = Model("binary", learner="tree").save()
    saved["pipeline"]["learner"]["pickled"] = pickle.dumps(Opens())
    with pytest.raises(ValueError, match="not been authenticated"):
        Model("binary", learner="tree").load(saved)
    assert not (tmp_path / "opened").exists()


@pytest.mark.parametrize(
    "learner",
    [
        {"kind": "forest", "n_models": 10**6},
        {"kind": "tree", "splitter": "anything"},
        {"kind": "knn", "n_neighbors": 9, "window_size": 8},
    ],
)
def test_options_are_validated(learner):
    with pytest.raises(ValidationError):
        Model("binary", learner=learner)


def test_naming_a_hosted_learner_does_not_import_river_but_preparing_it_does():
    script = """
import sys
from learners.spec import LearningSpec
spec = LearningSpec(task="binary", learner="forest")
assert "river" not in sys.modules
spec.learner.prepare()
assert "river.forest" in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
