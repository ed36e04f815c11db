"""The `auto` and `mlp` learners as users ask for them, and how their parts are set up."""

from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from learners.auto.additive import Additive
from learners.auto.counts import Counts
from learners.auto.line import Line
from learners.auto.loss import Loss
from learners.auto.mixer import Mixer
from learners.auto.mlp import Mlp
from learners.auto.model import Auto
from learners.auto.neighbours import Neighbours
from learners.auto.network import Layer, Network
from learners.auto.opinions import NOTES
from learners.auto.recent import Recent
from learners.auto.target import Target
from learners.contract import LearnerSpec, task_fields
from learners.features.spec import FeatureSpec
from learners.labels import Task


class _Priors(NamedTuple):
    """The variance of each part's weights before anything is learned."""

    additive: float
    quick: float
    line: float


_IN_LOG_ODDS = _Priors(additive=4.0, quick=1.0, line=1.0)
_IN_DEVIATIONS = _Priors(additive=0.9, quick=0.3, line=0.3)
_START = 0.0, 0.01, 0.24, 0.03, 0.31, 0.29, 0.04, 0.08
"""Each steady opinion's share before anything is learned."""
_MIXER_PRIOR = 0.015
_CORRECTION_PRIORS = 0.1, 0.05, 0.03, 0.003
"""The staler the labels, the less is expected of them."""


class _NeuralSpec(LearnerSpec):
    loss: Literal["huber", "squared"] = Field(
        "huber",
        description="Regression only. huber aims at the typical target; squared, at the mean.",
    )

    tasks: ClassVar[tuple[Task, ...]] = ("binary", "multiclass", "regression")

    def _loss(self, task: Task) -> Loss:
        return Loss(squared=self.loss == "squared", **_flags(task))

    def _neural_parts(self, task: Task) -> dict[str, Any]:
        layers = {"embeddings": Layer(seed=1), "hidden": Layer(seed=2), "output": Layer(seed=3)}
        network = Network(loss=self._loss(task), **layers)
        return {"target": Target(**_flags(task)), "network": network, **task_fields(task)}


class MlpSpec(_NeuralSpec):
    """A neural network with two hidden layers, which also rehearses recent events."""

    kind: Literal["mlp"] = "mlp"

    def build(self, task: Task, features: FeatureSpec) -> Mlp:
        return Mlp(**self._neural_parts(task))


class AutoSpec(_NeuralSpec):
    """Linear, additive, counting, neural and nearest-neighbour experts, mixed online."""

    kind: Literal["auto"] = "auto"

    notes: ClassVar[int] = NOTES
    uses_recent_labels: ClassVar[bool] = True

    def build(self, task: Task, features: FeatureSpec) -> Auto:
        priors = _IN_DEVIATIONS if task == "regression" else _IN_LOG_ODDS
        return Auto(
            additive=Additive(prior=priors.additive, drift=1e-6, loss=self._loss(task)),
            quick=Additive(prior=priors.quick, drift=3e-3, loss=self._loss(task)),
            line=Line(prior=priors.line, drift=1e-5, loss=self._loss(task)),
            counts=Counts(**_flags(task)),
            neighbours=Neighbours(**_flags(task)),
            start=_START,
            mixer=Mixer(priors=[_MIXER_PRIOR], drift=3e-5, loss=self._loss(task)),
            recent=Recent(
                mixer=Mixer(priors=_CORRECTION_PRIORS, drift=1e-4, loss=self._loss(task))
            ),
            **self._neural_parts(task),
        )


def _flags(task: Task) -> dict[str, bool]:
    return {"regression": task == "regression", "multiclass": task == "multiclass"}
