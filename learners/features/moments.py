"""Running location and scale of several numbers, by the textbook and robustly."""

import math

from learners.compiled import Floats, State, grown, inner, kernel

FENCE = 6.0
"""Standard deviations from the mean beyond which a value counts as if it lay on the fence."""
_MEMORY = 10_000.0
_SURPRISE_MEMORY = 16.0
_EPOCH = 512
_COLLAPSE = 100.0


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
    peak: Floats
    """The largest magnitude in this epoch."""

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
            self.peak = grown(self.peak, size)

    @inner
    def add(self, i: int, value: float) -> None:
        """Welford's update, and the range."""
        self.widen(i, value)
        self.absorb(i, value)

    @inner
    def add_robustly(self, i: int, value: float) -> None:
        """An update that no single value can dominate, and that follows a lasting change.

        The lowest and highest values so far are held out of the mean and variance, so that even
        a wild first value does no harm. Other values are pulled in to the fence.
        """
        self.peak[i] = max(self.peak[i], abs(value))
        if int(self.seen[i]) % _EPOCH == _EPOCH - 1:
            if 0 < _COLLAPSE * self.peak[i] < math.sqrt(self.mean[i] ** 2 + self.variance[i]):
                self.seen[i] = self.count[i] = self.variance[i] = 0.0
            self.peak[i] = 0.0

        released = min(max(value, self.low[i]), self.high[i])
        self.widen(i, value)
        if self.seen[i] <= 2:
            self.mean[i] = (self.low[i] + self.high[i]) / 2
            return

        reach = FENCE * FENCE * self.variance[i]
        beyond = 0 < reach < (released - self.mean[i]) ** 2
        self.surprise[i] += (beyond - self.surprise[i]) / _SURPRISE_MEMORY
        if beyond:
            released = self.mean[i] + math.copysign(math.sqrt(reach), released - self.mean[i])
        # When most recent values lie beyond the fence, the past no longer says much.
        self.count[i] = min(self.count[i], 4.0 if self.surprise[i] > 0.5 else _MEMORY)
        self.absorb(i, released)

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
