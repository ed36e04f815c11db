"""The learners as a library, with River's `learn_one`, `predict_one` and `predict_proba_one`.

>>> model = Classifier("logistic")
>>> for _ in range(20):
...     model.learn_one({"country": "FR", "price": 3.5}, True)
...     model.learn_one({"country": "DE", "price": 3.5}, False)
>>> model.predict_one({"country": "FR"})
True
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from river import base

from learners.compiled import Saved
from learners.errors import BadEvent
from learners.features.reader import Event, Reader
from learners.features.vocabulary import Vocabulary
from learners.labels import Label, Labels, Task, checked_weight
from learners.pipeline import Pipeline
from learners.spec import LearningSpec

Options = Mapping[str, Any] | None


class _Estimator:
    def _start(self, task: Task, **given: Any) -> None:
        options = {name: value for name, value in given.items() if value is not None}
        self.spec = spec = LearningSpec.model_validate({"task": task, **options})
        self._reader = Reader(spec.features)
        self._labels = Labels(task, spec.classes)
        self._pipeline = Pipeline(spec, spec.learner, Vocabulary.empty(spec.max_names))

    def learn_one(self, x: Event, y: Any, w: float = 1.0) -> None:
        weight, known = 1.0 if w == 1 else checked_weight(w), len(self._labels.classes)
        label = self._labels.encode(y)
        try:
            self._pipeline.learn_one(self._reader, x, label, weight, self._labels.outputs)
        except BadEvent:
            self._labels.forget(known)
            raise

    def predict_one(self, x: Event, **kwargs: Any) -> Any:
        pipeline = self._pipeline
        return self._labels.decode(pipeline.predict_one(self._reader, x), pipeline.probabilistic)[0]

    def learn_block(
        self, xs: Iterable[Event], ys: Iterable[Any], weights: Iterable[float] | None = None
    ) -> list[Any]:
        """Learn events in order, as one by one, and return the prediction made before each.

        If any event is bad, none is learned.
        """
        block = self._reader.read_all(xs)
        ys = list(ys)
        checked = [1.0] * len(ys) if weights is None else list(map(checked_weight, weights))
        if not block.events == len(ys) == len(checked):
            raise ValueError("xs, ys and weights must be equally long")
        labels = np.array(self._labels.encode_all(ys), float)
        return self._predictions(
            self._pipeline.learn(block, labels, np.array(checked), self._labels.outputs)
        )

    def predict_block(self, xs: Iterable[Event]) -> list[Any]:
        return self._predictions(self._pipeline.predict(self._reader.read_all(xs)))

    def __getstate__(self) -> Saved:
        return {
            "options": {name: value for name, value in vars(self).items() if name[0] != "_"},
            "classes": list(self._labels.classes),
            "vocabulary": self._pipeline.vocabulary.save(),
            "pipeline": self._pipeline.save(),
        }

    def __setstate__(self, saved: Saved) -> None:
        vars(self).update(saved["options"])
        self._reader = Reader(self.spec.features)
        self._labels = Labels(self.spec.task, self.spec.classes)
        self._labels.encode_all(saved["classes"])
        vocabulary = Vocabulary.empty(self.spec.max_names)
        self._pipeline = Pipeline(self.spec, self.spec.learner, vocabulary)
        vocabulary.load(saved["vocabulary"])
        self._pipeline.load(saved["pipeline"], self._labels.outputs)

    def _predictions(self, outputs: Any) -> list[Any]:
        probabilistic = self._pipeline.probabilistic
        return [self._labels.decode(row, probabilistic)[0] for row in outputs.tolist()]


class Classifier(_Estimator, base.Classifier):
    """Binary, or with `multiclass` any number of classes. Options are those of a model's spec."""

    def __init__(
        self,
        learner: str | Options = None,
        features: Options = None,
        classes: list[Label] | None = None,
        multiclass: bool = False,
    ) -> None:
        self.learner, self.features = learner, features
        self.classes, self.multiclass = classes, multiclass
        task: Task = "multiclass" if multiclass else "binary"
        self._start(task, learner=learner, features=features, classes=classes)

    @property
    def _multiclass(self) -> bool:
        return self.multiclass

    def predict_proba_one(self, x: Event, **kwargs: Any) -> dict[Any, float]:
        outputs = self._pipeline.predict_one(self._reader, x)
        probabilities = self._labels.decode(outputs, self._pipeline.probabilistic)[1]
        if probabilities is None:
            raise NotImplementedError(f"{self.spec.learner.kind} gives no probabilities")
        return dict(zip(self._labels.classes, probabilities, strict=False))


class Regressor(_Estimator, base.Regressor):
    """Options are those of a model's spec."""

    def __init__(self, learner: str | Options = None, features: Options = None) -> None:
        self.learner, self.features = learner, features
        self._start("regression", learner=learner, features=features)
