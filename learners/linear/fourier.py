"""Random Fourier features: a linear learner on them approximates an RBF kernel machine.

Rahimi and Recht, Random features for large-scale kernel machines (2007).
"""

import math

import numpy as np

from learners.compiled import Scratch, Setting, State, inner, kernel
from learners.features.keys import mixed
from learners.features.scaler import Row
from learners.features.vocabulary import INTERCEPT

_SETTLING_EVENTS = 100
_STRIDE = np.uint64(0xD1B54A32D192ED03)
_QUARTER = np.uint64(0xFFFF)


class Fourier(State):
    """Two mapped rows have a dot product near exp(-gamma * squared distance), intercept aside.

    A feature's frequencies are drawn from its key when needed, so none is stored.
    """

    frequencies: Setting[int]
    """Each gives a cosine and a sine. With none, rows pass unchanged."""
    gamma: Setting[float]
    """0 stands for one over the mean number of features in the first events."""
    events: int
    features: int
    row: Scratch[Row]

    @kernel
    def reserve(self, features: int) -> int:
        """Make room, and return how many slots the mapped rows have."""
        if not self.frequencies:
            return features
        self.row.reserve(2 * self.frequencies + 1)
        return 2 * self.frequencies + 1

    @inner
    def mapped(self, row: Row, learning: bool) -> Row:
        if not self.frequencies:
            return row
        if learning and self.events < _SETTLING_EVENTS and row.size > 1:
            self.events += 1
            self.features += row.size - 1
        gamma = self.gamma if self.gamma else self.events / max(self.features, 1)

        waves, count = self.row, self.frequencies
        phases = waves.raw[:count]
        for j in range(count):
            phases[j] = 0.0
        for i in range(1, row.size):
            key, value = mixed(row.keys[i]), row.values[i] * math.sqrt(2 * gamma)
            for j in range(count):
                phases[j] += value * _normal(key + np.uint64(j) * _STRIDE)
        waves.size = 2 * count + 1
        for j in range(waves.size):
            waves.slots[j], waves.numbers[j] = j, j - 1
        waves.values[INTERCEPT] = 1.0
        for j in range(count):
            waves.values[1 + j] = math.cos(phases[j]) / math.sqrt(count)
            waves.values[1 + count + j] = math.sin(phases[j]) / math.sqrt(count)
        return waves


@inner
def _normal(key: np.uint64) -> float:
    """Near enough a standard normal: the centred sum of the four quarters of a hash."""
    bits, total = mixed(mixed(key)), 0
    for shift in range(0, 64, 16):
        total += int(np.int64((bits >> np.uint64(shift)) & _QUARTER))
    return (total - 2 * 0xFFFF) * (math.sqrt(3) / 0x10000)
