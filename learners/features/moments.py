"""Running location and scale of several numbers, by the textbook and robustly."""

import math

from learners.compiled import Floats, State, grown, inner, kernel

FENCE = 6.0
"""Standard deviations from the mean beyond which a value counts as if it lay on the fence."""
TARGET_FENCE = 30.0
"""A target's fence is wider: a sale in one event of 500 is what the model is there to predict."""
_MEMORY = 10_000.0
_SURPRISE_MEMORY = 16.0
_NO_SURPRISE = 1e-6
"""Left to decay, it would reach the subnormal numbers, on which arithmetic is slow."""
_FIRST_EPOCH, _EPOCH = 8.0, 256.0
_COLLAPSE = 4.0
_DWARFS = 1000.0
_BACK_OFF, _MOST_BACK_OFFS = 4.0, 3.0


class Moments(State):
    seen: Floats
    count: Floats
    """The values behind `mean` and `variance`."""
    mean: Floats
    variance: Floats
    low: Floats
    high: Floats
    surprise: Floats
    """The recent share of values beyond the fence."""
    upsets: Floats
    epoch_left: Floats
    epoch_low: Floats
    epoch_high: Floats
    restarts: Floats

    @kernel
    def reserve(self, size: int) -> None:
        if size > len(self.seen):
            self.seen = grown(self.seen, size)
            self.count = grown(self.count, size)
            self.mean = grown(self.mean, size)
            self.variance = grown(self.variance, size)
            self.low = grown(self.low, size)
            self.high = grown(self.high, size)
            self.surprise = grown(self.surprise, size)
            self.upsets = grown(self.upsets, size)
            self.epoch_left = grown(self.epoch_left, size)
            self.epoch_low = grown(self.epoch_low, size)
            self.epoch_high = grown(self.epoch_high, size)
            self.restarts = grown(self.restarts, size)

    @inner
    def add(self, i: int, value: float) -> None:
        """Welford's update, and the range."""
        self.widen(i, value)
        self.absorb(i, value)

    @inner
    def add_robustly(self, i: int, value: float) -> None:
        self.add_fenced(i, value, FENCE)

    @inner
    def add_target(self, i: int, value: float) -> None:
        self.add_fenced(i, value, TARGET_FENCE)

    @inner
    def add_fenced(self, i: int, value: float, fence: float) -> None:
        """An update that no single value can dominate, and that follows a lasting change.

        The lowest and highest values so far are held out of the mean and variance, so that even
        a wild first value does no harm. Other values are pulled in to the fence.
        """
        if self.epoch_left[i] <= 0:
            self.begin_epoch(i, value)
        self.epoch_left[i] -= 1
        self.epoch_low[i] = min(self.epoch_low[i], value)
        self.epoch_high[i] = max(self.epoch_high[i], value)

        released = min(max(value, self.low[i]), self.high[i])
        self.widen(i, value)
        if self.seen[i] <= 2:
            self.mean[i] = (self.low[i] + self.high[i]) / 2
            return

        reach = fence * fence * self.variance[i]
        beyond = 0 < reach < (released - self.mean[i]) ** 2
        was_upset = self.surprise[i] > 0.5
        if beyond or self.surprise[i] > _NO_SURPRISE:
            self.surprise[i] += (beyond - self.surprise[i]) / _SURPRISE_MEMORY
        if self.surprise[i] <= 0.5:
            if beyond:
                released = self.mean[i] + math.copysign(math.sqrt(reach), released - self.mean[i])
        elif not was_upset:
            # Most recent values lie beyond the fence, so the past no longer says much. Less of it
            # is dropped each time: a number that switches between levels needs them all.
            self.count[i] = min(self.count[i], 4 * 16.0 ** self.upsets[i])
            self.upsets[i] += 1
        self.count[i] = min(self.count[i], _MEMORY)
        self.absorb(i, released)

    @inner
    def begin_epoch(self, i: int, value: float) -> None:
        """Start afresh if the epoch that ends spanned a small part of one standard deviation.

        Then the variance comes from outliers or from a scale that has gone. Each restart makes
        the epochs longer, so a number that only varies slowly or rarely is soon left alone,
        unless the deviation dwarfs the values themselves.
        """
        low, high, deviation = self.epoch_low[i], self.epoch_high[i], math.sqrt(self.variance[i])
        if 0 < _COLLAPSE * (high - low) < deviation:
            self.seen[i] = self.count[i] = self.variance[i] = 0.0
            if deviation < _DWARFS * max(-low, high):
                self.restarts[i] = min(self.restarts[i] + 1, _MOST_BACK_OFFS)
        length = min(max(self.seen[i], _FIRST_EPOCH), _EPOCH)
        self.epoch_left[i] = length * _BACK_OFF ** self.restarts[i]
        self.epoch_low[i] = self.epoch_high[i] = value

    @inner
    def spread(self, i: int) -> float:
        """The standard deviation or, while that is zero, the reach of the values held out."""
        if self.variance[i] > 0:
            return math.sqrt(self.variance[i])
        return float(max(self.high[i] - self.mean[i], self.mean[i] - self.low[i]))

    @inner
    def widen(self, i: int, value: float) -> None:
        first = self.seen[i] == 0
        self.low[i] = value if first else min(self.low[i], value)
        self.high[i] = value if first else max(self.high[i], value)
        self.seen[i] += 1

    @inner
    def absorb(self, i: int, value: float) -> None:
        if self.count[i] == 0:
            self.mean[i] = value
        self.count[i] += 1
        share = 1 / self.count[i]
        step = value - self.mean[i]
        self.mean[i] += share * step
        self.variance[i] += share * (step * (value - self.mean[i]) - self.variance[i])
