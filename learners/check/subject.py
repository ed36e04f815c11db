"""The online model under examination, and its latest events."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from learners.compiled import Floats, Matrix
from learners.contract import LearnerSpec
from learners.features.block import Block, Rows
from learners.features.reader import Reader
from learners.features.vocabulary import Vocabulary
from learners.labels import Labels
from learners.pipeline import Pipeline, Served, Steps
from learners.spec import LearningSpec

Example = tuple[Mapping[Any, Any], Any]


@dataclass(frozen=True)
class Subject:
    """`rows`, `targets`, `weights` and `served` have an item for each event, in learned order."""

    spec: LearningSpec
    learner: LearnerSpec
    vocabulary: Vocabulary
    labels: Labels
    rows: Rows
    targets: Floats
    """Labels as `labels` encodes them."""
    weights: Floats
    served: Matrix
    """What the model output before it had the label; NaN where it gave nothing."""
    learned: int
    """How many events the model has learned in all."""
    coefficients: Matrix | None = None
    """As `Learner.coefficients` gives them now."""

    @classmethod
    def replaying(cls, spec: LearningSpec, events: Iterable[Example]) -> Self:
        """A new model that has predicted and then learned each (x, y)."""
        reader, labels = Reader(spec.features), Labels(spec.task, spec.classes)
        read = [(reader.read(x), labels.encode(y)) for x, y in events]
        block, size = Block.of([features for features, _ in read]), len(read)
        targets, weights = np.array([target for _, target in read], float), np.ones(size)
        vocabulary = Vocabulary.empty(spec.max_names)
        rows = Rows(*vocabulary.locate(*block, np.ones(size, np.uint8)))
        pipeline = Pipeline(spec, spec.learner, vocabulary)
        served = Served.blank(size, labels.outputs, pipeline.notes)
        pipeline.run(rows, Steps.learning(targets, weights), served)
        events_seen = rows, targets, weights, served.outputs, size
        table = pipeline.learner.coefficients()
        return cls(spec, spec.learner, vocabulary, labels, *events_seen, table)

    @property
    def size(self) -> int:
        return len(self.targets)

    @property
    def outputs(self) -> int:
        return max(self.labels.outputs, 1)

    @property
    def regression(self) -> bool:
        return self.spec.task == "regression"

    def features_before(self, event: int) -> int:
        starts, slots, _ = self.rows
        return int(np.count_nonzero(np.bincount(slots[starts[0] : starts[event]])))

    def events_within(self, values: int) -> int:
        """How many of the latest events have at most so many feature values together."""
        starts = self.rows.starts
        return self.size - int(np.searchsorted(starts, starts[-1] - values))

    def latest(self, events: int) -> Self:
        """Only the latest events, with a column of `served` for every class known by now."""
        first = max(self.size - events, 0)
        served = np.full((self.size - first, self.outputs), np.nan)
        served[:, : self.served.shape[1]] = self.served[first:, : self.outputs]
        return replace(
            self,
            rows=self.rows._replace(starts=self.rows.starts[first:]),
            targets=self.targets[first:],
            weights=self.weights[first:],
            served=served,
        )
