"""The linear learners that users can ask for, and their options."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from learners.contract import LearnerSpec, task_fields
from learners.features.moments import TARGET_FENCE
from learners.features.spec import FeatureSpec
from learners.labels import Task
from learners.linear.losses import Loss
from learners.linear.model import Linear
from learners.linear.weights import Optimizer, Weights

OptimizerName = Literal["adaptive", "sgd", "adagrad", "ftrl"]

_DEFAULT_RATES = {"adaptive": 0.2, "sgd": 0.01, "adagrad": 0.1, "ftrl": 0.1}
_LARGEST_GRADIENT = 1e12


class GradientSpec(LearnerSpec):
    optimizer: OptimizerName = "adaptive"
    rate: float = Field(
        default_factory=lambda fields: _DEFAULT_RATES[fields["optimizer"]], ge=1e-12, le=1e6
    )
    intercept_rate: float = Field(default_factory=lambda fields: fields["rate"], ge=0, le=1e6)
    decay: float = Field(0, ge=0, le=1, description="With sgd, step t has rate / t ** decay.")
    batch_size: int = Field(1, ge=1, le=10**6, description="With sgd, events in each step.")
    l1: float = Field(0, ge=0, le=1e6)
    l2: float = Field(0, ge=0, le=1e6)
    average: bool = Field(False, description="Predict with the mean of the weights so far.")

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.optimizer != "sgd" and (self.decay or self.batch_size > 1):
            raise ValueError('decay and batch_size need "optimizer": "sgd"')
        if self.optimizer == "ftrl" and not self.intercept_rate:
            raise ValueError("ftrl needs an intercept_rate above 0")
        return self

    def _build(self, task: Task, loss: Loss, **fields: Any) -> Linear:
        options = self.model_dump(include=set(GradientSpec.model_fields) - {"kind", "optimizer"})
        weights = Weights(optimizer=Optimizer[self.optimizer.upper()], **options)
        return Linear(loss=loss, weights=weights, **fields, **task_fields(task))


class PerceptronSpec(GradientSpec):
    """Rosenblatt's rule: on a mistake or a tie, add rate * y * x."""

    kind: Literal["perceptron"] = "perceptron"
    optimizer: OptimizerName = "sgd"
    rate: float = Field(1.0, ge=1e-12, le=1e6)

    tasks: ClassVar[tuple[Task, ...]] = ("binary", "multiclass")
    probabilistic: ClassVar[bool] = False

    def build(self, task: Task, features: FeatureSpec) -> Linear:
        return self._build(task, Loss.MARGIN, threshold=0)


class SvmSpec(GradientSpec):
    """A linear support vector machine: the hinge loss."""

    kind: Literal["svm"] = "svm"

    tasks: ClassVar[tuple[Task, ...]] = ("binary", "multiclass")
    probabilistic: ClassVar[bool] = False

    def build(self, task: Task, features: FeatureSpec) -> Linear:
        return self._build(task, Loss.MARGIN, threshold=1)


class LogisticSpec(GradientSpec):
    """Logistic regression; softmax in multiclass."""

    kind: Literal["logistic"] = "logistic"

    tasks: ClassVar[tuple[Task, ...]] = ("binary", "multiclass")

    def build(self, task: Task, features: FeatureSpec) -> Linear:
        return self._build(task, Loss.LOG, uses_base_rate=self.optimizer == "adaptive")


class LinearSpec(GradientSpec):
    """Linear regression. The squared loss is (prediction - y) ** 2 / 2."""

    kind: Literal["linear"] = "linear"
    loss: Literal["squared", "absolute", "huber"] = "squared"
    delta: float = Field(1.0, gt=0, le=1e12, description="Where the Huber loss turns linear.")

    tasks: ClassVar[tuple[Task, ...]] = ("regression",)

    def standardises_target(self, features: FeatureSpec) -> bool:
        """The textbook's rules on the textbook's scales see the target as it is."""
        return self.optimizer == "adaptive" or features.scale == "robust"

    def build(self, task: Task, features: FeatureSpec) -> Linear:
        standardises = self.standardises_target(features)
        cap = TARGET_FENCE if standardises else _LARGEST_GRADIENT
        return self._build(
            task,
            Loss.ABSOLUTE if self.loss == "absolute" else Loss.HUBER,
            threshold=self.delta if self.loss == "huber" else cap,
            standardises_target=standardises,
        )
