"""Training against test loss, as the events grow in number and as the model is restrained."""

from dataclasses import replace
from typing import Any

import numpy as np

from learners.check.counterpart import Counterpart
from learners.check.penalty import Penalty
from learners.check.trial import Trial

UNDERFITTING, OVERFITTING, WELL_FITTED = "underfitting", "overfitting", "well fitted"

_FOLDS = 4
_SHARES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1)
_CLEARLY_LOWER = 0.85
_PENALTIES_PER_EVENT = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 1.0, 10.0)
_PENALTIES_ONCE = (0.01, 0.1, 1.0, 10.0, 100.0, 1e3, 1e4, 1e5)


def learning_curve(trial: Trial) -> dict[str, Any]:
    most = min(len(train) for train, _ in trial.folds(_FOLDS))
    sizes = sorted({max(round(share * most), 4) for share in _SHARES})
    points = [{"events": size, **_losses(trial, trial.counterpart, size)} for size in sizes]
    train, test = points[-1]["train"], points[-1]["test"]
    trees = trial.ceiling
    ceiling = _losses(trial, replace(trees, loss=trial.counterpart.loss))["test"] if trees else test
    if ceiling < _CLEARLY_LOWER * train:
        diagnosis = UNDERFITTING
        reason = "Boosted trees do better on new events than this model does on its own."
    elif train < _CLEARLY_LOWER * test:
        diagnosis = OVERFITTING
        reason = "It does much better on its own events than on new ones."
    else:
        diagnosis = WELL_FITTED
        reason = "It does about as well on new events as on its own."
    return {"diagnosis": diagnosis, "reason": reason, "train": train, "test": test, "curve": points}


def regularisation_curve(trial: Trial) -> dict[str, Any]:
    """From weak restraint to strong. Where the test loss is clearly above the best, it says why."""
    parameter, variants = _variants(trial)
    points: list[dict[str, Any]] = [
        {"value": value, **_losses(trial, variant)} for value, variant in variants.items()
    ]
    best = int(np.argmin([point["test"] for point in points]))
    for i, point in enumerate(points):
        near = point["test"] <= (1 + trial.options.tolerance) * points[best]["test"]
        point["diagnosis"] = WELL_FITTED if near else OVERFITTING if i < best else UNDERFITTING
    return {"parameter": parameter, "best": points[best]["value"], "curve": points}


def _variants(trial: Trial) -> tuple[str, dict[float, Counterpart]]:
    counterpart = trial.counterpart
    if counterpart.knob:
        name, values = counterpart.knob
        return name, {value: replace(counterpart, restraint=value) for value in values}
    per_event = Penalty.is_per_event(trial.subject.learner)
    l1 = counterpart.penalty.l1 if counterpart.penalty else 0.0
    return "l2", {
        l2: replace(counterpart, penalty=Penalty(l1, l2, per_event))
        for l2 in (_PENALTIES_PER_EVENT if per_event else _PENALTIES_ONCE)
    }


def _losses(trial: Trial, counterpart: Counterpart, size: int | None = None) -> dict[str, float]:
    """Over folds, the same events are on both sides, so hard ones do not look like a gap."""
    fits = [(trial.fit(train[:size], counterpart), test) for train, test in trial.folds(_FOLDS)]
    return {
        "train": trial.metrics((fit, fit.train) for fit, _ in fits)["loss"],
        "test": trial.metrics(fits)["loss"],
    }
