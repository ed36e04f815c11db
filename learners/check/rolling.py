"""Rolling cuts: train on the events before a cut, and predict those from there to the next."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from learners.check.counterpart import Counterpart, Fit
from learners.check.subject import Subject
from learners.compiled import Matrix
from learners.metrics.baselines import Baseline
from learners.pipeline import LEARN, PEEK, SERVE, Pipeline, Served, Steps

_HOSTED_EVENTS = 5_000


class Contender(NamedTuple):
    outputs: Matrix
    """For every event from the first cut on."""
    probabilistic: bool
    about: dict[str, Any]
    """What the report says of it beside its metrics."""


def edges_of(subject: Subject, cuts: int) -> list[int]:
    """The cuts, which divide the later half of the events evenly, and then the end.

    None comes before the first event that the online model answered.
    """
    unanswered = int(np.isnan(subject.served[:, 0]).cumprod().sum())
    first = max(subject.size // 2, subject.size - _reach(subject), unanswered)
    return sorted({first + (subject.size - first) * i // cuts for i in range(cuts + 1)})


def _reach(subject: Subject) -> int:
    """How far on either side of the first cut the learner can be replayed in good time."""
    return _HOSTED_EVENTS if subject.learner.hosted else subject.size


def as_it_ran(subject: Subject, edges: list[int]) -> Contender:
    earlier = subject.learned - subject.size
    history = (
        "Scored on the predictions that it served, learning all the while: it had learned "
        f"{_span(earlier + edges[0], subject.learned - 1)} events, less any whose labels were late."
    )
    about = {"model": subject.learner.kind, "history": history}
    return Contender(subject.served[edges[0] :], subject.learner.probabilistic, about)


def frozen(subject: Subject, edges: list[int]) -> Contender:
    pipeline = Pipeline(subject.spec, subject.learner, subject.vocabulary)
    served, peeked = (Served.blank(subject.size, subject.outputs, pipeline.notes) for _ in range(2))

    def steps(action: int, first: int, end: int) -> Steps:
        events = np.arange(first, end)
        actions = np.full(len(events), action, np.uint8)
        return Steps(actions, events, subject.targets[events], subject.weights[events])

    first = max(edges[0] - _reach(subject), 0)
    learning = SERVE | LEARN if pipeline.notes else LEARN
    for learned, cut, end in zip([first, *edges], edges, edges[1:], strict=False):
        pipeline.run(subject.rows, steps(learning, learned, cut), served)
        pipeline.run(subject.rows, steps(PEEK, cut, end), peeked)
    history = (
        "A fresh copy of the learner, replayed over the "
        f"{_span(edges[0] - first, edges[-2] - first)} events before each cut, then held still."
    )
    about = {"model": subject.learner.kind, "history": history}
    return Contender(peeked.outputs[edges[0] :], pipeline.probabilistic, about)


def batch(counterpart: Counterpart, subject: Subject, edges: list[int], seed: int) -> Contender:
    outputs, sizes = [], []
    for cut, end in pairwise(edges):
        fit = Fit(counterpart, subject, np.arange(cut), seed)
        outputs.append(fit.outputs(np.arange(cut, end)))
        sizes.append(len(fit.train))
    history = f"Trained anew at each cut on the {_span(sizes[0], sizes[-1])} events before it"
    if len(fit.design.slots) < fit.design.features:
        history += f", with the commonest {len(fit.design.slots):,} features"
    if counterpart.head_start:
        history += ", starting from a linear model of all earlier events and features"
    about: dict[str, Any] = {"model": counterpart.name, "history": history + "."}
    if counterpart.penalty:
        about["penalty"] = vars(counterpart.penalty)
    return Contender(np.vstack(outputs), counterpart.loss.probabilistic, about)


def baselines(subject: Subject, edges: list[int]) -> dict[str, Contender]:
    contenders = {}
    history = "Sees no features, and has every earlier label among the kept events at once."
    for name, baseline in Baseline.both(subject.spec.task).items():
        served = Served.blank(subject.size, subject.outputs, 0)
        baseline.run(subject.rows, Steps.learning(subject.targets, subject.weights), served)
        about = {"model": name, "history": history}
        contenders[name] = Contender(served.outputs[edges[0] :], not baseline.repeats, about)
    return contenders


def _span(first: int, last: int) -> str:
    return f"{first:,}" if first == last else f"{first:,} to {last:,}"
