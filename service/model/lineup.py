"""Who predicts for a model: the champion, its challengers and the baselines."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from learners.comparison import PairedTest
from learners.compiled import Matrix, Saved
from learners.contract import LearnerSpec
from learners.features.vocabulary import Vocabulary
from learners.labels import Labels
from learners.metrics.baselines import Baseline
from learners.metrics.outcomes import GUESS, LABEL, LOSS, WEIGHT
from learners.metrics.scorecard import Scorecard
from learners.pipeline import LEARN, SERVE, Pipeline, Steps
from learners.registry import parse_learner
from service.errors import Conflict, NotFound
from service.model.table import Cast, Role, Table
from service.spec import MAX_CHALLENGERS, ModelSpec

_FALSE_PROMOTIONS = 0.05
"""The chance, shared among the challengers, that one no better is ever found better."""


@dataclass
class Contender:
    name: str
    serial: int
    pipeline: Pipeline


@dataclass
class Challenger(Contender):
    scorecard: Scorecard
    since: int
    """The model's events when it joined."""
    alpha: float
    test: PairedTest
    proven: bool = False

    def score(
        self, table: Table, labelled: Steps, champion: Matrix, fair: NDArray[np.bool_], now: float
    ) -> None:
        """Score it, and test it on the events that it and the champion both served."""
        _, rows, labels, weights = labelled
        ours = self.scorecard.update(table.as_served(self.serial), rows, labels, weights, now)
        both = ~np.isnan(ours[:, LOSS] + champion[:, LOSS]) & fair
        pair = champion[both], ours[both]
        if self.pipeline.probabilistic == table.champion.probabilistic:
            losses = [outcomes[:, LOSS] * outcomes[:, WEIGHT] for outcomes in pair]
        else:
            losses = [(o[:, GUESS] != o[:, LABEL]) * o[:, WEIGHT] for o in pair]
        self.proven |= self.test.update(*losses) is not None


