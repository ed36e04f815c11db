"""Reads the `x` of events as named features, with no schema and no state that matters."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import msgpack

from learners.errors import BadEvent, quoted
from learners.features.block import END, NOTHING, Block, Features, joined
from learners.features.crosses import crossed, value_at
from learners.features.fields import Fields
from learners.features.flattener import (
    MAX_FEATURES,
    MAX_NESTING,
    MAX_PATH_LENGTH,
    TOO_MANY,
    Aside,
    Flattener,
)
from learners.features.plain import as_json
from learners.features.spec import FeatureSpec

Event = Mapping[Any, Any]

_encode = msgpack.Encoder(decimal_format="number").encode
_NOT_PLAIN = (TypeError, OverflowError, UnicodeError, RecursionError)
Errors = dict[int, str]
"""Why events are bad, by their positions."""


def pack(x: Event) -> bytes:
    """An event as the flattener takes it. It sets aside one that cannot be packed as it is."""
    try:
        return _encode(x)
    except _NOT_PLAIN:
        return _encode(None)


class Reader:
    """The order of an event's features means nothing, and a name given twice counts once."""

    def __init__(self, spec: FeatureSpec) -> None:
        self.spec = spec
        self._fields = Fields(spec)
        self._named = self._fields.special.union(spec.ignore)
        self.flattener = Flattener.of(spec.ignore, self._fields.special)
        if spec.crosses:
            self._factors = Reader(spec.model_copy(update={"crosses": [], "ignore": []}))

    def is_ordinary(self, path: str) -> bool:
        """Whether a field there is read by its looks, and named by the path as it stands."""
        return path not in self._named and len(path) <= MAX_PATH_LENGTH and END not in path

    def read(self, x: Event) -> Features:
        return self.read_all([x]).split()[0]

    def read_all(self, xs: Iterable[Event]) -> Block:
        """Read every event, or raise the error of the first bad one."""
        block, errors = self.read_each(list(xs))
        if errors:
            raise BadEvent(errors[min(errors)])
        return block

    def read_each(self, xs: Sequence[Event]) -> tuple[Block, Errors]:
        """What the block holds for a bad event means nothing."""
        block, errors = self.read_fields(xs)
        if not self.spec.crosses:
            return block, errors
        events = block.split()
        for paths in self.spec.crosses:
            for i, product in enumerate(self.read_cross(xs, paths, errors)):
                if len(events[i][1]) + len(product[1]) > 8 * MAX_FEATURES:
                    errors.setdefault(i, TOO_MANY)
                elif i not in errors:
                    events[i] = joined([events[i], product])
        return Block.of(events), errors

    def read_cross(
        self, xs: Sequence[Event], paths: list[str], errors: Errors
    ) -> Iterator[Features]:
        """One cross for each event, adding to the errors. A field can be crossed yet ignored."""
        fields = []
        for path in paths:
            block, bad = self._factors.read_fields([{path: value_at(x, path)} for x in xs])
            fields.append(block.split())
            errors |= bad | errors
        for i, factors in enumerate(zip(*fields, strict=True)):
            try:
                yield NOTHING if i in errors else crossed(list(factors))
            except BadEvent as error:
                errors[i] = str(error)
                yield NOTHING

    def read_fields(self, xs: Sequence[Event]) -> tuple[Block, Errors]:
        """The events without their crosses."""
        each = list(map(pack, xs))
        packed = b"".join(each)
        starts = np.fromiter(itertools.accumulate(map(len, each), initial=0), np.int64, len(xs))
        names, values, asides, paths = self.flattener.flatten(packed, starts)
        block = Block(names.tobytes(), values.tobytes(), len(xs))
        if not len(asides):
            return block, {}

        events, errors = block.split(), {}
        notes = zip(asides.reshape(-1, 4).tolist(), paths.tobytes().split(b"\0"), strict=False)
        for i, group in itertools.groupby(notes, lambda note: note[0][0]):
            own = list(group)
            try:
                if own[-1][0][1] == Aside.NOT_JSON:
                    events[i] = self._read_one(_plain_event(xs[i]))
                else:
                    events[i] = _gathered(events[i], self._read_asides(packed, own))
            except BadEvent as error:
                events[i], errors[i] = NOTHING, str(error)
        return Block.of(events), errors

    def _read_one(self, x: Event) -> Features:
        block, errors = self.read_fields([x])
        if errors:
            raise BadEvent(errors[0])
        return block.split()[0]

    def _read_asides(self, packed: bytes, notes: Iterable[Any]) -> Iterator[Features]:
        for (_, reason, start, end), name in notes:
            path = name.decode(errors="ignore")
            if reason > Aside.MEMBER:
                raise BadEvent(_refusal(reason, path))
            try:
                value = msgpack.decode(packed[start:end])
            except (TypeError, RecursionError):
                raise BadEvent(_refusal(Aside.TOO_DEEP, path)) from None
            if reason == Aside.MEMBER:
                yield self._fields.read_members(path, [value])
            elif isinstance(value, list):
                yield from self._read_named_array(path, value)
            else:
                yield self._fields.read(path, value)

    def _read_named_array(self, path: str, items: list[Any]) -> Iterator[Features]:
        """As categories or text, numbers are members too. Anything else goes by its position."""
        members = (str, int, float) if self.spec.types.get(path) in ("category", "text") else str
        if len(items) > MAX_FEATURES:
            raise BadEvent(TOO_MANY)
        yield self._fields.read_members(path, [i for i in items if isinstance(i, members)])
        if rest := {str(n): i for n, i in enumerate(items) if not isinstance(i, members)}:
            yield self._read_one({path: rest})


def _plain_event(x: Any) -> Any:
    if not isinstance(x, Mapping):
        raise BadEvent(f"x: {quoted(x)} is not an object; send fields by name")
    return as_json(x)


def _refusal(reason: int, path: str) -> str:
    if reason == Aside.TOO_DEEP:
        return f"x.{path}: nested more than {MAX_NESTING} deep; flatten it"
    if reason == Aside.TOO_LONG:
        return f"x: the name {quoted(path)} is over {MAX_PATH_LENGTH} characters"
    return TOO_MANY


def _gathered(first: Features, rest: Iterable[Features]) -> Features:
    """All the parts together. Reading stops as soon as they pass the limit."""
    parts, size = [first], len(first[1])
    for part in rest:
        parts.append(part)
        if (size := size + len(part[1])) > 8 * MAX_FEATURES:
            raise BadEvent(TOO_MANY)
    return joined(parts)
