"""Reads events that come one an entry, as the fields x, y, id and weight."""

import contextlib
from operator import methodcaller
from typing import Any

import msgspec

from learners.errors import BadEvent
from learners.features.block import NOTHING, Block
from learners.features.reader import Reader
from service.events import ndjson
from service.events.batch import MAX_EVENT_BYTES, Batch

_FIELDS = frozenset((b"x", b"y", b"id", b"weight"))
_decode_x = msgspec.json.Decoder[Any](dict[str, Any] | None).decode


def read_entries(reader: Reader, entries: list[dict[bytes, bytes]]) -> Batch:
    """A field at a time if all are in order, else an entry at a time."""

    def source(i: int) -> str:
        return _shown(entries[i])

    present = set[bytes]().union(*entries)
    with contextlib.suppress(*ndjson.NOT_PLAIN, BadEvent):
        if present <= _FIELDS:
            labels, ids, weights = (
                _column(entries, key) if key.encode() in present else [None] * len(entries)
                for key in ("y", "id", "weight")
            )
            block, has_x, errors = _features(reader, [e.get(b"x", b"null") for e in entries])
            return Batch(None, block, has_x, labels, ids, weights, source, errors)
    return ndjson.read_events(reader, None, entries, _as_event, source)


def refused(entry: dict[bytes, bytes], reason: str) -> Batch:
    """A batch of one bad event."""
    block = Block.of([NOTHING])
    return Batch(None, block, [False], [None], [None], [None], lambda _: _shown(entry), {0: reason})


def _features(reader: Reader, texts: list[bytes]) -> tuple[Block, list[bool], dict[int, str]]:
    """The block, which events have features, and the errors. Raises unless all are plain JSON."""
    if shape := ndjson.common_shape(reader, texts, _decode_x):
        with contextlib.suppress(*ndjson.NOT_PLAIN):
            return shape.block(map(shape.decode_x, texts)), [True] * len(texts), {}
    if max(map(len, texts)) > MAX_EVENT_BYTES:
        raise BadEvent("x: is too long")
    xs = list(map(_decode_x, texts))
    block, errors = reader.read_each([x or {} for x in xs])
    return block, [x is not None for x in xs], errors


def _column(entries: list[dict[bytes, bytes]], key: str) -> list[Any]:
    """A value that repeats is read once."""
    texts = list(map(methodcaller("get", key.encode()), entries))
    if key == "id":
        return [None if text is None else text.decode() for text in texts]
    values = {text: None if text is None else _value(key, text) for text in set(texts)}
    return list(map(values.__getitem__, texts))


def _as_event(entry: dict[bytes, bytes]) -> ndjson.Event:
    texts = {field.decode(errors="replace"): text for field, text in entry.items()}
    return ndjson.checked({key: _value(key, text) for key, text in texts.items()})


def _value(key: str, text: bytes) -> Any:
    if key == "x" and len(text) <= MAX_EVENT_BYTES:
        with contextlib.suppress(*ndjson.NOT_PLAIN):  # The same parser, alone or among others.
            return _decode_x(text)
    if key in ("x", "weight"):
        return ndjson.parse_json(text, key)
    return _label(text) if key == "y" else _text(key, text)


def _label(value: bytes) -> Any:
    """JSON if it is that, else the text itself: `3`, `"ham"` and `ham` are all labels."""
    try:
        return ndjson.parse_json(value, "y")
    except BadEvent:
        return _text("y", value)


def _text(key: str, value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeError:
        raise BadEvent(f"{key}: is not UTF-8") from None


def _shown(entry: dict[bytes, bytes]) -> str:
    text = b" ".join(b"%b %b" % (field[:100], value[:1000]) for field, value in entry.items())
    return text[:1000].decode(errors="replace")
