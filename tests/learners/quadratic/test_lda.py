import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from learners.explain import weights
from tests.learners.support import Model, stream


def data(classes, size=300):
    rng = np.random.default_rng(classes)
    y = rng.choice(classes, size, p=rng.dirichlet([5] * classes))
    table = rng.normal(size=(size, 4)) @ rng.normal(size=(4, 4)) + rng.normal(size=(classes, 4))[y]
    return table * [1, 100, 0.1, 1] + [0, 1e4, 0, -5], y


def events(table):
    return [{f"x{j}": value for j, value in enumerate(row) if value} for row in table.tolist()]


def fitted(table, y, given=None):
    classes = list(range(y.max() + 1))
    task = "binary" if len(classes) == 2 else "multiclass"
    model = Model(task, classes=classes, learner="lda", features={"scale": "none"})
    model.learn(events(table), y, given)
    return model


@pytest.mark.parametrize("classes", [2, 5])
def test_unscaled_it_equals_scikit_learn(classes):
    table, y = data(classes)
    table[:40, 2] = 0
    model, batch = fitted(table, y), LinearDiscriminantAnalysis().fit(table, y)
    expected = batch.predict_proba(table)[:, classes == 2 :]
    assert model.predict(events(table)) == pytest.approx(expected, abs=1e-6)
    page = weights(model.pipeline, model.labels, 0, 10)
    rows = [page["intercept"], *(row for _, row in sorted(page["weights"].items()))]
    found = np.array([[row] if classes == 2 else list(row.values()) for row in rows])
    assert found == pytest.approx(np.vstack([batch.intercept_, batch.coef_.T]), abs=1e-6)


def test_collinear_levels_of_a_category_equal_scikit_learn_too():
    table, y = data(3)
    levels = (y + np.random.default_rng(0).integers(2, size=len(y))) % 3
    table = np.hstack([table, np.eye(3)[levels]])
    expected = LinearDiscriminantAnalysis().fit(table, y).predict_proba(table)
    assert fitted(table, y).predict(events(table)) == pytest.approx(expected, abs=1e-6)


def test_a_weight_is_a_repetition():
    table, y = data(3)
    times = np.random.default_rng(0).integers(1, 4, len(y))
    repeated = fitted(table.repeat(times, 0), y.repeat(times)).predict(events(table))
    assert fitted(table, y, times).predict(events(table)) == pytest.approx(repeated, abs=1e-8)


def test_by_default_it_is_not_sure_of_itself_on_few_events():
    xs, ys, _ = zip(*stream("binary", 60), strict=True)
    chances = Model("binary", learner="lda").learn(xs, ys)[:, 0]
    assert -np.log(np.where(ys, chances, 1 - chances)).mean() < np.log(2)
