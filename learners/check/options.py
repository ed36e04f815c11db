"""What a caller can ask of a check."""

from typing import Literal

from pydantic import Field

from learners.features.spec import Spec

Study = Literal[
    "holdout",
    "kfold",
    "leave_one_out",
    "bootstrap",
    "learning_curve",
    "regularisation_curve",
    "bias_variance",
    "bounds",
]


class CheckOptions(Spec):
    l1: float | None = Field(None, ge=0, le=1e6, description="In place of the learner's own.")
    l2: float | None = Field(None, ge=0, le=1e6, description="In place of the learner's own.")
    events: int | None = Field(None, ge=1, description="Use at most so many of the latest events.")
    cuts: int = Field(5, ge=1, le=20, description="How often the batch model is trained anew.")
    confidence: float = Field(0.95, ge=0.5, le=0.999, description="Of every interval and bound.")
    tolerance: float = Field(
        0.05,
        ge=0,
        le=1,
        description="A gap below this share of the gain over the baseline does not matter.",
    )
    include: list[Study] = Field([], max_length=20, description="Further studies to report.")
    folds: int = Field(10, ge=2, le=20, description="For the kfold estimate.")
    seed: int = Field(0, ge=0, lt=1 << 32)
