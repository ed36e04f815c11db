"""Runs a check and puts its report together."""

import math
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from learners.check import rolling
from learners.check.counterpart import Counterpart
from learners.check.counterparts import counterparts_of
from learners.check.hindsight import in_hindsight
from learners.check.options import CheckOptions
from learners.check.penalty import Penalty
from learners.check.scores import Scores, answered
from learners.check.studies import studies
from learners.check.subject import Example, Subject
from learners.check.trial import Trial
from learners.check.verdict import negligible, too_little, verdict_on
from learners.spec import LearningSpec

_MAX_VALUES = 10_000_000
_MAX_PRODUCTS = 40_000_000
"""Feature values times outputs: the work in one pass of a linear model."""
_MAX_OUTPUTS = 5_000_000
_SECTIONS = (
    *("online", "batch", "frozen", "ceiling", "baselines", "differences", "negligible", "cuts"),
    *("hindsight", "weights", "regret", "studies"),
)


def check_events(
    spec: LearningSpec | Mapping[str, Any], events: Iterable[Example], **options: Any
) -> dict[str, Any]:
    """Run a new online model over each (x, y) in order, and check it. See `CheckOptions`.

    >>> events = [({"size": i % 7}, 3 * (i % 7) + i % 2) for i in range(2000)]
    >>> report = check_events({"task": "regression", "learner": "linear"}, events)
    >>> report["outcome"]
    'on a par'
    """
    chosen = CheckOptions(**options)
    return check(Subject.replaying(LearningSpec.model_validate(spec), events), chosen)


def check(subject: Subject, options: CheckOptions | None = None) -> dict[str, Any]:
    """The report, as plain JSON data. What cannot be worked out is None."""
    # Solvers are cut short on purpose, and warn of it.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        return dict(_plain(_report(subject, options or CheckOptions())))


def _report(subject: Subject, options: CheckOptions) -> dict[str, Any]:
    kept = subject.size
    subject = subject.latest(min(options.events or kept, _affordable(subject)))
    counterpart, ceiling = counterparts_of(subject, options)
    report: dict[str, Any] = {
        **too_little("no later event could be scored"),
        "events": {"learned": subject.learned, "kept": kept, "used": subject.size, "scored": 0},
        "loss": counterpart.loss.name,
        "confidence": options.confidence,
        **dict.fromkeys(_SECTIONS),
    }
    if subject.weights.any():
        report |= in_hindsight(subject, counterpart, Penalty.of(subject, options), options.seed)
    edges = rolling.edges_of(subject, options.cuts)
    events = answered(subject)
    events = events[events >= edges[0]]
    if edges[0] and len(events):
        report["events"]["scored"] = len(events)
        scores = Scores(subject, events, edges, counterpart.loss, options)
        report |= _on_later_events(scores, counterpart, ceiling, edges)
    if options.include:
        report["studies"] = studies(Trial(subject, counterpart, ceiling, options))
    return report


def _affordable(subject: Subject) -> int:
    """How many of the latest events keep time and memory in bounds."""
    events = subject.events_within(min(_MAX_VALUES, _MAX_PRODUCTS // subject.outputs))
    return min(events, _MAX_OUTPUTS // subject.outputs)


def _on_later_events(
    scores: Scores, counterpart: Counterpart, ceiling: Counterpart | None, edges: list[int]
) -> dict[str, Any]:
    subject, seed = scores.subject, scores.options.seed
    scores.add("online", rolling.as_it_ran(subject, edges))
    scores.add("batch", batch := rolling.batch(counterpart, subject, edges, seed))
    scores.add("frozen", rolling.frozen(subject, edges))
    if ceiling:
        same = ceiling is counterpart
        scores.add("ceiling", batch if same else rolling.batch(ceiling, subject, edges, seed))
    baselines = rolling.baselines(subject, edges)
    for name, baseline in baselines.items():
        scores.add(name, baseline)
    return {
        **verdict_on(scores),
        **{name: metrics for name, metrics in scores.metrics.items() if name not in baselines},
        "baselines": {name: scores.metrics[name] for name in baselines},
        "differences": {
            name: scores.gap("online", name)._asdict() for name in scores.losses if name != "online"
        },
        "negligible": negligible(scores, "online", "batch"),
        "cuts": scores.by_cut(),
    }


def _plain(value: Any) -> Any:
    """Without numpy's scalars, and with None for NaN and infinity."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
