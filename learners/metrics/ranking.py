"""ROC, AUC and calibration from a bounded summary of the scores."""

from typing import Any

import numpy as np

from learners.compiled import Floats, Matrix, Saved, kernel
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
        self._groups = saved["groups"].reshape(-1, 3)
        self._page = bytearray(saved["page"].reshape(-1, 3).tobytes())

    def _with(self, page: bytearray) -> Matrix:
        """The groups and the events of a page together, one row for each distinct score."""
        scores, positive, weights = np.frombuffer(bytes(page)).reshape(-1, 3).T
        events = np.column_stack([scores, weights * positive, weights * (1 - positive)])
        rows = np.vstack([self._groups, events[(weights > 0) & ~np.isnan(scores)]])
        distinct, group = np.unique(rows[:, 0], return_inverse=True)
        return np.column_stack([distinct, *(np.bincount(group, column) for column in rows.T[1:])])


@kernel
def _events(outcomes: Matrix, multiclass: bool) -> Matrix:
    """Rows of (score, whether positive, weight). In multiclass, a right guess is a positive."""
    rows = np.empty((len(outcomes), 3))
    for i in range(len(outcomes)):
        label = outcomes[i, LABEL]
        rows[i, 0], rows[i, 2] = outcomes[i, SCORE], outcomes[i, WEIGHT]
        rows[i, 1] = label == outcomes[i, GUESS] if multiclass else label
    return rows


def _merged(groups: Matrix, count: int) -> Matrix:
    return _pooled(groups, (_quantiles(groups[:, 1]) + _quantiles(groups[:, 2])) * count / 2)


def _quantiles(weights: Floats) -> Any:
    return (weights.cumsum() - weights / 2) / (weights.sum() or 1)


def _pooled(groups: Matrix, position: Floats) -> Matrix:
    """Pool the groups whose positions have the same whole part."""
    scores, positives, negatives = groups.T
    pool = position.astype(np.intp)
    sums = [np.bincount(pool, w) for w in (scores * (positives + negatives), positives, negatives)]
    pools = np.column_stack(sums)[sums[1] + sums[2] > 0].astype(float)
    pools[:, 0] /= pools[:, 1] + pools[:, 2]
    # A group that stays alone keeps its very score, so that it still ties with later events.
    sizes = np.bincount(pool)[sums[1] + sums[2] > 0]
    pools[sizes == 1, 0] = scores[sizes.cumsum()[sizes == 1] - 1]
    return pools
