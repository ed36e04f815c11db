import numpy as np
import pytest
from sklearn.linear_model import Ridge

from learners.explain import weights
from tests.learners.support import Model, fingerprint

TRUE = np.array([3.0, -2.0, 0.5, 0.0])


def data(size, seed=0, noise=1.0):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(size, 4))
    return table, 10 + table @ TRUE + noise * rng.normal(size=size)


def events(table):
    return [{f"x{j}": value for j, value in enumerate(row)} for row in table.tolist()]


def model(scale="none", **options):
    learner = {"kind": "least_squares", **options}
    return Model("regression", learner=learner, features={"scale": scale})


def fit(fitted):
    page = weights(fitted.pipeline, fitted.labels, 0, 1000)
    return np.array([page["intercept"], *(w for _, w in sorted(page["weights"].items()))])


def interval(fitted, x):
    return fitted.pipeline.interval(fitted.block([x]), fitted.predict([x])[0, 0])


@pytest.mark.parametrize("l2", [0, 1, 50])
@pytest.mark.parametrize("size", [12, 2000])
def test_unscaled_it_equals_weighted_ridge(l2, size):
    table, y = data(size)
    table = table * [1, 1e3, 0.1, 1] + [0, 1e5, 0, -40]
    table[:5, 3] = 0
    xs = [{name: value for name, value in x.items() if value} for x in events(table)]
    given = np.random.default_rng(1).uniform(0.1, 3, size)
    fitted = model(l2=l2)
    fitted.learn(xs, y, given)
    ridge = Ridge(alpha=l2, solver="svd").fit(table, y, given)
    assert fit(fitted) == pytest.approx([ridge.intercept_, *ridge.coef_], rel=1e-6, abs=1e-6)
    assert fitted.predict(xs)[:, 0] == pytest.approx(ridge.predict(table), abs=1e-6)


def test_forgetting_discounts_each_event_by_its_age():
    table, y = data(400)
    fitted = model(l2=0, forgetting=0.97)
    fitted.learn(events(table), y)
    ridge = Ridge(alpha=0).fit(table, y, 0.97 ** np.arange(400)[::-1])
    assert fit(fitted) == pytest.approx([ridge.intercept_, *ridge.coef_], abs=1e-6)


def test_a_feature_that_goes_quiet_does_not_wind_up():
    table, y = data(20_000)
    table[100:, 3] = 0
    table[-1, 3], y[-1] = 1e-4, y[-1] + 3
    fitted = model(forgetting=0.9)
    fitted.learn(events(table), y)
    assert abs(fit(fitted)[4]) < 0.01


@pytest.mark.parametrize("scale", ["none", "robust"])
@pytest.mark.parametrize("noise", [0.1, 100])
def test_the_interval_holds_95_targets_in_100(scale, noise):
    table, y = data(2500, noise=noise)
    fitted, xs = model(scale), events(table)
    fitted.learn(xs[:1500], y[:1500])
    low, high = np.array([interval(fitted, x) for x in xs[1500:]]).T
    # While the scaler is still settling, so are the errors, and the interval is a little wide.
    assert 0.925 < np.mean((low < y[1500:]) & (y[1500:] < high)) < 0.99


def test_the_interval_waits_for_data_widens_far_from_it_and_changes_nothing():
    table, y = data(50)
    fitted = model()
    assert interval(fitted, {"x0": 1}) is None
    fitted.learn(events(table), y)
    before = fingerprint(fitted.save())
    near, far = (np.ptp(interval(fitted, {"x0": value, "new": 1})) for value in (0, 50))
    assert far > 3 * near
    assert fingerprint(fitted.save()) == before


@pytest.mark.parametrize("position", [0, 1, 500])
@pytest.mark.parametrize("wild", [1e3, 1e30])
def test_by_default_one_wild_event_does_no_lasting_harm(position, wild):
    table, y = data(1500)
    table[position, 0] = y[position] = wild
    errors = model("robust").learn(events(table), y)[:, 0] - y
    assert np.abs(errors[1000:]).mean() < 0.9


def test_a_flood_of_ids_takes_bounded_memory_and_spares_the_numbers():
    table, y = data(3000)
    fitted = model(max_features=16)
    fitted.learn([{**x, "user": f"u{i}"} for i, x in enumerate(events(table))], y)
    assert fitted.pipeline.learner.triangle.upper.shape == (24, 24)
    assert fitted.predict([{"x0": 1}, {"x0": 0}])[:, 0] @ [1, -1] == pytest.approx(3, abs=0.1)
