"""Turns a stored row into the scaled one that a learner sees."""

import math
from enum import IntEnum
from typing import Self

from learners.compiled import (
    Bytes,
    Floats,
    Keys,
    Scratch,
    Setting,
    Slots,
    State,
    grown,
    inner,
    kernel,
)
from learners.features.moments import Moments
from learners.features.spec import FeatureSpec
from learners.features.vocabulary import INTERCEPT, Vocabulary

CLIP = 4.0
"""Robust scaling gives no value further than this from zero."""


class Scaling(IntEnum):
    ROBUST = 0
    STANDARD = 1
    MINMAX = 2
    NONE = 3


class Row(State):
    """One event's features, the intercept first, in the first `size` places of each array."""

    size: int
    slots: Slots
    keys: Keys
    """A hash of each name: the seed for anything random about a feature."""
    numbers: Slots
    """Each feature's position among the numbers, or -1 if it is not one."""
    raw: Floats
    values: Floats
    work: Floats
    """A number for each feature, for a learner to use as it likes within one call."""
    moments: Moments
    """The statistics behind the scaling, by position among the numbers."""

    @kernel
    def reserve(self, size: int) -> None:
        if size > len(self.slots):
            self.slots = grown(self.slots, size)
            self.keys = grown(self.keys, size)
            self.numbers = grown(self.numbers, size)
            self.raw = grown(self.raw, size)
            self.values = grown(self.values, size)
            self.work = grown(self.work, size)


class Scaler(State):
    scaling: Setting[int]
    spatial_sign: Setting[bool]
    events: int
    learned: Bytes
    """Marks the slots that have been in a learned event."""
    moments: Moments
    row: Scratch[Row]

    @classmethod
    def of(cls, spec: FeatureSpec) -> Self:
        return cls(scaling=Scaling[spec.scale.upper()], spatial_sign=spec.spatial_sign)

    @kernel
    def reserve(self, features: int, numbers: int, longest: int) -> Row:
        """Make room, and return the row that `fill` fills."""
        self.learned = grown(self.learned, features)
        self.moments.reserve(numbers)
        self.row.reserve(longest + 1)
        self.row.moments = self.moments
        return self.row

    @inner
    def fill(self, vocabulary: Vocabulary, slots: Slots, raw: Floats, learning: bool) -> None:
        """Scale an event. When `learning`, it first updates the statistics.

        Features never learned are left out, so it cannot matter whether they have a slot yet.
        """
        row = self.row
        row.slots[0], row.numbers[0], row.raw[0], row.values[0] = INTERCEPT, -1, 1.0, 1.0
        self.events += learning
        size = 1
        for i in range(len(slots)):
            slot, value = slots[i], raw[i]
            if learning:
                self.learned[slot] = True
            elif not self.learned[slot]:
                continue
            number = vocabulary.number_of[slot]
            if number >= 0 and learning:
                if self.scaling == Scaling.ROBUST:
                    self.moments.add_robustly(number, value)
                else:
                    self.moments.add(number, value)
            row.slots[size], row.keys[size] = slot, vocabulary.keys[slot]
            row.numbers[size], row.raw[size] = number, value
            row.values[size] = self.scaled(number, value) if number >= 0 else value
            size += 1
        row.size = size
        if self.spatial_sign:
            _to_unit_length(row.values[1:size])

    @inner
    def scaled(self, number: int, value: float) -> float:
        moments = self.moments
        if self.scaling == Scaling.ROBUST:
            spread = moments.spread(number)
            if spread > 0:
                return float(min(max((value - moments.mean[number]) / spread, -CLIP), CLIP))
            # A number that is either 1 or absent is a category that the sender encoded.
            return 1.0 if value == 1 and moments.seen[number] < self.events else 0.0
        if self.scaling == Scaling.STANDARD:
            origin, spread = moments.mean[number], math.sqrt(moments.variance[number])
        elif self.scaling == Scaling.MINMAX:
            origin, spread = moments.low[number], moments.high[number] - moments.low[number]
        else:
            return value
        return float(min(max((value - origin) / spread, -1e100), 1e100)) if spread > 0 else 0.0


@inner
def _to_unit_length(values: Floats) -> None:
    squares = 0.0
    for value in values:
        squares += value * value
    if squares > 0:
        for i in range(len(values)):
            values[i] /= math.sqrt(squares)
