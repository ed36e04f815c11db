"""What to learn and how: the task, the learner and its features."""

from typing import Any, Self

from pydantic import Field, model_validator

from learners.contract import LearnerSpec
from learners.features.spec import FeatureSpec, Spec
from learners.labels import MAX_CLASSES, Label, Labels, Task
from learners.registry import DEFAULT_KIND, KINDS, AnyLearner, linear_kind


class LearningSpec(Spec):
    task: Task
    classes: list[Label] | None = Field(
        None,
        min_length=2,
        max_length=MAX_CLASSES,
        description="Binary: negative, then positive. Multiclass: a closed list; else it grows.",
    )
    learner: AnyLearner = KINDS[DEFAULT_KIND]()
    features: FeatureSpec = FeatureSpec()

    @model_validator(mode="before")
    @classmethod
    def _default_kind(cls, given: Any) -> Any:
        """Options without a kind are those of the task's linear learner."""
        if isinstance(given, dict) and isinstance(given.get("learner"), dict) and "task" in given:
            kind = linear_kind(given["task"]) if given["learner"] else DEFAULT_KIND
            return {**given, "learner": {"kind": kind, **given["learner"]}}
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        self.check_learner("learner", self.learner)
        if self.classes is not None:
            if self.task == "regression":
                raise ValueError("classes: regression has none; leave them out")
            if self.task == "binary" and len(self.classes) != 2:
                raise ValueError("classes: a binary task has two, the negative and the positive")
            if len(set(Labels(self.task, self.classes).names) - {""}) != len(self.classes):
                raise ValueError("classes: each must be named once, and none can be empty")
        return self

    def check_learner(self, field: str, learner: LearnerSpec) -> None:
        if self.task not in learner.tasks:
            fitting = ", ".join(kind for kind, spec in KINDS.items() if self.task in spec.tasks)
            raise ValueError(f"{field}: {learner.kind} cannot do {self.task}; use one of {fitting}")

    @property
    def max_names(self) -> int:
        """Each feature has a weight for each class, so multiclass names fewer of them."""
        return self.features.max_names or (1 << 15 if self.task == "multiclass" else 1 << 18)
