"""How long labels take to come."""

import math
from collections import Counter

from learners.compiled import Saved

_STEPS_PER_DOUBLING = 8
_SHORTEST = 0.001


class Delays:
    """A histogram on a logarithmic scale, so quantiles are right to within 5%."""

    def __init__(self) -> None:
        self._counts = Counter[int]()
        self._total = self._longest = 0.0
        self.undated = Counter[float]()
        """Labels whose own time is not known yet, by the time of their predictions."""

    def add(self, seconds: float, count: int = 1) -> None:
        self._counts[round(math.log2(max(seconds, _SHORTEST)) * _STEPS_PER_DOUBLING)] += count
        self._total += seconds * count
        self._longest = max(self._longest, seconds)

    def date(self, now: float) -> None:
        for since, count in self.undated.items():
            self.add(now - since, count)
        self.undated.clear()

    def report(self) -> dict[str, float] | None:
        if not (count := self._counts.total()):
            return None
        quantiles = {f"p{share}": self._quantile(count * share / 100) for share in (50, 90, 99)}
        return {"mean": self._total / count, **quantiles, "max": self._longest}

    def _quantile(self, rank: float) -> float:
        for step in sorted(self._counts):
            rank -= self._counts[step]
            if rank <= 0:
                break
        return min(2 ** (step / _STEPS_PER_DOUBLING), self._longest)

    def save(self) -> Saved:
        counts = sorted(self._counts.items())
        undated = list(self.undated.items())
        return {
            "counts": counts,
            "total": self._total,
            "longest": self._longest,
            "undated": undated,
        }

    def load(self, saved: Saved) -> None:
        self._counts.update({int(step): int(count) for step, count in saved["counts"]})
        self.undated.update({float(since): int(count) for since, count in saved["undated"]})
        self._total, self._longest = float(saved["total"]), float(saved["longest"])
