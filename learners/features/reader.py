"""Reads the `x` of an event as named features, with no schema and no state that matters."""

import itertools
import math
import struct
import sys
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any

import numpy as np

from learners.errors import BadEvent, quoted
from learners.features import strings
from learners.features.block import END, NOTHING, NUMBER, PLAIN, Features, joined, listed, number
from learners.features.layout import Layout
from learners.features.spec import FeatureSpec
from learners.labels import class_name

MAX_FEATURES = 20_000
MAX_NESTING = 32
_MAX_REMEMBERED_FIELDS = 50_000
_LARGEST_FLOAT = sys.float_info.max

_TRANSFORMS: dict[str | None, Callable[[float], float]] = {
    None: float,
    "log": lambda value: math.copysign(math.log1p(abs(value)), value),
    "sqrt": lambda value: math.copysign(math.sqrt(abs(value)), value),
    "reciprocal": lambda value: 1 / value if abs(value) >= sys.float_info.min else math.nan,
}


class Reader:
    def __init__(self, spec: FeatureSpec) -> None:
        self.spec = spec
        self._ignored = frozenset(spec.ignore)
        self._special = frozenset([*spec.types, *spec.transforms, *spec.ordered])
        self._ranks = {
            path: {_level(path, level): rank for rank, level in enumerate(levels)}
            for path, levels in spec.ordered.items()
        }
        self._layouts: dict[tuple[Any, ...], Layout] = {}
        self._remembered_fields = 0

    def read(self, x: Mapping[Any, Any]) -> Features:
        if type(x) is not dict and not isinstance(x, Mapping):
            raise BadEvent(f"x: {quoted(x)} is not an object; send fields by name")
        features = self.read_object(x)
        if self.spec.crosses:
            features = _gathered(features, (self.read_cross(x, c) for c in self.spec.crosses))
        if len(features[1]) > 8 * MAX_FEATURES:
            _check_count(len(features[1]) // 8)
        return features

    def is_special(self, path: str) -> bool:
        """Whether the spec, rather than the value's looks, says how this field is read."""
        return path in self._special

    def read_object(self, x: Mapping[Any, Any], prefix: str = "", depth: int = 1) -> Features:
        values = tuple(x.values())
        layout = self.layout(prefix, tuple(x), tuple(map(type, values)))
        return self.read_laid_out(layout, values, depth)

    def layout(self, prefix: str, keys: tuple[Any, ...], types: tuple[type, ...]) -> Layout:
        layout = self._layouts.get((prefix, keys, types))
        if layout is None:
            _check_count(len(keys))
            self._remembered_fields += len(keys) + 10
            if self._remembered_fields > _MAX_REMEMBERED_FIELDS:
                self._layouts.clear()
                self._remembered_fields = 0
            layout = Layout(prefix, keys, types, self._ignored, self._special)
            self._layouts[prefix, keys, types] = layout
        return layout

    def read_laid_out(self, layout: Layout, values: tuple[Any, ...], depth: int = 1) -> Features:
        numbers = layout.pick_numbers(values)
        try:
            finite = math.isfinite(sum(numbers, 0.0))
        except OverflowError:
            finite = False
        if not finite:
            for i in layout.numbers:
                _finite(layout.paths[i], values[i])
        names, packed = layout.number_names, layout.pack_numbers(*numbers)
        one_by_one = layout.others
        if layout.strings:
            texts = layout.pick_strings(values)
            if strings.all_bare_categories(texts):
                names += layout.category_template % texts
                packed += layout.category_values
            else:
                one_by_one = layout.strings + one_by_one
        if not one_by_one:
            return names, packed
        rest = (self.read_field(layout.paths[i], values[i], depth) for i in one_by_one)
        return _gathered((names, packed), rest)

    def read_field(self, path: str, value: Any, depth: int = 1) -> Features:
        if isinstance(value, str):
            if not value:
                return NOTHING
        elif isinstance(value, dict):
            return self._read_nested(path, value, depth)
        elif isinstance(value, list):
            return self._read_array(path, value, depth)
        elif value is None or (isinstance(value, float | date) and value != value):
            return NOTHING
        elif type(value) not in (bool, int, float):
            return self.read_field(path, _as_json(path, value), depth)

        if path in self._special:
            return self._read_as_told(path, value)
        if isinstance(value, str):
            return self._read_string(path, value)
        if isinstance(value, bool):
            return f"{PLAIN}{path}{END}", struct.pack("d", value)
        return number(path, _finite(path, value))

    def read_cross(self, x: Mapping[Any, Any], paths: list[str]) -> Features:
        """Every product of one feature from each field. It is a number if any factor is."""
        factors = [listed(self.read_field(path, _at(x, path))) for path in paths]
        _check_count(math.prod(map(len, factors)))
        names, values = [], []
        for product in itertools.product(*factors):
            mark = NUMBER if any(name[0] == NUMBER for name, _ in product) else PLAIN
            names.append(mark + " * ".join(name[1:200] for name, _ in product) + END)
            value = math.prod(value for _, value in product)
            values.append(min(max(value, -_LARGEST_FLOAT), _LARGEST_FLOAT))
        return "".join(names), struct.pack(f"{len(values)}d", *values)

    def _read_nested(self, path: str, fields: dict[Any, Any], depth: int) -> Features:
        if depth >= MAX_NESTING:
            raise BadEvent(f"x.{path}: nested more than {MAX_NESTING} deep; flatten it")
        return self.read_object(fields, f"{path}.", depth + 1)

    def _read_array(self, path: str, items: list[Any], depth: int) -> Features:
        """Strings are members of a set; anything else goes by its position."""
        _check_count(len(items))
        kind = self.spec.types.get(path)
        members = (str, int, float) if kind in ("category", "text") else str
        names = sorted({_level(path, item) for item in items if isinstance(item, members)} - {""})
        rest = {i: item for i, item in enumerate(items) if not isinstance(item, members)}
        if kind == "text":
            found = _read_words(path, " ".join(names))
        else:
            found = strings.indicators(f"{path}=", names)
        return joined([found, self._read_nested(path, rest, depth)]) if rest else found

    def _read_string(self, path: str, text: str) -> Features:
        if (value := strings.as_number(text)) is not None:
            return self._read_number(path, value)
        if parts := strings.as_moment(text):
            return strings.indicators(f"{path}.", parts)
        category = strings.indicators(f"{path}=", [strings.printable(text)])
        return joined([category, _read_words(path, text)]) if strings.is_prose(text) else category

    def _read_number(self, path: str, value: float) -> Features:
        return number(path, _TRANSFORMS[self.spec.transforms.get(path)](_finite(path, value)))

    def _read_as_told(self, path: str, value: str | float) -> Features:
        """Read a field that the spec names."""
        if path in self._ranks:
            if (rank := self._ranks[path].get(_level(path, value))) is None:
                raise BadEvent(f"x.{path}: {quoted(value)} is not a level in features.ordered")
            return self._read_number(path, rank)
        kind = self.spec.types.get(path, "number")
        if kind == "category":
            return strings.indicators(f"{path}=", [_level(path, value)])
        if kind == "text":
            return _read_words(path, _level(path, value))
        try:
            if kind == "number":
                return self._read_number(path, float(value))
            text = value if isinstance(value, str) else str(datetime.fromtimestamp(value, UTC))
        except (ValueError, OverflowError, OSError):
            text = ""
        if parts := strings.as_moment(text):
            return strings.indicators(f"{path}.", parts)
        wanted = "a finite number" if kind == "number" else "ISO 8601 or seconds since 1970"
        raise BadEvent(f"x.{path}: the spec wants {wanted} here, not {quoted(value)}")


def _gathered(first: Features, rest: Iterable[Features]) -> Features:
    """All the parts together. Reading stops as soon as they pass the limit."""
    parts, size = [first], len(first[1])
    for part in rest:
        parts.append(part)
        if (size := size + len(part[1])) > 8 * MAX_FEATURES:
            _check_count(size // 8)
    return joined(parts)


def _level(path: str, value: str | float) -> str:
    """A value as the name of a category; empty if it is missing."""
    if isinstance(value, str):
        return strings.printable(value)
    return class_name(_finite(path, value)) if value == value else ""


def _read_words(path: str, text: str) -> Features:
    words = strings.words(text)
    _check_count(len(words))
    return strings.indicators(f"{path}:", words)


def _finite(path: str, value: float) -> float:
    if abs(value) > _LARGEST_FLOAT:
        raise BadEvent(f"x.{path}: is infinite; send a finite number, or null if it is missing")
    return value


def _check_count(features: int) -> None:
    if features > MAX_FEATURES:
        raise BadEvent(f"x: has over {MAX_FEATURES:,} features; send fewer, or ignore some fields")


def _at(x: Any, path: str) -> Any:
    """The value at a dotted path, or None. Keys may have dots of their own."""
    if isinstance(x, list):
        x = {str(position): item for position, item in enumerate(x)}
    if not isinstance(x, Mapping):
        return None
    if path in x:
        return x[path]
    for dot in (i for i, letter in enumerate(path) if letter == "."):
        if (value := _at(x.get(path[:dot]), path[dot + 1 :])) is not None:
            return value
    return None


def _as_json(path: str, value: Any) -> Any:
    """A Python value as it would arrive in JSON."""
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else str(value)
    if isinstance(value, Decimal | int | float | np.floating):
        return float(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, tuple | set | frozenset):
        return list(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise BadEvent(f"x.{path}: a {type(value).__name__} has no reading as a feature")
