"""Reads the `x` of an event as named features, with no schema and no state that matters."""

import itertools
import math
import struct
from collections.abc import Callable, Mapping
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

_TRANSFORMS: dict[str | None, Callable[[float], float]] = {
    None: float,
    "log": lambda value: math.copysign(math.log1p(abs(value)), value),
    "sqrt": lambda value: math.copysign(math.sqrt(abs(value)), value),
    "reciprocal": lambda value: 1 / value if value else math.nan,
}


class Reader:
    def __init__(self, spec: FeatureSpec) -> None:
        self.spec = spec
        self._ignored = frozenset(spec.ignore)
        self._special = frozenset([*spec.types, *spec.transforms, *spec.ordered])
        self._ranks = {
            path: {class_name(level): rank for rank, level in enumerate(levels)}
            for path, levels in spec.ordered.items()
        }
        self._layouts: dict[tuple[Any, ...], Layout] = {}
        self._remembered_fields = 0

    def read(self, x: Mapping[Any, Any]) -> Features:
        features = self.read_object(x)
        if self.spec.crosses:
            features = joined([features, *(self.read_cross(x, c) for c in self.spec.crosses)])
        if len(features[1]) > 8 * MAX_FEATURES:
            _check_count(len(features[1]) // 8)
        return features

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
        rest = [self.read_field(layout.paths[i], values[i], depth) for i in one_by_one]
        return joined([(names, packed), *rest])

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
            values.append(math.prod(value for _, value in product))
        return "".join(names), struct.pack(f"{len(values)}d", *values)

    def _read_nested(self, path: str, fields: dict[Any, Any], depth: int) -> Features:
        if depth >= MAX_NESTING:
            raise BadEvent(f"x.{path}: nested more than {MAX_NESTING} deep; flatten it")
        features = self.read_object(fields, f"{path}.", depth + 1)
        _check_count(len(features[1]) // 8)
        return features

    def _read_array(self, path: str, items: list[Any], depth: int) -> Features:
        """Strings are members of a set; anything else goes by its position."""
        _check_count(len(items))
        kind = self.spec.types.get(path)
        if kind == "text":
            return self.read_field(path, " ".join(map(str, filter(None, items))))
        members = (str, int, float) if kind == "category" else str
        names = {class_name(item) for item in items if isinstance(item, members)} - {""}
        rest = {i: item for i, item in enumerate(items) if not isinstance(item, members)}
        found = strings.indicators(f"{path}=", sorted(map(strings.printable, names)))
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
            if (rank := self._ranks[path].get(class_name(value))) is None:
                raise BadEvent(f"x.{path}: {quoted(value)} is not a level in features.ordered")
            return self._read_number(path, rank)
        kind = self.spec.types.get(path, "number")
        if kind == "category":
            if isinstance(value, float):
                _finite(path, value)
            return strings.indicators(f"{path}=", [strings.printable(class_name(value))])
        if kind == "text":
            return _read_words(path, str(value))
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


def _read_words(path: str, text: str) -> Features:
    words = strings.words(text)
    _check_count(len(words))
    return strings.indicators(f"{path}:", words)


def _finite(path: str, value: float) -> float:
    if abs(value) > 1.7976931348623157e308:
        raise BadEvent(f"x.{path}: is infinite; send a finite number, or null if it is missing")
    return value


def _check_count(features: int) -> None:
    if features > MAX_FEATURES:
        raise BadEvent(f"x: has over {MAX_FEATURES:,} features; send fewer, or ignore some fields")


def _at(x: Any, path: str) -> Any:
    """The value at a dotted path, or None. Keys may have dots of their own."""
    if not isinstance(x, Mapping):
        return None
    if path in x or "." not in path:
        return x.get(path)
    head, rest = path.split(".", 1)
    return _at(x.get(head), rest)


def _as_json(path: str, value: Any) -> Any:
    """A Python value as it would arrive in JSON."""
    if isinstance(value, np.datetime64):
        return str(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | int | float):
        return float(value)
    if isinstance(value, tuple | set | frozenset):
        return list(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise BadEvent(f"x.{path}: a {type(value).__name__} has no reading as a feature")
