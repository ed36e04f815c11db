"""The best fixed linear model, had all the events been known: its weights, and the regret."""

from dataclasses import replace
from typing import Any

import numpy as np

from learners.check.counterpart import Counterpart, Fit
from learners.check.counterparts import plain_linear, with_penalty
from learners.check.losses import outcomes
from learners.check.penalty import NO_PENALTY, USUAL_PENALTY, Penalty
from learners.check.scores import answered
from learners.check.subject import Subject
from learners.compiled import Floats, Ints, Matrix
from learners.explain import named_weights

_CURVE_POINTS = 100
_SHOWN_WEIGHTS = 2_000
_EVENTS_PER_FEATURE = 5
_RUNAWAY_LOG_ODDS = 10


def in_hindsight(
    subject: Subject, counterpart: Counterpart, penalty: Penalty | None, seed: int
) -> dict[str, Any]:
    """The report's `hindsight`, `weights` and `regret`."""
    comparator = _comparator(subject, counterpart, penalty)
    fit = Fit(comparator, subject, np.arange(subject.size), seed)
    if penalty is None and comparator.penalty == NO_PENALTY and _runs_away(subject, fit):
        comparator = replace(comparator, penalty=USUAL_PENALTY)
        fit = Fit(comparator, subject, np.arange(subject.size), seed)
    table, slots = fit.coefficients(), fit.design.slots
    online = subject.coefficients if counterpart.linear else None
    if online is not None:
        online = _padded(online, table)
    sizes = np.abs(table[slots]).max(1, initial=0)
    shown = slots[np.argsort(-sizes, kind="stable")][: _SHOWN_WEIGHTS // subject.outputs]

    def named(table: Matrix) -> dict[str, Any]:
        return named_weights(subject.vocabulary, subject.labels, table, shown.tolist())

    report = {
        "hindsight": {
            "model": comparator.name,
            "history": f"Fitted to all {len(fit.train):,} events, and scored on the same.",
            "penalty": vars(comparator.penalty),
            **named(table),
            "total": len(slots),
        },
        "weights": None,
        "regret": _regret(subject, fit, comparator),
    }
    if online is not None:
        agreement = _agreement(online[slots], table[slots], fit.design.shares)
        report["weights"] = {"online": named(online), "batch": named(table), **agreement}
    return report


def _comparator(subject: Subject, counterpart: Counterpart, penalty: Penalty | None) -> Counterpart:
    """Always linear: trees or neighbours could just recite the events that they are scored on."""
    if not counterpart.linear:
        counterpart = replace(plain_linear(subject), loss=counterpart.loss)
    if penalty is None:
        features = subject.features_before(subject.size)
        penalty = NO_PENALTY if features * _EVENTS_PER_FEATURE <= subject.size else USUAL_PENALTY
    return with_penalty(counterpart, subject, penalty)


def _runs_away(subject: Subject, fit: Fit) -> bool:
    """Where features separate a class, no finite weights are best without a penalty."""
    if subject.regression:
        return False
    design = fit.design
    typical = np.sqrt((design.matrix(fit.train) ** 2).mean(0) / design.shares)
    terms = fit.coefficients()[design.slots] * typical[:, None]
    return bool((np.abs(terms) > _RUNAWAY_LOG_ODDS).any())


def _padded(table: Matrix, like: Matrix) -> Matrix:
    """A learner's table has room to spare, and no column for a class that it has not learned."""
    padded = np.zeros_like(like)
    rows, columns = np.minimum(table.shape, like.shape)
    padded[:rows, :columns] = table[:rows, :columns]
    return padded


def _agreement(online: Matrix, batch: Matrix, shares: Floats) -> dict[str, float]:
    """Each feature counts by the share of events that have it."""
    if online.shape[1] > 1:
        # Adding the same to every class's weight changes no prediction.
        online, batch = (table - table.mean(1, keepdims=True) for table in (online, batch))
    counts = np.broadcast_to(shares[:, None], online.shape)
    lengths = np.sqrt((counts * online**2).sum()) * np.sqrt((counts * batch**2).sum())
    return {
        "agreement": (counts * online * batch).sum() / lengths,
        "same_sign": counts[np.sign(online) == np.sign(batch)].sum() / counts.sum(),
    }


def _regret(subject: Subject, fit: Fit, comparator: Counterpart) -> dict[str, Any] | None:
    events: Ints = answered(subject)
    if not len(events):
        return None
    loss, weights = comparator.loss, subject.weights[events]
    served = subject.served[events], subject.learner.probabilistic
    online = loss.of(outcomes(subject, events, *served))
    best = loss.of(outcomes(subject, events, fit.outputs(events), loss.probabilistic))
    totals = np.cumsum(weights * (online - best))
    averages = totals / np.cumsum(weights)
    points = np.unique(np.ceil(np.linspace(0, len(events), _CURVE_POINTS + 1)[1:]).astype(int)) - 1
    curve = [{"events": events[i] + 1, "total": totals[i], "average": averages[i]} for i in points]
    return {"total": totals[-1], "average": averages[-1], "curve": curve}
