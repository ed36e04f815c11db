"""Makes a River model a `Learner`."""

import math
from typing import Any, Self

from learners.compiled import Floats, Matrix32, Saved
from learners.contract import Learner, task_fields
from learners.features.columns import Columns
from learners.features.moments import TARGET_FENCE, Moments
from learners.features.scaler import Row
from learners.hosted.pickling import opened, pickled
from learners.labels import Task

_MOST_REPEATS = 20
_TARGETS_BEFORE_A_FENCE = 4

Values = dict[int, float]


class Host(Learner):
    """Its methods are plain Python. The model's features are columns, and its classes codes.

    Those are small integers, so no result depends on how Python hashes strings. The model has
    `learn(numbers, indicators, y)` and `predict(numbers, indicators)`.
    """

    def __init__(self, model: Any, task: Task, max_features: int, doubt: float, robust: bool):
        vars(self).update(task_fields(task))
        self.outputs = int(self.outputs)
        self._model, self._doubt, self._robust = model, doubt, robust
        self._columns, self._target = Columns(limit=max_features), Moments()
        self._events, self._log_weight = 0, 0.0
        self._credit: dict[int, float] = {}
        self._started = False

    def reserve(self, features: int, numbers: int, outputs: int) -> None:
        self._columns.reserve(features)
        self._target.reserve(1)

    def nbytes(self) -> int:
        """River's own objects are left out: only pickling them would tell their size."""
        return self._columns.nbytes()

    def predict(self, row: Row, out: Floats, notes: Matrix32, logged: bool) -> None:
        # Some of River's models set themselves up at their first prediction.
        answer = self._model.predict(*self._split(row)) if self._started else None
        if self.regression:
            out[0] = answer if answer is not None and answer == answer else self._target.mean[0]
            return
        classes = self.outputs if self.multiclass else 2
        votes = [(answer or {}).get(k, 0.0) for k in range(classes)]
        total = sum(votes)
        if not 0 < total < math.inf:
            votes, total = [1.0] * classes, classes
        doubt = max(self._doubt, 1 / (self._events + 1))
        chances = [(1 - doubt) * vote / total + doubt / classes for vote in votes]
        out[: self.outputs] = chances if self.multiclass else chances[1]

    def learn(self, row: Row, label: float, weight: float, notes: Matrix32) -> None:
        self._columns.admit(row)
        y = self._tamed(float(label)) if self.regression else int(label)
        features = self._split(row)
        if y is None or not (self._started or any(features)):
            return
        for _ in range(self._repeats(0 if self.regression else int(label), float(weight))):
            self._model.learn(*features, y)
            self._started = True

    def save(self) -> Saved:
        counts = self._events, self._log_weight, self._credit, self._started
        return {
            "outputs": self.outputs,
            "columns": self._columns.save(),
            "target": self._target.save(),
            "pickled": pickled((self._model, *counts)),
        }

    def load(self, saved: Saved) -> Self:
        state = opened(saved["pickled"])
        self._model, self._events, self._log_weight, self._credit, self._started = state
        self._columns.load(saved["columns"])
        self._target.load(saved["target"])
        self.outputs = saved["outputs"]
        return self

    def _split(self, row: Row) -> tuple[Values, Values]:
        """The row's numbers and its indicators, by column."""
        fields = row.fields()
        features = slice(1, fields["size"])
        columns = self._columns.of_slot[fields["slots"][features]].tolist()
        positions, values = (fields[name][features].tolist() for name in ("numbers", "values"))
        numbers: Values = {}
        indicators: Values = {}
        for column, position, value in zip(columns, positions, values, strict=True):
            (numbers if position >= 0 else indicators)[column] = value
        return numbers, indicators

    def _tamed(self, label: float) -> float | None:
        """A wild target pulled in to the fence, or None while there is no telling."""
        self._target.add_target(0, label)
        if not self._robust:
            return label
        mean, reach = float(self._target.mean[0]), TARGET_FENCE * self._target.spread(0)
        if self._target.seen[0] < _TARGETS_BEFORE_A_FENCE:
            return None
        return min(max(label, mean - reach), mean + reach)

    def _repeats(self, group: int, weight: float) -> int:
        """Few of River's models take weights, so an event is repeated by its relative weight.

        The unit is the geometric mean so far. Fractions carry over within a class.
        """
        self._events += 1
        self._log_weight += (math.log(weight) - self._log_weight) / self._events
        relative = math.exp(min(math.log(weight) - self._log_weight, math.log(_MOST_REPEATS)))
        repeats, self._credit[group] = divmod(self._credit.get(group, 0.5) + relative, 1)
        return int(repeats)
