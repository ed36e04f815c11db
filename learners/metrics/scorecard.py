"""All the metrics of one predictor: lifetime, recent window, curves and history."""

from typing import Any

import numpy as np

from learners.compiled import Floats, Ints, Matrix, Saved, Setting, State, kernel
from learners.labels import Labels
from learners.metrics.history import History
from learners.metrics.outcomes import COLUMNS, GUESS, LABEL, judge
from learners.metrics.ranking import Ranking
from learners.metrics.tally import Tally

_SCATTER_POINTS = 300


class _Totals(State):
    """What can be summed as the events come. Kept together, it takes one compiled call."""

    multiclass: Setting[bool]
    probabilistic: Setting[bool]
    lifetime: Tally
    history: History

    @kernel
    def add(
        self, outputs: Matrix, rows: Ints, labels: Floats, weights: Floats, classes: int, now: float
    ) -> Matrix:
        regression = self.lifetime.regression
        outcomes = judge(
            outputs, rows, labels, weights, regression, self.multiclass, self.probabilistic
        )
        self.lifetime.add(outcomes, classes)
        self.history.add(outcomes, now)
        return outcomes


class Scorecard:
    """Without `curves`, no ranking is kept and the AUC is None."""

    def __init__(
        self, labels: Labels, *, probabilistic: bool, window: int = 1000, curves: bool = True
    ) -> None:
        self._labels = labels
        self._regression = labels.task == "regression"
        self._multiclass = labels.task == "multiclass"
        self.probabilistic = probabilistic
        self._ranks = curves and not self._regression
        self._window_bytes = window * COLUMNS * 8
        self._window = bytearray()
        self._ranking = Ranking()
        self._totals = _Totals(
            multiclass=self._multiclass,
            probabilistic=probabilistic,
            lifetime=Tally(regression=self._regression),
        )
        self._totals.history.reserve(0)
        self._fit_classes()

    def update(
        self, outputs: Matrix, rows: Ints, labels: Floats, weights: Floats, now: float = 0.0
    ) -> Matrix:
        """Score each label against its row of `outputs`, and return the outcomes."""
        outcomes = self._totals.add(outputs, rows, labels, weights, len(self._labels.classes), now)
        self._rank(self._ranking, outcomes)
        self._window += outcomes.tobytes()[-self._window_bytes :]
        del self._window[: -self._window_bytes]
        return outcomes

    def date(self, now: float) -> None:
        """Give this time to the points of the history that have none."""
        times = self._totals.history.points[:, 0]
        times[times == 0] = now

    def lifetime(self) -> dict[str, Any]:
        return self._metrics(self._totals.lifetime, self._ranking)

    def window(self) -> dict[str, Any]:
        return self._metrics(*self._summarise_window())

    def report(self) -> dict[str, Any]:
        return {"lifetime": self.lifetime(), "window": self.window()}

    def curves(self) -> dict[str, Any]:
        """ROC and calibration; in multiclass, of the confidence in the predicted class."""
        if self._regression:
            recent = self.outcomes()[-_SCATTER_POINTS:, [GUESS, LABEL]]
            return {"recent": [{"predicted": p, "actual": y} for p, y in recent.tolist()]}
        return {
            span: {
                "roc": None if self._multiclass else ranking.roc(),
                "calibration": ranking.calibration() if self.probabilistic else None,
            }
            for span, ranking in (
                ("lifetime", self._ranking),
                ("window", self._summarise_window()[1]),
            )
        }

    def history(self) -> list[dict[str, Any]]:
        return self._totals.history.series(accuracy=not self._regression)

    def outcomes(self) -> Matrix:
        """Those in the window, oldest first."""
        return np.frombuffer(self._window.copy()).reshape(-1, COLUMNS)

    def save(self) -> Saved:
        self._fit_classes()
        return self._totals.save() | {"window": self.outcomes(), "ranking": self._ranking.save()}

    def load(self, saved: Saved) -> None:
        """Into a new scorecard, whose labels have the classes that the saved one's had."""
        recent = saved["window"].reshape(-1, COLUMNS)
        classes = np.nan_to_num(recent[:, [LABEL, GUESS]])
        if not self._regression and ((classes < 0) | (classes >= len(self._labels.classes))).any():
            raise ValueError("the metrics name a class that the model lacks")
        if saved["history"]["events"] not in range(1 << 60):
            raise ValueError("the history has an impossible length")
        self._window = bytearray(recent.astype(float).tobytes())
        self._ranking.load(saved["ranking"])
        self._totals.history.reserve(saved["history"]["events"])
        self._totals.load(saved)

    def _fit_classes(self) -> None:
        self._totals.lifetime.add(np.zeros((0, COLUMNS)), len(self._labels.classes))

    def _rank(self, ranking: Ranking, outcomes: Matrix) -> None:
        if self._ranks:
            ranking.add(outcomes, self._multiclass)

    def _summarise_window(self) -> tuple[Tally, Ranking]:
        tally, ranking, outcomes = Tally(regression=self._regression), Ranking(), self.outcomes()
        tally.add(outcomes, len(self._labels.classes))
        self._rank(ranking, outcomes)
        return tally, ranking

    def _metrics(self, tally: Tally, ranking: Ranking) -> dict[str, Any]:
        if self._regression:
            return tally.regression_metrics()
        metrics = tally.class_metrics(self._labels.names, not self._multiclass, self.probabilistic)
        return {"auc": None if self._multiclass else ranking.auc(), **metrics}
