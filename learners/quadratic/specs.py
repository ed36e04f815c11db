"""The quadratic learners that users can ask for, and their options."""

from typing import ClassVar, Literal

from pydantic import Field

from learners.contract import LearnerSpec, task_fields
from learners.features.columns import Columns
from learners.features.spec import FeatureSpec
from learners.labels import Task
from learners.quadratic.lda import Lda
from learners.quadratic.least_squares import LeastSquares

# Collinear features, such as the levels of a category, need some penalty to have a solution.
_LEAST_PENALTY = 1e-9
_ROBUST_LDA_PENALTY = 30.0


class QuadraticSpec(LearnerSpec):
    max_features: int = Field(
        256,
        ge=1,
        le=1024,
        description="Features with a weight of their own. Later ones share a quarter as many.",
    )


class LeastSquaresSpec(QuadraticSpec):
    """Minimises the sum of squared errors plus l2 times that of the weights, as ridge does."""

    kind: Literal["least_squares"] = "least_squares"
    l2: float = Field(1.0, ge=0, le=1e12)
    forgetting: float = Field(
        1.0, ge=0.9, le=1, description="Each event multiplies the past's weight by this."
    )

    tasks: ClassVar[tuple[Task, ...]] = ("regression",)
    has_interval: ClassVar[bool] = True

    def build(self, task: Task, features: FeatureSpec) -> LeastSquares:
        return LeastSquares(
            l2=max(self.l2, _LEAST_PENALTY),
            forgetting=self.forgetting,
            robust=features.scale == "robust",
            columns=Columns(limit=self.max_features),
            **task_fields(task),
        )


class LdaSpec(QuadraticSpec):
    """Linear discriminant analysis."""

    kind: Literal["lda"] = "lda"
    l2: float | None = Field(
        None,
        ge=0,
        le=1e12,
        description="Imagined events with uncorrelated features of variance 1. "
        "By default 30 on the robust scale, and none on the textbook's scales.",
    )

    tasks: ClassVar[tuple[Task, ...]] = ("binary", "multiclass")

    def penalty(self, features: FeatureSpec) -> float:
        default = _ROBUST_LDA_PENALTY if features.scale == "robust" else 0.0
        return max(default if self.l2 is None else self.l2, _LEAST_PENALTY)

    def build(self, task: Task, features: FeatureSpec) -> Lda:
        columns = Columns(limit=self.max_features)
        return Lda(l2=self.penalty(features), columns=columns, **task_fields(task))
