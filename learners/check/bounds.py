"""What learning theory guarantees of the batch model's error rate, and on what terms."""

import math
from typing import Any

import numpy as np

from learners.check.counterpart import Fit
from learners.check.losses import ERROR, outcomes
from learners.check.trial import Trial
from learners.compiled import Ints

_INDEPENDENCE = (
    "Events are independent, and future ones come from the same distribution; a stream that "
    "drifts or comes in bursts breaks this. Every event counts once, whatever its weight."
)


def bounds(trial: Trial) -> dict[str, Any]:
    subject = trial.subject
    if subject.regression:
        reason = "Both bounds need a loss with a known limit, which regression lacks."
        return {"hoeffding": None, "vc": None, "reason": reason}
    risk = 1 - trial.options.confidence
    train, test = trial.holdout(np.flatnonzero(subject.weights))
    fit = trial.fit(train)
    hoeffding = {
        **_bound(trial, fit, test, hoeffding_margin(len(test), risk)),
        "assumptions": f"{_INDEPENDENCE} The held-out events played no part in choosing the model.",
    }
    if subject.spec.task != "binary" or not trial.counterpart.linear:
        reason = "The VC dimension is known here only for a linear model of two classes."
        return {"hoeffding": hoeffding, "vc": None, "reason": reason}
    dimension = len(fit.design.slots) + 1
    vc = {
        "dimension": dimension,
        **_bound(trial, fit, fit.train, vc_margin(len(fit.train), dimension, risk)),
        "assumptions": f"{_INDEPENDENCE} The features and their clipping were fixed beforehand.",
    }
    return {"hoeffding": hoeffding, "vc": vc, "reason": None}


def hoeffding_margin(events: int, risk: float) -> float:
    """Of one fixed model's error rate on held-out events (Hoeffding, 1963)."""
    return math.sqrt(math.log(2 / risk) / (2 * events))


def vc_margin(events: int, dimension: int, risk: float) -> float:
    """Of the training error rate of every model in a family (Vapnik and Chervonenkis, 1971)."""
    if events <= dimension:
        return 1.0
    growth = dimension * math.log(2 * math.e * events / dimension)
    return math.sqrt(8 * (growth + math.log(4 / risk)) / events)


def _bound(trial: Trial, fit: Fit, events: Ints, margin: float) -> dict[str, Any]:
    probabilistic = trial.counterpart.loss.probabilistic
    error = ERROR.of(outcomes(trial.subject, events, fit.outputs(events), probabilistic)).mean()
    return {
        "events": len(events),
        "error_rate": error,
        "margin": margin,
        "at_most": min(error + margin, 1.0),
    }
