"""The counterparts that are not linear: trees, neighbours and a neural network."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble, neighbors, neural_network, tree

from learners.check import losses
from learners.check.counterpart import Counterpart, Problem
from learners.check.head_start import Blend, HeadStart
from learners.check.subject import Subject

_MAX_BOOSTED_CLASSES = 50
"""Boosting grows a tree for each class in each round."""
_COLUMNS = 200
_MAX_LEAF_VALUES = 200_000


def boosted_trees(subject: Subject, linear: Counterpart) -> Counterpart | None:
    """Starting from that linear model. None if there are too many classes."""
    if subject.outputs > _MAX_BOOSTED_CLASSES:
        return None
    rounds = int(np.clip(300 // subject.outputs, 10, 80))
    kinds = ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor

    def build(problem: Problem) -> Any:
        trees = kinds[subject.regression](
            max_iter=rounds,
            max_leaf_nodes=problem.restraint or 31,
            learning_rate=0.15 if rounds > 50 else 0.3,
            n_iter_no_change=5,
            l2_regularization=1.0,
            min_samples_leaf=_leaf_size(problem, 20),
            early_stopping=_can_hold_out(subject, problem),
            random_state=problem.seed,
        )
        blends = trees.early_stopping and not subject.regression
        return Blend(trees, subject.outputs) if blends else trees

    return Counterpart(
        "boosted trees",
        build,
        losses.usual(subject),
        scaled=False,
        head_start=partial(HeadStart, linear),
        standardises_target=True,
        dense_columns=_COLUMNS,
        max_events=_events_for(subject, 4_000_000),
        knob=("max_leaf_nodes", (127, 31, 15, 7, 3, 2)),
    )


def decision_tree(subject: Subject, learner: Any) -> Counterpart:
    kind = tree.DecisionTreeRegressor if subject.regression else tree.DecisionTreeClassifier

    def build(problem: Problem) -> Any:
        return kind(
            **_tree_options(
                subject, problem, learner.max_depth, problem.restraint or _leaf_size(problem, 20)
            )
        )

    return _voting("decision tree", build, subject, 1_000_000)


def forest(subject: Subject, learner: Any) -> Counterpart:
    kind = ensemble.RandomForestRegressor if subject.regression else ensemble.RandomForestClassifier

    def build(problem: Problem) -> Any:
        options = _tree_options(subject, problem, learner.max_depth, problem.restraint or 3)
        return kind(
            learner.n_models, max_features=0.33 if subject.regression else "sqrt", **options
        )

    cells = 10_000_000 // learner.n_models
    return _voting("random forest", build, subject, cells)


def adaboost(subject: Subject, learner: Any) -> Counterpart:
    """Its probabilities all lie near one over the classes, so it is judged by its errors."""

    def build(problem: Problem) -> Any:
        depth = problem.restraint or min(learner.max_depth, 2 + subject.outputs.bit_length())
        member = tree.DecisionTreeClassifier(**_tree_options(subject, problem, depth, 1))
        return ensemble.AdaBoostClassifier(
            member, n_estimators=learner.n_models, random_state=problem.seed
        )

    return Counterpart(
        "AdaBoost",
        build,
        losses.ERROR,
        dense_columns=_COLUMNS,
        max_events=_events_for(subject, 4_000_000 // learner.n_models),
        knob=("max_depth", (12, 8, 5, 3, 2, 1)),
    )


def nearest_neighbours(subject: Subject, learner: Any) -> Counterpart:
    kind = neighbors.KNeighborsRegressor if subject.regression else neighbors.KNeighborsClassifier

    def build(problem: Problem) -> Any:
        count = min(problem.restraint or learner.n_neighbors, len(problem.y))
        return kind(count, algorithm="brute")

    loss = losses.for_votes(subject)
    knob = "n_neighbors", (1, 3, 10, 30, 100)
    return Counterpart("nearest neighbours", build, loss, max_events=20_000, knob=knob)


def network(subject: Subject, learner: Any) -> Counterpart:
    kind = neural_network.MLPRegressor if subject.regression else neural_network.MLPClassifier

    def build(problem: Problem) -> Any:
        return kind(
            hidden_layer_sizes=64,
            alpha=problem.restraint or 1e-4,
            learning_rate_init=0.01,
            max_iter=int(np.clip(400_000 // len(problem.y), 10, 100)),
            early_stopping=_can_hold_out(subject, problem),
            random_state=problem.seed,
        )

    return Counterpart(
        "neural network",
        build,
        losses.usual(subject),
        standardises_target=True,
        dense_columns=1000,
        max_events=_events_for(subject, 1_000_000),
        knob=("alpha", (1e-4, 1e-2, 0.1, 1.0, 10.0, 100.0)),
    )


def _voting(
    name: str, build: Callable[[Problem], Any], subject: Subject, cells: int
) -> Counterpart:
    return Counterpart(
        name,
        build,
        losses.for_votes(subject),
        standardises_target=True,
        dense_columns=_COLUMNS,
        max_events=_events_for(subject, cells),
        knob=("min_samples_leaf", (1, 3, 10, 30, 100, 300)),
    )


def _tree_options(subject: Subject, problem: Problem, depth: int, leaf_size: int) -> dict[str, int]:
    return {
        "max_depth": depth,
        "min_samples_leaf": leaf_size,
        "max_leaf_nodes": _MAX_LEAF_VALUES // subject.outputs,
        "random_state": problem.seed,
    }


def _leaf_size(problem: Problem, usual: int) -> int:
    return int(np.clip(len(problem.y) // 20, 1, usual))


def _events_for(subject: Subject, cells: int) -> int:
    """How many events make a dense table of so many cells; fewer with more classes."""
    columns = np.clip(subject.vocabulary.size, 20, _COLUMNS)
    return max(int(cells / (columns * subject.outputs**0.5)), 2000)


def _can_hold_out(subject: Subject, problem: Problem) -> bool:
    """Stopping early holds out a tenth of the events, which must have every class."""
    rarest = np.unique(problem.y, return_counts=True)[1].min()
    return bool(len(problem.y) >= 200 and (subject.regression or rarest >= 10))
