"""The filter, and the vectors that it is made of, against the textbook."""

import numpy as np
import pytest

from learners.auto.kalman import kalman_step
from learners.compiled.lanes import WIDTH


def test_without_drift_it_is_ridge_regression():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(200, 7)) @ rng.normal(size=(7, 7))
    targets = table @ rng.normal(size=(7, 2)) + rng.normal(size=(200, 2))
    weights, covariance, inputs = (np.zeros((rows, WIDTH), np.float32) for rows in (2, 7, 1))
    for x, y in zip(table, targets, strict=True):
        inputs[0, :7] = x
        kalman_step(weights, covariance, inputs, weights[:, :7] @ x - y, 1.0, 0.5, 0.0)
    ridge = np.linalg.solve(table.T @ table + np.eye(7) / 0.5, table.T @ targets)
    assert weights[:, :7] == pytest.approx(ridge.T, abs=1e-3)
    assert np.array_equal(covariance[:, :7], covariance[:, :7].T)
