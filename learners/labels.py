"""One reading of labels for learners and metrics alike, and the way back to a prediction.

Kernels know a label as a number: the target itself, or the position of its class.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from learners.errors import BadEvent, quoted

Task = Literal["binary", "multiclass", "regression"]
Label = bool | int | float | str

MAX_CLASSES = 1_000
MAX_CLASS_LENGTH = 256
MAX_WEIGHT = 1e12
MAX_TARGET = 1e100
"""Squares of larger targets, summed, would overflow."""

_BINARY_SPELLINGS = {
    **dict.fromkeys(["false", "no", "0", "0.0", "-1", "-1.0"], 0.0),
    **dict.fromkeys(["true", "yes", "1", "1.0"], 1.0),
}


def class_name(value: Label) -> str:
    """A label or category as a string, so that `3`, `3.0` and `"3"` are one."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


class Labels:
    """The classes of a model, if it has any."""

    def __init__(self, task: Task, classes: Sequence[Label] | None = None) -> None:
        self.task = task
        self.classes: list[Label] = []
        self.names: list[str] = []
        self._codes: dict[str, float] = {}
        self._growing = task == "multiclass" and classes is None
        for label in classes or ([False, True] if task == "binary" else []):
            self._add(label)
        self._spellings: dict[str, float] = {}
        if task == "binary":
            own = {name.casefold(): code for name, code in self._codes.items()}
            # With classes such as [1, 2], the usual spellings would contradict the model's own.
            agree = all(_BINARY_SPELLINGS.get(name, code) == code for name, code in own.items())
            self._spellings = {**(_BINARY_SPELLINGS if agree else {}), **own}
        self._zero_or_one = task == "binary" and classes is None

    @property
    def outputs(self) -> int:
        """How many numbers a learner gives for an event."""
        return len(self.classes) if self.task == "multiclass" else 1

    def encode(self, y: Any) -> float:
        """The label as a number. A new class of a growing model is added."""
        if self.task == "regression":
            return _target(y)
        if self._zero_or_one and (y is True or y is False or (type(y) is int and 0 <= y <= 1)):
            return 1.0 if y else 0.0
        if isinstance(y, np.generic):
            y = y.item()
        if not isinstance(y, Label) or y == "" or (isinstance(y, float) and not math.isfinite(y)):
            raise BadEvent(f"y: {quoted(y)} is not a class; send a string, number or boolean")
        name = class_name(y)
        code = self._codes.get(name)
        if code is None:
            code = self._spellings.get(name.strip().casefold())
        if code is not None:
            return code
        if not self._growing:
            known = ", ".join(map(quoted, self.names[:10])) + ", ..." * (len(self.names) > 10)
            raise BadEvent(f"y: {quoted(y)} is not one of this model's classes: {known}")
        return self._add(y)

    def encode_all(self, ys: Iterable[Any]) -> list[float]:
        """Encode every label or, if one is bad, add no class."""
        known = len(self.classes)
        try:
            return self._encode_all(list(ys))
        except BadEvent:
            self.forget(known)
            raise

    def are_codes(self, codes: NDArray[np.float64]) -> bool:
        """Whether `encode` could have given all these numbers."""
        if self.task == "regression":
            return bool((abs(codes) <= MAX_TARGET).all())
        return bool(np.isin(codes, np.arange(len(self.classes))).all())

    def forget(self, keep: int) -> None:
        """Drop all but the first classes."""
        for name in self.names[keep:]:
            del self._codes[name]
        del self.classes[keep:], self.names[keep:]

    def decode(self, outputs: list[float], probabilistic: bool) -> tuple[Any, list[float] | None]:
        """The prediction, and each class's probability. NaN stands for a class not yet learned."""
        if self.task == "regression":
            return outputs[0], None
        if self.task == "binary":
            p = outputs[0]
            if probabilistic:
                return self.classes[p > 0.5], [1 - p, p]
            return self.classes[p > 0], None
        known = [output for output in outputs if output == output]
        best = self.classes[known.index(max(known))] if known else None
        return best, known if probabilistic else None

    def _encode_all(self, ys: list[Any]) -> list[float]:
        """Labels of one plain type need no call each. Of two types, `True` would pass for `1`."""
        if len(ys) < 8 or set(map(type, ys)) not in ({bool}, {int}, {float}, {str}):
            return list(map(self.encode, ys))
        if self.task == "regression" and type(ys[0]) is float and sum(map(abs, ys)) <= MAX_TARGET:
            return ys
        codes = {y: self.encode(y) for y in dict.fromkeys(ys)}
        return list(map(codes.__getitem__, ys))

    def _add(self, label: Label) -> float:
        name = class_name(label)
        if len(self.classes) == MAX_CLASSES:
            raise BadEvent(f"y: {quoted(label)} would be class {MAX_CLASSES + 1:,}, past the limit")
        if len(name) > MAX_CLASS_LENGTH:
            raise BadEvent(f"y: {quoted(label)} is over {MAX_CLASS_LENGTH} characters")
        self._codes[name] = code = float(len(self.classes))
        self.classes.append(name if type(label) is int and abs(label) >= 2**63 else label)
        self.names.append(name)
        return code


def checked_weight(weight: Any) -> float:
    if isinstance(weight, int | float | np.number) and 0 <= weight <= MAX_WEIGHT:
        return float(weight)
    raise BadEvent(f"weight: {quoted(weight)} is not a number from 0 to {MAX_WEIGHT:g}")


def _target(y: Any) -> float:
    try:
        if abs(target := float(y)) <= MAX_TARGET:
            return target
    except (TypeError, ValueError, OverflowError):
        pass
    raise BadEvent(f"y: {quoted(y)} is not a number between -{MAX_TARGET:g} and {MAX_TARGET:g}")
