"""A served model's spec: what to learn, and every limit that steers its state."""

from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator

from learners.features.spec import Spec
from learners.labels import Label, Labels
from learners.registry import AnyLearner
from learners.spec import LearningSpec

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$"
MAX_CHALLENGERS = 8


class LabelSpec(Spec):
    wait_seconds: float = Field(
        7 * 86400, gt=0, le=1e9, description="How long a prediction waits for its label."
    )
    default: Label | None = Field(None, description="The label of a prediction that gets none.")
    max_waiting: int = Field(
        10**6, ge=1, le=10**8, description="Predictions that can wait; also early labels."
    )
    max_waiting_bytes: int = Field(1 << 30, ge=1, le=1 << 40)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.default is not None and "wait_seconds" not in self.model_fields_set:
            raise ValueError(
                "with a default, every label is held until its wait closes: state wait_seconds"
            )
        return self


class VersionSpec(Spec):
    every_seconds: float | None = Field(3600, gt=0, description="How often to save a version.")
    keep: int = Field(10, ge=1, le=1000, description="Of each kind: by hand, and automatic.")


class CheckSpec(Spec):
    events: int = Field(100_000, ge=0, le=10**6, description="Labelled events kept for checks.")
    every: int | None = Field(None, ge=100, le=10**15, description="Check after so many events.")


class ModelSpec(LearningSpec):
    labels: LabelSpec = LabelSpec()
    challengers: dict[Annotated[str, Field(pattern=NAME_PATTERN)], AnyLearner] = Field(
        {}, max_length=MAX_CHALLENGERS
    )
    auto_promote: bool = Field(False, description="Promote a challenger once it is proven better.")
    versions: VersionSpec = VersionSpec()
    check: CheckSpec = CheckSpec()
    window: int = Field(1000, ge=1, le=100_000, description="Events in the recent metrics.")
    max_ids: int = Field(10**6, ge=1, le=10**8, description="Ids remembered, to catch repeats.")

    @model_validator(mode="after")
    def _check_serving(self) -> Self:
        try:
            self.model_dump_json()
        except ValueError:
            raise ValueError("the spec has text that is not valid Unicode") from None
        for name, learner in self.challengers.items():
            self.check_learner(f"challengers.{name}", learner)
        if self.labels.default is not None:
            try:
                Labels(self.task, self.classes).encode(self.labels.default)
            except ValueError as error:
                raise ValueError(f"labels.default{str(error).removeprefix('y')}") from None
        return self

    def conflict_with(self, given: dict[str, Any]) -> str | None:
        """The first field that saying `given` on top of this spec would change."""
        return next((name for name in given if not self._agrees({name: given[name]})), None)

    def _agrees(self, given: dict[str, Any]) -> bool:
        try:
            return ModelSpec.model_validate(_overlaid(self.model_dump(), given)) == self
        except ValidationError:
            return False


def _overlaid(resolved: Any, given: Any) -> Any:
    if isinstance(resolved, dict) and "kind" in resolved and isinstance(given, str):
        given = {"kind": given}
    if not (isinstance(resolved, dict) and isinstance(given, dict)):
        return given
    return resolved | {name: _overlaid(resolved.get(name), value) for name, value in given.items()}
