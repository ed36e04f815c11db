"""How a model's recent loss stands against its baselines'."""

import math
from dataclasses import dataclass

import numpy as np

from learners.compiled import Floats
from learners.metrics.outcomes import GUESS, LABEL, LOSS, WEIGHT
from service.model.model import Model

_NAMES = {"log_loss": "log loss", "mae": "mean absolute error", "error_rate": "error rate"}


def figure(loss: float) -> str:
    return f"{loss:,.0f}" if 99.5 <= loss < 1e12 else f"{loss:#.3g}"


@dataclass(frozen=True)
class Standing:
    metric: str
    loss: float
    baseline: str
    """The one that is hardest to beat."""
    baseline_loss: float
    margin: float
    """Three standard errors of the difference between the two losses."""

    @property
    def in_words(self) -> str:
        ours, theirs = figure(self.loss), figure(self.baseline_loss)
        baseline = self.baseline.replace("_", " ")
        return f"The {_NAMES[self.metric]} is {ours}, against {theirs} for the {baseline} baseline."


def standing(model: Model) -> Standing | None:
    """Over the recent window. None until there is something to compare."""
    scores = model.scores
    metric = "log_loss" if scores.served.probabilistic else "error_rate"
    metric = "mae" if model.labels.task == "regression" else metric
    ours = scores.served.outcomes()
    found = []
    for name, baseline in scores.baselines.items():
        if metric == "log_loss" and not baseline.probabilistic:
            continue
        theirs = baseline.outcomes()
        theirs = theirs[len(theirs) - len(ours) :]
        losses = theirs[:, GUESS] != theirs[:, LABEL] if metric == "error_rate" else theirs[:, LOSS]
        both = ~np.isnan(ours[:, LOSS] + losses) & (ours[:, WEIGHT] > 0)
        if both.any():
            found.append(_paired(metric, name, ours[both, LOSS], losses[both], ours[both, WEIGHT]))
    return min(found, key=lambda standing: standing.baseline_loss, default=None)


def _paired(metric: str, baseline: str, ours: Floats, theirs: Floats, weights: Floats) -> Standing:
    shares = weights / weights.sum()
    loss, baseline_loss = float((shares * ours).sum()), float((shares * theirs).sum())
    deviations = shares * (ours - theirs - (loss - baseline_loss))
    return Standing(metric, loss, baseline, baseline_loss, 3 * math.sqrt((deviations**2).sum()))
