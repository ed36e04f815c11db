"""The Kalman filter, for linear models of up to `WIDTH` inputs.

Each event is one Newton step, so correlated inputs do not slow it. Outputs have a row of weights
each and share one covariance, which is kept in units of the prior variance.
"""

import math

from learners.compiled import Floats, Matrix32, inner
from learners.compiled.lanes import filled, if_less, load, store, total

_LARGEST_WEIGHT = 1e3


@inner
def kalman_step(
    weights: Matrix32,
    covariance: Matrix32,
    inputs: Matrix32,
    gradient: Floats,
    curvature: float,
    prior: float,
    drift: float,
) -> None:
    """Learn from the loss's gradient and curvature with respect to the scores.

    `inputs` is one row, and is used up. The true weights are taken to wander, by `drift` times
    the prior variance an event, so learning never stops.
    """
    gain = filled(0.0)
    for i in range(len(covariance)):
        variance = covariance[i, i]
        covariance[i, i] = variance + drift * (1 - variance) if variance else 1.0
    for i in range(len(covariance)):
        gain += load(covariance, i) * inputs[0, i]
    doubt = total(gain * load(inputs, 0))
    if not 0 <= doubt < math.inf:
        # Rounding has broken the covariance. Zeros start it afresh.
        for i in range(len(covariance)):
            store(covariance, i, filled(0.0))
        return
    share = prior / (1 + curvature * prior * doubt)
    for k in range(len(gradient)):
        moved = load(weights, k) - gain * (share * gradient[k])
        store(weights, k, if_less(moved * moved, _LARGEST_WEIGHT * _LARGEST_WEIGHT, moved, 0.0))
    # Splitting the factor between both sides keeps the matrix symmetric to the bit.
    gain *= math.sqrt(curvature * share)
    store(inputs, 0, gain)
    for i in range(len(covariance)):
        store(covariance, i, load(covariance, i) - gain * inputs[0, i])
