"""Reads the single values that the flattener sets aside, and those that the spec names."""

import functools
import math
import sys
from collections.abc import Callable
from datetime import UTC, datetime

from learners.errors import BadEvent, quoted
from learners.features import strings
from learners.features.block import NOTHING, Features, joined, number
from learners.features.flattener import MAX_FEATURES
from learners.features.spec import FeatureSpec
from learners.labels import class_name

Scalar = str | float | None

_TRANSFORMS: dict[str | None, Callable[[float], float]] = {
    None: float,
    "log": lambda value: math.copysign(math.log1p(abs(value)), value),
    "sqrt": lambda value: math.copysign(math.sqrt(abs(value)), value),
    "reciprocal": lambda value: 1 / value if abs(value) >= sys.float_info.min else math.nan,
}
_LONGEST_REMEMBERED = 24


class Fields:
    def __init__(self, spec: FeatureSpec) -> None:
        self._spec = spec
        self.special = frozenset([*spec.types, *spec.transforms, *spec.ordered])
        self._ranks = {
            path: {_level(path, level): rank for rank, level in enumerate(levels)}
            for path, levels in spec.ordered.items()
        }
        self._remembered = functools.lru_cache(2048, typed=True)(self._read)

    def read(self, path: str, value: Scalar) -> Features:
        if value is None or value == "" or value != value:
            return NOTHING
        if isinstance(value, str) and len(value) > _LONGEST_REMEMBERED:
            return self._read(path, value)
        return self._remembered(path, value)

    def read_members(self, path: str, members: list[str | float]) -> Features:
        """A set; or the words of them all, if the spec says text."""
        names = [name for member in members if (name := _level(path, member))]
        if self._spec.types.get(path) == "text":
            return _words(path, " ".join(names))
        return strings.indicators(f"{path}=", names)

    def _read(self, path: str, value: str | float) -> Features:
        if path in self.special:
            return self._read_as_told(path, value)
        if not isinstance(value, str):
            return self._number(path, value)
        if (parsed := strings.as_number(value)) is not None:
            return self._number(path, parsed)
        if parts := strings.as_moment(value):
            return strings.indicators(f"{path}.", parts)
        category = strings.indicators(f"{path}=", [strings.printable(value)])
        return joined([category, _words(path, value)]) if strings.is_prose(value) else category

    def _read_as_told(self, path: str, value: str | float) -> Features:
        if path in self._ranks:
            if (rank := self._ranks[path].get(_level(path, value))) is None:
                raise BadEvent(f"x.{path}: {quoted(value)} is not a level in features.ordered")
            return self._number(path, rank)
        kind = self._spec.types.get(path, "number")
        if kind in ("category", "text"):
            return self.read_members(path, [value])
        try:
            if kind == "number":
                return self._number(path, float(value))
            text = value if isinstance(value, str) else str(datetime.fromtimestamp(value, UTC))
        except (ValueError, OverflowError, OSError):
            text = ""
        if parts := strings.as_moment(text):
            return strings.indicators(f"{path}.", parts)
        wanted = "a finite number" if kind == "number" else "ISO 8601 or seconds since 1970"
        raise BadEvent(f"x.{path}: the spec wants {wanted} here, not {quoted(value)}")

    def _number(self, path: str, value: float) -> Features:
        return number(path, _TRANSFORMS[self._spec.transforms.get(path)](_finite(path, value)))


def _words(path: str, text: str) -> Features:
    return strings.indicators(f"{path}:", strings.words(text)[: MAX_FEATURES + 1])


def _level(path: str, value: str | float) -> str:
    """A value as the name of a category; empty if it is missing."""
    if isinstance(value, str):
        return strings.printable(value)
    return class_name(_finite(path, value)) if value == value else ""


def _finite(path: str, value: float) -> float:
    if abs(value) > sys.float_info.max:
        raise BadEvent(f"x.{path}: is infinite; send a finite number, or null if it is missing")
    return value
