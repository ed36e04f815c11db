"""A confidence interval for a mean over events that depend on their neighbours."""

import math
from typing import NamedTuple

import numpy as np

from learners.compiled import Floats

_RESAMPLES = 2000


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def block_bootstrap(values: Floats, weights: Floats, confidence: float, seed: int) -> Interval:
    """The circular block bootstrap (Politis and Romano, 1992), with blocks of sqrt(n) events.

    Whole runs of events are resampled, so that a bad hour counts as one piece of evidence.
    """
    size = len(values)
    length = math.isqrt(size)
    firsts = np.random.default_rng(seed).integers(size, size=(_RESAMPLES, size // length))

    def resampled(terms: Floats) -> Floats:
        # Differences of a running sum would be quicker, but one huge loss would swamp the rest.
        blocks = np.convolve(np.append(terms, terms[: length - 1]), np.ones(length), "valid")
        return np.asarray(blocks[firsts].sum(1))

    means = resampled(values * weights) / resampled(weights)
    low, high = np.quantile(means, [(1 - confidence) / 2, (1 + confidence) / 2])
    return Interval(float(np.average(values, weights=weights)), float(low), float(high))
