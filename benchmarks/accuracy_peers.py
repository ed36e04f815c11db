"""The peers of the accuracy benchmark: River, Vowpal Wabbit and refitted boosted trees."""

import re
from functools import partial
from typing import Any

import numpy as np
import vowpalwabbit
from river import forest, linear_model, optim, preprocessing
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.feature_extraction import DictVectorizer

from benchmarks.streams import Stream

_find_words = re.compile(r"\w+").findall
_FEWEST_SIGHTINGS = 5
_TREES = {"early_stopping": True, "random_state": 0}


def split(x: dict) -> tuple[dict, dict, dict]:
    """Numbers, categories, and the words of free text as indicators."""
    numbers, categories, words = {}, {}, {}
    for name, value in x.items():
        if not isinstance(value, str):
            numbers[name] = value
        elif " " in value:
            words |= {f"{name}~{word}": 1 for word in _find_words(value.lower())}
        else:
            categories[name] = value
    return numbers, categories, words


def with_indicators(x: dict) -> tuple[dict, dict]:
    numbers, categories, words = split(x)
    return numbers, words | {f"{name}={value}": 1 for name, value in categories.items()}


class RiverLinear:
    """Standardised numbers and plain indicators, with River's default optimiser or AdaGrad."""

    def __init__(self, stream: Stream, adagrad: bool = False) -> None:
        kind = {
            "binary": linear_model.LogisticRegression,
            "multiclass": linear_model.SoftmaxRegression,
            "regression": linear_model.LinearRegression,
        }[stream.task]
        self.model = kind(optimizer=optim.AdaGrad() if adagrad else None)
        self.answer = _answerer(self.model, stream)
        self.scaler = preprocessing.StandardScaler()

    def predict(self, x: dict) -> Any:
        numbers, indicators = with_indicators(x)
        return self.answer(self.scaler.transform_one(numbers) | indicators)

    def learn(self, x: dict, y: Any) -> None:
        numbers, indicators = with_indicators(x)
        self.scaler.learn_one(numbers)
        self.model.learn_one(self.scaler.transform_one(numbers) | indicators, y)


class RiverForest:
    """The adaptive random forest with its defaults. It splits on categories as they are."""

    def __init__(self, stream: Stream) -> None:
        kind = forest.ARFRegressor if stream.task == "regression" else forest.ARFClassifier
        nominal = sorted({name for x in stream.xs for name in split(x)[1]})
        self.model = kind(nominal_attributes=nominal, seed=1)
        self.answer = _answerer(self.model, stream)

    def predict(self, x: dict) -> Any:
        numbers, categories, words = split(x)
        return self.answer(numbers | categories | words)

    def learn(self, x: dict, y: Any) -> None:
        numbers, categories, words = split(x)
        self.model.learn_one(numbers | categories | words, y)


class Wabbit:
    """It is told the number of classes beforehand, as it must be."""

    def __init__(self, stream: Stream, options: str = "") -> None:
        self.task = stream.task
        self.classes = list(dict.fromkeys(stream.ys))
        options += {
            "binary": " --loss_function logistic --link logistic",
            "multiclass": f" --loss_function logistic --oaa {len(self.classes)} --probabilities",
            "regression": "",
        }[self.task]
        self.model = vowpalwabbit.Workspace(options.strip(), quiet=True)

    def line(self, x: dict) -> str:
        numbers, indicators = with_indicators(x)
        features = (numbers | indicators).items()
        return "| " + " ".join(f"f{re.sub('[ :|]', '_', name)}:{v}" for name, v in features)

    def predict(self, x: dict) -> Any:
        answer = self.model.predict(self.line(x))
        if self.task == "multiclass":
            return dict(zip(self.classes, answer, strict=True))
        return {True: answer, False: 1 - answer} if self.task == "binary" else answer

    def learn(self, x: dict, y: Any) -> None:
        if self.task != "regression":
            y = 2 * y - 1 if self.task == "binary" else self.classes.index(y) + 1
        self.model.learn(f"{y} {self.line(x)}")


def _answerer(model: Any, stream: Stream) -> Any:
    return model.predict_one if stream.task == "regression" else model.predict_proba_one


LINEAR = {
    "river": RiverLinear,
    "river adagrad": partial(RiverLinear, adagrad=True),
    "vw": Wabbit,
    "vw coin": partial(Wabbit, options="--coin"),
}
ONLINE = LINEAR | {"forest": RiverForest}


def online_loss(peer: str, stream: Stream, delayed: bool) -> float:
    model, answers = ONLINE[peer](stream), []
    for predicted, labelled in stream.rounds(delayed):
        answers += [model.predict(stream.xs[i]) for i in predicted]
        for i in labelled:
            model.learn(stream.xs[i], stream.ys[i])
    return float(np.nanmean(stream.losses(answers, delayed)))


def trees_loss(stream: Stream) -> float:
    """Boosted trees, refitted on the whole past at each tenth, on the last nine tenths."""
    rows = [numbers | indicators for numbers, indicators in map(with_indicators, stream.xs)]
    table = DictVectorizer().fit_transform(rows)
    # A feature that is seldom there cannot fill a leaf, and only slows the fit.
    table, ys = table[:, table.getnnz(0) >= _FEWEST_SIGHTINGS].toarray(), np.array(stream.ys)
    answers = []
    for tenth in range(1, 10):
        start, end = len(ys) * tenth // 10, len(ys) * (tenth + 1) // 10
        if stream.task == "regression":
            trees = HistGradientBoostingRegressor(**_TREES).fit(table[:start], ys[:start])
            answers += trees.predict(table[start:end]).tolist()
        else:
            trees = HistGradientBoostingClassifier(**_TREES).fit(table[:start], ys[:start])
            chances = trees.predict_proba(table[start:end]).tolist()
            answers += [dict(zip(trees.classes_.tolist(), p, strict=True)) for p in chances]
    return float(np.mean(list(map(stream.loss, answers, stream.ys[len(ys) // 10 :]))))
