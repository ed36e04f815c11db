"""Weighted sums of outcomes, and the metrics that follow from them. Undefined is None."""

import math
from typing import Any

import numpy as np

from learners.compiled import Matrix, Setting, State, grown_matrix, kernel
from learners.metrics.outcomes import GUESS, LABEL, LOSS, SQUARE, WEIGHT


class Tally(State):
    regression: Setting[bool]
    weight: float
    loss: float
    loss_weight: float
    square: float
    label_mean: float
    label_squares: float
    """The sum of squared distances of the labels from their mean."""
    confusion: Matrix
    """A row for each true class and a column for each predicted one."""

    @kernel
    def add(self, outcomes: Matrix, classes: int) -> None:
        self.confusion = grown_matrix(self.confusion, classes, classes)
        for i in range(len(outcomes)):
            label, weight = outcomes[i, LABEL], outcomes[i, WEIGHT]
            if np.isnan(outcomes[i, GUESS]) or weight == 0:
                continue
            self.weight += weight
            self.square += weight * outcomes[i, SQUARE]
            if not np.isnan(outcomes[i, LOSS]):
                self.loss += weight * outcomes[i, LOSS]
                self.loss_weight += weight
            if self.regression:
                step = label - self.label_mean
                self.label_mean += step * (weight / self.weight)
                self.label_squares += weight * step * (label - self.label_mean)
            else:
                self.confusion[int(label), int(outcomes[i, GUESS])] += weight

    def regression_metrics(self) -> dict[str, Any]:
        mean_square = _ratio(self.square, self.weight)
        unexplained = _ratio(self.square, self.label_squares)
        return {
            "mae": _ratio(self.loss, self.weight),
            "rmse": None if mean_square is None else math.sqrt(mean_square),
            "r2": None if unexplained is None else 1 - unexplained,
        }

    def class_metrics(self, names: list[str], binary: bool, probabilistic: bool) -> dict[str, Any]:
        """Binary: for the positive class. Multiclass: the mean over classes seen or predicted."""
        confusion = self.confusion[: len(names), : len(names)]
        hits, actual, predicted = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
        counted = np.arange(len(hits)) == 1 if binary else actual + predicted > 0

        def mean(parts: Any, wholes: Any) -> float | None:
            parts, wholes = parts[counted], wholes[counted]
            if not wholes.any():
                return None
            return float((parts / np.where(wholes > 0, wholes, 1)).mean())

        return {
            "accuracy": _ratio(hits.sum(), actual.sum()),
            "precision": mean(hits, predicted),
            "recall": mean(hits, actual),
            "f1": mean(2 * hits, actual + predicted),
            "false_positive_rate": mean(predicted - hits, actual.sum() - actual),
            "log_loss": _ratio(self.loss, self.loss_weight) if probabilistic else None,
            "brier": _ratio(self.square, self.weight) if probabilistic else None,
            "confusion": {
                names[true]: {
                    names[guess]: int(row[guess]) if row[guess].is_integer() else float(row[guess])
                    for guess in (range(2) if binary else row.nonzero()[0])
                }
                for true, row in enumerate(confusion)
            },
        }


def _ratio(part: float, whole: float) -> float | None:
    ratio = float(part) / float(whole) if whole else math.inf
    return ratio if math.isfinite(ratio) else None
