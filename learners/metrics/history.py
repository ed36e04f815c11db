"""Loss and accuracy over a model's whole life, in a bounded number of points."""

from typing import Any

import numpy as np

from learners.compiled import Matrix, State, grown_matrix, inner, kernel
from learners.metrics.outcomes import GUESS, LABEL, LOSS, WEIGHT

_POINTS = 256
_FIRST_STRIDE = 10
_TIME, _WEIGHT, _LOSS, _HITS = range(4)


class History(State):
    """A point covers `stride` events. When points run out, pairs merge and it doubles."""

    events: int
    points: Matrix

    @kernel
    def add(self, outcomes: Matrix, now: float) -> None:
        self.reserve(self.events + len(outcomes))
        stride = _stride(self.events)
        for i in range(len(outcomes)):
            if self.events == stride * _POINTS:
                self.merge_pairs()
                stride *= 2
            point, weight = self.events // stride, outcomes[i, WEIGHT]
            self.events += 1
            self.points[point, _TIME] = now
            if not np.isnan(outcomes[i, LOSS]):
                self.points[point, _WEIGHT] += weight
                self.points[point, _LOSS] += weight * outcomes[i, LOSS]
                self.points[point, _HITS] += weight * (outcomes[i, GUESS] == outcomes[i, LABEL])

    @kernel
    def reserve(self, events: int) -> None:
        self.points = grown_matrix(self.points, min(events // _FIRST_STRIDE + 1, _POINTS), 4)

    @inner
    def merge_pairs(self) -> None:
        points = self.points
        for point in range(_POINTS):
            for column in range(4):
                if point >= _POINTS // 2:
                    points[point, column] = 0.0
                elif column == _TIME:
                    points[point, column] = points[2 * point + 1, column]
                else:
                    points[point, column] = (
                        points[2 * point, column] + points[2 * point + 1, column]
                    )

    def series(self, accuracy: bool) -> list[dict[str, Any]]:
        """Each point gives the events up to its end, when that was, and the means within it."""
        events = self.events
        stride = _stride(events)
        return [
            {
                "events": min(end, events),
                "time": time or None,
                "loss": loss / weight if weight else None,
                **({"accuracy": hits / weight if weight else None} if accuracy else {}),
            }
            for end, (time, weight, loss, hits) in zip(
                range(stride, events + stride, stride), self.points.tolist(), strict=False
            )
        ]


@inner
def _stride(events: int) -> int:
    stride = _FIRST_STRIDE
    while events > stride * _POINTS:
        stride *= 2
    return stride
