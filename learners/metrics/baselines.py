"""Predictors that see no features. A model that does not beat them has learned nothing."""

from typing import Self

from learners.compiled import Bytes, Floats, Ints, Matrix, Saved, Setting, State, grown, kernel
from learners.features.block import Rows
from learners.labels import Task
from learners.pipeline import LEARN, SERVE, Served, Steps


class Baseline(State):
    """The mean label, or each class's share of the labels; with `repeats`, the last label.

    It takes the same steps as a pipeline, so it knows only the labels that had come in time.
    """

    multiclass: Setting[bool]
    repeats: Setting[bool]
    prior: Setting[float]
    """Half an event for each class keeps a share from ever being 0 or 1."""
    outputs: int
    weight: float
    sums: Floats

    @classmethod
    def both(cls, task: Task) -> dict[str, Self]:
        multiclass, regression = task == "multiclass", task == "regression"
        fields = {"multiclass": multiclass, "outputs": not multiclass, "sums": [0.0]}
        return {
            "mean" if regression else "majority": cls(prior=0 if regression else 0.5, **fields),
            "last_label": cls(repeats=True, **fields),
        }

    def run(self, rows: Rows, steps: Steps, served: Served) -> None:
        self.walk(*steps, served.outputs)

    @kernel
    def walk(
        self, actions: Bytes, rows: Ints, labels: Floats, weights: Floats, outputs: Matrix
    ) -> None:
        for step in range(len(actions)):
            if actions[step] & SERVE:
                total = self.weight + self.prior * (self.outputs if self.multiclass else 2)
                for k in range(min(self.outputs, len(self.sums), outputs.shape[1])):
                    outputs[rows[step], k] = (self.sums[k] + self.prior) / total if total else 0.0
            if actions[step] & LEARN and weights[step] > 0:
                label, weight = labels[step], weights[step]
                if self.repeats:
                    self.weight, weight = 0.0, 1.0
                    for k in range(len(self.sums)):
                        self.sums[k] = 0.0
                self.weight += weight
                if self.multiclass:
                    self.outputs = max(self.outputs, int(label) + 1)
                    self.sums = grown(self.sums, self.outputs)
                    self.sums[int(label)] += weight
                else:
                    self.sums[0] += weight * label

    def load(self, saved: Saved) -> Self:
        State.__init__(self, **self.fields() | {"sums": [0.0] * max(len(saved["sums"]), 1)})
        return super().load(saved)
