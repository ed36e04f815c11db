"""The hosted learners that users can ask for. Their options have River's names."""

import importlib
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from learners.contract import LearnerSpec
from learners.features.spec import FeatureSpec
from learners.hosted.host import Host
from learners.labels import Task

_EVERY_TASK: tuple[Task, ...] = ("binary", "multiclass", "regression")
_CLASSIFICATION: tuple[Task, ...] = ("binary", "multiclass")
_MODELS = "learners.hosted.models"

Options = dict[str, Any]


class HostedSpec(LearnerSpec):
    max_features: int = Field(
        128,
        ge=1,
        le=4096,
        description="Features with a column of their own. Later ones share a quarter as many.",
    )

    hosted: ClassVar[bool] = True

    def prepare(self) -> None:
        importlib.import_module(_MODELS)

    def build(self, task: Task, features: FeatureSpec) -> Host:
        options = self.model_dump(exclude=set(HostedSpec.model_fields))
        model = self._model(importlib.import_module(_MODELS), task, features, options)
        return Host(model, task, self.max_features, self._doubt(), features.scale == "robust")

    def _model(self, models: Any, task: Task, features: FeatureSpec, options: Options) -> object:
        raise NotImplementedError

    def _doubt(self) -> float:
        """The probability spread evenly over the classes: River's models often answer 0 or 1."""
        return 0.002


class NaiveBayesSpec(HostedSpec):
    """Naive Bayes: Gaussian in the numbers, multinomial in the rest."""

    kind: Literal["naive_bayes"] = "naive_bayes"
    alpha: float = Field(1.0, ge=1e-9, le=1e6, description="Added to every count.")
    max_features: int = Field(1 << 15, ge=1, le=1 << 20)

    tasks: ClassVar[tuple[Task, ...]] = _CLASSIFICATION

    def _model(self, models: Any, task: Task, features: FeatureSpec, options: Options) -> object:
        return models.NaiveBayes(**options)


class _TreesSpec(HostedSpec):
    # River's own limit goes by the size of Python objects, which changes with loading.
    max_depth: int = Field(12, ge=1, le=20, description="It bounds the memory too.")
    grace_period: int = Field(50, ge=1, le=10**6, description="Events between tries at a split.")
    delta: float = Field(0.01, ge=1e-30, lt=1, description="The chance of a wrong split.")
    tau: float = Field(0.2, ge=0.01, le=1, description="Splits closer than this count as tied.")


def _leaves(features: FeatureSpec) -> str:
    """A linear model in each leaf needs bounded features, or it diverges."""
    return "adaptive" if features.scale == "robust" else "mean"


class TreeSpec(_TreesSpec):
    """A Hoeffding tree."""

    kind: Literal["tree"] = "tree"

    tasks: ClassVar[tuple[Task, ...]] = _EVERY_TASK

    def _model(self, models: Any, task: Task, features: FeatureSpec, options: Options) -> object:
        if task == "regression":
            return models.regression_tree(_leaves(features), **options)
        return models.classification_tree(self.max_features, **options)


class _EnsembleSpec(_TreesSpec):
    n_models: int = Field(10, ge=2, le=100)
    seed: int = Field(0, ge=0, lt=1 << 53)


class ForestSpec(_EnsembleSpec):
    """An adaptive random forest, which replaces trees that drift has made stale."""

    kind: Literal["forest"] = "forest"

    tasks: ClassVar[tuple[Task, ...]] = _EVERY_TASK

    def _model(self, models: Any, task: Task, features: FeatureSpec, options: Options) -> object:
        if task == "regression":
            return models.regression_forest(_leaves(features), **options)
        return models.classification_forest(**options)


class AdaBoostSpec(_EnsembleSpec):
    """Oza and Russell's online boosting of Hoeffding trees."""

    kind: Literal["adaboost"] = "adaboost"
    max_depth: int = Field(6, ge=1, le=20)

    tasks: ClassVar[tuple[Task, ...]] = _CLASSIFICATION

    def _model(self, models: Any, task: Task, features: FeatureSpec, options: Options) -> object:
        return models.boosted_trees(self.max_features, **options)


class KnnSpec(HostedSpec):
    """The nearest neighbours among the most recent events."""

    kind: Literal["knn"] = "knn"
    n_neighbors: int = Field(10, ge=1, le=1000)
    window_size: int = Field(1000, ge=1, le=20_000)
    max_features: int = Field(4096, ge=1, le=1 << 15)

    tasks: ClassVar[tuple[Task, ...]] = _EVERY_TASK

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        if self.n_neighbors > self.window_size:
            raise ValueError("n_neighbors cannot be more than window_size")
        return self

    def _model(self, models: Any, task: Task, features: FeatureSpec, options: Options) -> object:
        return models.nearest_neighbors(task == "regression", **options)

    def _doubt(self) -> float:
        return 1 / (2 * self.n_neighbors + 1)
