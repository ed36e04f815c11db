"""River's models, each given an event's numbers and indicators in the form that suits it."""

import math
from collections.abc import Iterable
from typing import Any

from river import base, ensemble, forest, naive_bayes, neighbors, tree

from learners.features.columns import Columns
from learners.hosted.host import Values

# The bound on information gain widens with the classes, so that trees with many seldom split.
_CRITERION = "gini"


class Sparse:
    """For a model that takes an absent feature as zero."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def features(self, numbers: Values, indicators: Values) -> Values:
        return numbers | indicators

    def learn(self, numbers: Values, indicators: Values, y: float) -> None:
        self.model.learn_one(self.features(numbers, indicators), y)

    def predict(self, numbers: Values, indicators: Values) -> Any:
        x = self.features(numbers, indicators)
        if isinstance(self.model, base.Classifier):
            return self.model.predict_proba_one(x)  # type: ignore[arg-type]
        return self.model.predict_one(x)


class Dense(Sparse):
    """To a tree an absent feature is unknown, so it is told of each one that is zero."""

    def __init__(self, model: Any, columns: Iterable[int] = ()) -> None:
        super().__init__(model)
        self.zeros = dict.fromkeys(columns, 0.0)

    def features(self, numbers: Values, indicators: Values) -> Values:
        return self.zeros | numbers | indicators

    def learn(self, numbers: Values, indicators: Values, y: float) -> None:
        self.zeros |= dict.fromkeys(numbers | indicators, 0.0)
        super().learn(numbers, indicators, y)


class Forest(Dense):
    """River would fix the features tried at a leaf by the size of the first event."""

    def learn(self, numbers: Values, indicators: Values, y: float) -> None:
        tried = math.ceil(math.sqrt(len(self.features(numbers, indicators))))
        self.model.max_features = max(self.model.max_features, tried)
        super().learn(numbers, indicators, y)


class _Gaussians(naive_bayes.GaussianNB):
    @staticmethod
    def _make_gaussian() -> Any:
        """Without its random generator: large, unused, and seeded from the system."""
        gaussian = naive_bayes.GaussianNB._make_gaussian()
        del gaussian._rng
        return gaussian


class NaiveBayes:
    """Gaussian in the numbers, and multinomial in the categories, words and booleans."""

    def __init__(self, alpha: float) -> None:
        self.numbers: Any = _Gaussians()
        self.tokens: Any = naive_bayes.MultinomialNB(alpha)

    def learn(self, numbers: Values, indicators: Values, y: float) -> None:
        self.numbers.learn_one(numbers, y)
        self.tokens.learn_one(_tokens(indicators), y)

    def predict(self, numbers: Values, indicators: Values) -> Values:
        known = {t: 1 for t in _tokens(indicators) if t in self.tokens.feature_counts}
        by_tokens = self.tokens.joint_log_likelihood(known)
        scores = {
            y: score + by_tokens[y] - math.log(self.tokens.p_class(y))
            for y, score in self.numbers.joint_log_likelihood(numbers).items()
        }
        top = max(scores.values())
        return {y: math.exp(score - top) for y, score in scores.items()}


def _tokens(indicators: Values) -> dict[int, int]:
    """A false boolean is evidence too."""
    return {column if value else -column: 1 for column, value in indicators.items()}


def classification_tree(max_features: int, **options: Any) -> Dense:
    """Its leaves count classes: River's naive Bayes leaves are far too sure, unless averaged."""
    model = tree.HoeffdingTreeClassifier(
        split_criterion=_CRITERION, leaf_prediction="mc", **options
    )
    return Dense(model, _every_column(max_features))


def boosted_trees(max_features: int, n_models: int, seed: int, **options: Any) -> Dense:
    member = tree.HoeffdingTreeClassifier(split_criterion=_CRITERION, **options)
    return Dense(ensemble.AdaBoostClassifier(member, n_models, seed), _every_column(max_features))


def _every_column(max_features: int) -> range:
    """A leaf overrates a feature that it met late, so it meets them all at once."""
    return range(1, Columns(limit=max_features).shared() + max_features + 1)


def regression_tree(leaves: str, **options: Any) -> Dense:
    return Dense(tree.HoeffdingTreeRegressor(leaf_prediction=leaves, **options))


def classification_forest(**options: Any) -> Forest:
    return Forest(forest.ARFClassifier(max_features=1, split_criterion=_CRITERION, **options))


def regression_forest(leaves: str, **options: Any) -> Forest:
    options |= {"leaf_prediction": leaves, "aggregation_method": "mean"}
    return Forest(forest.ARFRegressor(max_features=1, **options))


def nearest_neighbors(regression: bool, n_neighbors: int, window_size: int) -> Sparse:
    kind = neighbors.KNNRegressor if regression else neighbors.KNNClassifier
    return Sparse(kind(n_neighbors, engine=neighbors.LazySearch(window_size)))
