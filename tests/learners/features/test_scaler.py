import numpy as np
import pytest

from learners.features.moments import Moments
from tests.learners.support import Model


def scaled_rows(features, xs):
    """Each event's values as the learner sees them when it learns that event, rising."""
    model = Model("binary", learner="logistic", features=features)
    rows = []
    for x in xs:
        model.learn([x], [1])
        row = model.pipeline.scaler.row
        rows.append(sorted(row.values[1 : row.size].tolist()))
    return rows


def robust(past):
    """While no value is near the fence: z among all but the lowest and the highest."""
    inner = np.sort(past)[1:-1]
    return np.clip((past[-1] - inner.mean()) / inner.std(), -4, 4)


@pytest.mark.parametrize(
    ("scale", "rule"),
    [
        ("standard", lambda past: (past[-1] - past.mean()) / past.std()),
        ("minmax", lambda past: (past[-1] - past.min()) / np.ptp(past)),
        ("none", lambda past: past[-1]),
        ("robust", robust),
    ],
)
def test_scaler_matches_its_definition(scale, rule):
    values = np.concatenate([[-9, 30, 5, 15], np.random.default_rng(0).normal(10, 3, 100)])
    values[-1] = 1000
    rows = scaled_rows({"scale": scale}, [{"a": value} for value in values.tolist()])
    for i in range(3, len(values)):
        assert rows[i] == pytest.approx([rule(values[: i + 1])])


@pytest.mark.parametrize("scale", ["robust", "standard", "minmax"])
def test_a_constant_scales_to_zero_but_booleans_and_categories_stay(scale):
    rows = scaled_rows({"scale": scale}, [{"a": 7, "b": "red", "c": True}] * 5)
    assert rows == [[0, 1, 1]] * 5


def test_spatial_sign_gives_unit_length_and_leaves_zero_alone():
    rows = scaled_rows({"scale": "none", "spatial_sign": True}, [{"a": 3, "b": -4}, {"a": 0}])
    assert rows == [[-0.8, 0.6], [0]]


def fed(values):
    moments = Moments()
    moments.reserve(1)
    for value in values:
        moments.add_robustly(0, float(value))
    return moments


def test_a_value_beyond_the_fence_counts_as_if_on_it():
    usual = [-1, 1] * 50
    on_the_fence = fed([1e9, *usual, 100]), fed([1e9, *usual, 1e6])
    assert on_the_fence[0].variance == on_the_fence[1].variance
    assert 1.2 < on_the_fence[0].variance[0] < 1.5


def test_a_number_that_dwells_at_two_levels_soon_keeps_both_in_its_scale():
    levels = np.tile(np.repeat([0, 100], 1000), 10)
    moments = fed(levels + np.random.default_rng(0).normal(size=len(levels)))
    assert moments.spread(0) == pytest.approx(50, rel=0.1)


def test_bursts_of_garbage_that_keep_coming_keep_being_dropped():
    values = np.random.default_rng(0).normal(size=(6, 20_000))
    values[:, 10_000:10_030] = 1e9
    assert fed(values.flat[:-7000]).spread(0) == pytest.approx(1, rel=0.1)
