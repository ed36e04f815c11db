"""The studies of the batch model that a caller can ask for beside the check."""

from collections.abc import Callable
from typing import Any

from learners.check import bounds, curves, resampling
from learners.check.options import Study
from learners.check.trial import LEAST_EVENTS, Trial

_STUDIES: dict[Study, Callable[[Trial], dict[str, Any]]] = {
    "holdout": resampling.holdout,
    "kfold": resampling.kfold,
    "leave_one_out": resampling.leave_one_out,
    "bootstrap": resampling.bootstrap,
    "learning_curve": curves.learning_curve,
    "regularisation_curve": curves.regularisation_curve,
    "bias_variance": resampling.bias_variance,
    "bounds": bounds.bounds,
}


def studies(trial: Trial) -> dict[str, Any]:
    note = "These shuffle the events, so they flatter a model on a stream that changes."
    if not (enough := len(trial.events) >= LEAST_EVENTS):
        note = f"These need at least {LEAST_EVENTS} events."
    asked = [name for name in _STUDIES if name in trial.options.include]
    results: dict[str, Any] = {name: _STUDIES[name](trial) if enough else None for name in asked}
    return {"events": len(trial.events), "note": note, **results}
