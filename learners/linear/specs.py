"""The linear learners that users can ask for, and their options."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from learners.contract import LearnerSpec, task_fields
from learners.features.moments import TARGET_FENCE
from learners.features.spec import FeatureSpec
from learners.labels import Task
from learners.linear.fourier import Fourier
from learners.linear.losses import Loss
from learners.linear.model import Linear
from learners.linear.weights import Optimizer, Weights

OptimizerName = Literal["adaptive", "sgd", "adagrad", "ftrl"]

_DEFAULT_RATES = {"adaptive": 0.2, "sgd": 0.01, "adagrad": 0.1, "ftrl": 0.1}
_LARGEST_GRADIENT = 1e12
# Fourier features are small: together they have length 1.
_KERNEL_GAIN = 10


def _default_rate(fields: dict[str, Any]) -> float:
    return _DEFAULT_RATES[fields["optimizer"]] * (_KERNEL_GAIN if fields["kernel"] == "rbf" else 1)


def _default_intercept_rate(fields: dict[str, Any]) -> float:
    rate: float = fields["rate"]
    return rate / (_KERNEL_GAIN if fields["kernel"] == "rbf" else 1)


class GradientSpec(LearnerSpec):
    kernel: Literal["linear", "rbf"] = "linear"
    gamma: float | None = Field(
        None,
        ge=1e-12,
        le=1e12,
        description="The rbf kernel is exp(-gamma * distance ** 2). "
        "By default, one over the number of features in an event.",
    )
    components: int = Field(
        512, ge=2, le=1 << 14, multiple_of=2, description="Random features of the rbf kernel."
    )
    optimizer: OptimizerName = "adaptive"
    rate: float = Field(default_factory=_default_rate, ge=1e-12, le=1e6)
    intercept_rate: float = Field(default_factory=_default_intercept_rate, ge=0, le=1e6)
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
        if self.kernel != "rbf" and self.gamma:
            raise ValueError('gamma needs "kernel": "rbf"')
        return self

    def _build(self, task: Task, loss: Loss, **fields: Any) -> Linear:
        others = {"kind", "optimizer", "kernel", "gamma", "components"}
        options = self.model_dump(include=set(GradientSpec.model_fields) - others)
        frequencies = self.components // 2 if self.kernel == "rbf" else 0
        fourier = Fourier(frequencies=frequencies, gamma=self.gamma)
        weights = Weights(optimizer=Optimizer[self.optimizer.upper()], **options)
        return Linear(loss=loss, fourier=fourier, weights=weights, **fields, **task_fields(task))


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
