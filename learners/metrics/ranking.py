"""ROC, AUC and calibration from a bounded summary of the scores."""

from typing import Any

import numpy as np

from learners.compiled import Floats, Ints, Matrix, Saved, kernel
from learners.metrics.outcomes import GUESS, LABEL, SCORE, WEIGHT

_PAGE = 2048
_GROUPS = 1024
_CURVE_POINTS = 100
_CALIBRATION_BINS = 10


class Ranking:
    """Rows of (score, positive weight, negative weight), in order of score.

    After each page of events, neighbours are merged so that no group holds more than a small
    share of either class. The groups follow the scores, however small or close those are.
    """

    def __init__(self) -> None:
        self._groups = np.zeros((0, 3))
        self._page = bytearray()

    def add(self, outcomes: Matrix, multiclass: bool) -> None:
        self._page += _events(outcomes, multiclass).tobytes()
        page_bytes = _PAGE * 3 * 8
        while len(self._page) >= page_bytes:
            self._groups = _merged(self._with(self._page[:page_bytes]), _GROUPS)
            del self._page[:page_bytes]

    def auc(self) -> float | None:
        _, positives, negatives = self._with(self._page).T
        if not (positives.any() and negatives.any()):
            return None
        beaten = negatives.cumsum() - negatives / 2
        return float((positives / positives.sum() * beaten).sum() / negatives.sum())

    def roc(self) -> list[dict[str, float]] | None:
        groups = self._with(self._page)
        if not (groups[:, 1].any() and groups[:, 2].any()):
            return None
        counts = np.vstack([[0, 0], _merged(groups, _CURVE_POINTS)[::-1, 1:]]).cumsum(0)
        return [
            {"false_positive_rate": false, "recall": true}
            for true, false in (counts / counts[-1]).tolist()
        ]

    def calibration(self) -> list[dict[str, float]]:
        """The mean score and the share of positives, in bins of about equal weight."""
        groups = self._with(self._page)
        bins = _pooled(groups, _quantiles(groups[:, 1] + groups[:, 2]) * _CALIBRATION_BINS)
        return [
            {"predicted": score, "observed": yes / (yes + no), "weight": yes + no}
            for score, yes, no in bins.tolist()
        ]

    def save(self) -> Saved:
        return {"groups": self._groups, "page": np.frombuffer(bytes(self._page))}

    def load(self, saved: Saved) -> None:
        self._groups = saved["groups"].reshape(-1, 3).astype(float)
        self._page = bytearray(saved["page"].reshape(-1, 3).tobytes())

    def _with(self, page: bytearray) -> Matrix:
        """The groups and the events of a page together, one row for each distinct score."""
        rows = _stacked(self._groups, np.frombuffer(page.copy()).reshape(-1, 3))
        return _summed(rows, rows[:, 0].argsort())


@kernel
def _events(outcomes: Matrix, multiclass: bool) -> Matrix:
    """Rows of (score, whether positive, weight). In multiclass, a right guess is a positive."""
    rows = np.empty((len(outcomes), 3))
    for i in range(len(outcomes)):
        label = outcomes[i, LABEL]
        rows[i, 0], rows[i, 2] = outcomes[i, SCORE], outcomes[i, WEIGHT]
        rows[i, 1] = label == outcomes[i, GUESS] if multiclass else label
    return rows


@kernel
def _stacked(groups: Matrix, events: Matrix) -> Matrix:
    """The groups, and then a group for each event that counts."""
    rows, size = np.empty((len(groups) + len(events), 3)), len(groups)
    for i in range(size):
        rows[i, 0], rows[i, 1], rows[i, 2] = groups[i, 0], groups[i, 1], groups[i, 2]
    for i in range(len(events)):
        score, positive, weight = events[i, 0], events[i, 1], events[i, 2]
        rows[size, 0], rows[size, 1], rows[size, 2] = (
            score,
            weight * positive,
            weight * (1 - positive),
        )
        size += weight > 0 and not np.isnan(score)
    return rows[:size]


@kernel
def _summed(rows: Matrix, order: Ints) -> Matrix:
    """One row for each score. Sums go by row: the `order` of ties differs between machines."""
    places, size = np.empty(len(rows), np.int64), 0
    for rank in range(len(order)):
        size += rank == 0 or rows[order[rank], 0] != rows[order[rank - 1], 0]
        places[order[rank]] = size - 1
    sums = np.zeros((size, 3))
    for i in range(len(rows)):
        sums[places[i], 0] = rows[i, 0]
        sums[places[i], 1] += rows[i, 1]
        sums[places[i], 2] += rows[i, 2]
    return sums


def _merged(groups: Matrix, count: int) -> Matrix:
    return _pooled(groups, (_quantiles(groups[:, 1]) + _quantiles(groups[:, 2])) * count / 2)


def _quantiles(weights: Floats) -> Any:
    return (weights.cumsum() - weights / 2) / (weights.sum() or 1)


@kernel
def _pooled(groups: Matrix, position: Floats) -> Matrix:
    """Pool the neighbours whose positions have the same whole part."""
    pools, size, start = np.zeros((len(groups), 3)), 0, 0
    for i in range(len(groups)):
        score, positives, negatives = groups[i, 0], groups[i, 1], groups[i, 2]
        pools[size, 0] += score * (positives + negatives)
        pools[size, 1] += positives
        pools[size, 2] += negatives
        weight = pools[size, 1] + pools[size, 2]
        if weight > 0 and (i + 1 == len(groups) or int(position[i + 1]) > int(position[i])):
            # A group left alone keeps its very score, so that it still ties with later events.
            pools[size, 0] = score if i == start else pools[size, 0] / weight
            size, start = size + 1, i + 1
    return pools[:size].copy()
