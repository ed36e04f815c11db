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

    def add(self, seconds: float) -> None:
        self._counts[round(math.log2(max(seconds, _SHORTEST)) * _STEPS_PER_DOUBLING)] += 1
        self._total += seconds
        self._longest = max(self._longest, seconds)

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
        return {"counts": counts, "total": self._total, "longest": self._longest}

    def load(self, saved: Saved) -> None:
        self._counts.update({int(step): int(count) for step, count in saved["counts"]})
        self._total, self._longest = float(saved["total"]), float(saved["longest"])
