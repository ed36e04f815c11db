"""Every learner that a spec can name. A new one needs a line here and nothing else."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Union

from pydantic import BeforeValidator, Field, TypeAdapter

from learners.auto.specs import AutoSpec, MlpSpec
from learners.contract import LearnerSpec
from learners.hosted.specs import AdaBoostSpec, ForestSpec, KnnSpec, NaiveBayesSpec, TreeSpec
from learners.labels import Task
from learners.linear.specs import LinearSpec, LogisticSpec, PerceptronSpec, SvmSpec
from learners.quadratic.specs import LdaSpec, LeastSquaresSpec

SPECS: tuple[type[LearnerSpec], ...] = (
    AutoSpec,
    MlpSpec,
    LogisticSpec,
    LinearSpec,
    PerceptronSpec,
    SvmSpec,
    LeastSquaresSpec,
    LdaSpec,
    NaiveBayesSpec,
    TreeSpec,
    ForestSpec,
    AdaBoostSpec,
    KnnSpec,
)

KINDS = {spec.model_fields["kind"].default: spec for spec in SPECS}


DEFAULT_KIND = "auto"


def linear_kind(task: Task) -> str:
    return "linear" if task == "regression" else "logistic"


def _spelled_out(learner: Any) -> Any:
    return {"kind": learner} if isinstance(learner, str) else learner


if TYPE_CHECKING:
    AnyLearner = LearnerSpec
else:
    AnyLearner = Annotated[
        Annotated[Union[SPECS], Field(discriminator="kind")],  # noqa: UP007
        BeforeValidator(_spelled_out),
    ]
    """A learner's spec, or just its kind."""

parse_learner: Callable[[Any], LearnerSpec] = TypeAdapter(AnyLearner).validate_python