class Lineup:
    def __init__(self, spec: ModelSpec, vocabulary: Vocabulary, labels: Labels) -> None:
        self._spec, self._vocabulary, self._labels = spec, vocabulary, labels
        self.baselines = Baseline.both(spec.task)
        self.baseline_serials = {name: serial for serial, name in enumerate(self.baselines)}
        self._serials = len(self.baselines)
        self.casts: dict[int, Cast] = {}
        self.today = -1
        """The number of the cast that serves now."""
        self.champion = self._contender("original", spec.learner)
        while self.champion.name in spec.challengers:
            self.champion.name += "_"
        self.challengers: dict[str, Challenger] = {}
        for name, learner in spec.challengers.items():
            self._challenge(self._contender(name, learner), 0)
        self._changed(retest=True)

    def run(self, table: Table, steps: Steps) -> None:
        for name, baseline in self.baselines.items():
            baseline.run(table.rows, steps, table.served[self.baseline_serials[name]])
        for contender in (self.champion, *self.challengers.values()):
            own = steps
            if contender.serial in table.absent:
                # It must have predicted a row before it can learn it.
                late = table.absent[contender.serial][steps.rows] & (steps.actions & LEARN > 0)
                own = steps._replace(actions=np.where(late, SERVE | LEARN, steps.actions))
            contender.pipeline.run(table.rows, own, table.served[contender.serial])

    def add(self, name: str, learner: LearnerSpec, events: int) -> bool:
        """Add a challenger, unless it is there already."""
        if name in self.challengers and self.challengers[name].pipeline.spec == learner:
            return False
        if name in self.challengers or name == self.champion.name:
            raise Conflict(f"{name} is the name of another learner; remove it, or choose another")
        if len(self.challengers) == MAX_CHALLENGERS:
            raise Conflict(f"a model can have {MAX_CHALLENGERS} challengers; remove one first")
        self._challenge(self._contender(name, learner), events)
        self._changed(retest=False)
        return True

    def challenger(self, name: str) -> Challenger:
        if name not in self.challengers:
            known = ", ".join(self.challengers) or "none"
            raise NotFound(f"challenger: there is none of that name; this model has {known}")
        return self.challengers[name]

    def remove(self, name: str) -> None:
        del self.challengers[self.challenger(name).name]
        self._changed(retest=False)

    def promote(self, name: str, events: int) -> None:
        promoted, former = self.challengers.pop(name), self.champion
        self.champion = Contender(name, promoted.serial, promoted.pipeline)
        self._challenge(former, events)
        self._changed(retest=True)

    def revived(self, saved: Saved) -> Pipeline:
        """A saved learner, caught up with the features and classes of today."""
        learner = parse_learner(saved["spec"])
        self._spec.check_learner("learner", learner)
        pipeline = Pipeline(self._spec, learner, self._vocabulary)
        pipeline.load(saved["state"], self._labels.outputs)
        return pipeline

    def replace_champion(self, pipeline: Pipeline) -> None:
        self.champion = Contender(self.champion.name, self._next_serial(), pipeline)
        self._changed(retest=True)

    def keep_casts(self, named: Container[int]) -> None:
        """Forget the casts of the past that no waiting prediction names."""
        self.casts = {n: cast for n, cast in self.casts.items() if n == self.today or n in named}

    def proven(self) -> str | None:
        """Of the challengers that stand proven better, the one that is so by most."""
        reports = {c.name: c.test.report() for c in self.challengers.values() if c.proven}
        gains = {n: r.recent_difference or 0 for n, r in reports.items() if r.verdict == "better"}
        return min(gains, key=gains.__getitem__, default=None)

    def _contender(self, name: str, learner: LearnerSpec) -> Contender:
        return Contender(name, self._next_serial(), Pipeline(self._spec, learner, self._vocabulary))

    def _next_serial(self) -> int:
        self._serials += 1
        return self._serials - 1

    def _challenge(self, contender: Contender, events: int, alpha: float = 0.0) -> Challenger:
        name, pipeline = contender.name, contender.pipeline
        pipeline.reserve(self._labels.outputs)
        card = Scorecard(
            self._labels, probabilistic=pipeline.probabilistic, window=self._spec.window
        )
        alpha = alpha or _FALSE_PROMOTIONS / (len(self.challengers) + 1)
        challenger = Challenger(
            name, contender.serial, pipeline, card, events, alpha, PairedTest(alpha)
        )
        self.challengers[name] = challenger
        return challenger

    def _changed(self, retest: bool) -> None:
        for challenger in self.challengers.values() if retest else ():
            challenger.alpha = _FALSE_PROMOTIONS / len(self.challengers)
            challenger.test, challenger.proven = PairedTest(challenger.alpha), False
        self.today += 1
        self.casts[self.today] = self._cast()

    def _cast(self) -> Cast:
        learners = [
            Role(c.serial, c.pipeline.notes, c.pipeline.probabilistic)
            for c in (self.champion, *self.challengers.values())
        ]
        return (*learners, *(Role(serial, 0, True) for serial in self.baseline_serials.values()))

    def save(self) -> Saved:
        return {
            "serials": self._serials,
            "casts": [[number, list(map(list, cast))] for number, cast in self.casts.items()],
            "baselines": {name: baseline.save() for name, baseline in self.baselines.items()},
            "champion": _saved(self.champion),
            "challengers": [
                _saved(c)
                | {"scorecard": c.scorecard.save(), "since": c.since, "alpha": c.alpha}
                | {"test": c.test.save(), "proven": c.proven}
                for c in self.challengers.values()
            ],
        }

    def load(self, saved: Saved) -> None:
        def contender(saved: Saved) -> Contender:
            pipeline = self.revived(saved["learner"])
            return Contender(str(saved["name"]), int(saved["serial"]), pipeline)

        for name, baseline in self.baselines.items():
            if not 0 <= baseline.load(saved["baselines"][name]).outputs <= self._labels.outputs:
                raise ValueError("a baseline has classes that the model lacks")
        self.champion, self.challengers = contender(saved["champion"]), {}
        for entry in saved["challengers"]:
            challenger = self._challenge(contender(entry), int(entry["since"]), entry["alpha"])
            challenger.scorecard.load(entry["scorecard"])
            challenger.test.load(entry["test"])
            challenger.proven = bool(entry["proven"])
        self._serials = int(saved["serials"])
        self.casts = {n: tuple(Role(*role) for role in cast) for n, cast in saved["casts"]}
        self.today = max(self.casts)
        if self.casts[self.today] != self._cast():
            raise ValueError("the learners are not the ones that were serving")


def saved_learner(pipeline: Pipeline) -> Saved:
    return {"spec": pipeline.spec.model_dump(), "state": pipeline.save()}


def _saved(contender: Contender) -> Saved:
    learner = saved_learner(contender.pipeline)
    return {"name": contender.name, "serial": contender.serial, "learner": learner}
