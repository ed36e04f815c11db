import numpy as np
import pytest
from scipy.signal import lfilter

from learners.check.intervals import block_bootstrap


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_the_interval_covers_the_true_mean_even_when_neighbours_are_alike(correlation):
    """Resampling single events would cover about half of the time at a correlation of 0.8."""
    random, covered = np.random.default_rng(0), 0
    for seed in range(200):
        values = lfilter([1], [1, -correlation], random.normal(size=2500))
        _, low, high = block_bootstrap(values, np.ones(2500), 0.95, seed)
        covered += low < 0 < high
    assert 176 <= covered <= 198


def test_events_count_by_their_weight():
    interval = block_bootstrap(np.tile([0.0, 1.0], 50), np.tile([1.0, 3.0], 50), 0.95, 0)
    assert interval == pytest.approx((0.75, 0.75, 0.75))
