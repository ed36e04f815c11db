"""An online learner's penalty, restated for a fit on all events at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from learners.check.options import CheckOptions
from learners.check.subject import Subject
from learners.compiled import Floats
from learners.contract import LearnerSpec
from learners.linear.specs import GradientSpec
from learners.quadratic.specs import LdaSpec, LeastSquaresSpec


@dataclass(frozen=True)
class Penalty:
    """l1 |w| + l2 w ** 2 / 2, added to the sum of the losses.

    Gradient learners add it for every event that has the feature. The others add it once.
    """

    l1: float
    l2: float
    per_event: bool

    @classmethod
    def of(cls, subject: Subject, options: CheckOptions) -> Self | None:
        """None if the learner has no penalty and the caller names none."""
        own = _own(subject)
        if own is None and options.l1 is None and options.l2 is None:
            return None
        l1, l2 = own or (0.0, 0.0)
        return cls(
            l1 if options.l1 is None else options.l1,
            l2 if options.l2 is None else options.l2,
            cls.is_per_event(subject.learner),
        )

    @staticmethod
    def is_per_event(learner: LearnerSpec) -> bool:
        return isinstance(learner, GradientSpec) and learner.optimizer != "ftrl"

    def totals(self, events: int) -> tuple[float, float]:
        times = events if self.per_event else 1
        return self.l1 * times, self.l2 * times

    def stretch(self, shares: Floats) -> Floats:
        """Factors for the columns, such that one penalty for all acts on each by its share.

        That is exact for l1 or l2 alone. With both, it is exact for l2.
        """
        if not self.per_event or not (self.l1 or self.l2):
            return np.ones(len(shares))
        return shares ** (-0.5 if self.l2 else -1.0)


def _own(subject: Subject) -> tuple[float, float] | None:
    learner = subject.learner
    if isinstance(learner, LdaSpec):
        return 0.0, learner.penalty(subject.spec.features)
    if isinstance(learner, LeastSquaresSpec):
        return 0.0, learner.l2
    if isinstance(learner, GradientSpec) and (learner.l1 or learner.l2):
        return learner.l1, learner.l2
    return None


NO_PENALTY = Penalty(0.0, 0.0, per_event=False)
USUAL_PENALTY = Penalty(0.0, 1.0, per_event=False)
"""scikit-learn's default. One pass of small steps holds an online learner's weights back even with
no penalty, whereas an unpenalised batch fit gives a rare feature an unbounded weight."""
