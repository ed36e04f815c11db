"""Reads events that come one an entry, as the fields x, y, id and weight."""

from typing import Any

from learners.errors import BadEvent
from learners.features.block import NOTHING, Block
from learners.features.reader import Reader
from service.events import ndjson
from service.events.batch import Batch


def read_entries(reader: Reader, entries: list[dict[bytes, bytes]]) -> Batch:
    return ndjson.read_events(reader, None, entries, _as_event, lambda i: _shown(entries[i]))


def refused(entry: dict[bytes, bytes], reason: str) -> Batch:
    """A batch of one bad event."""
    block = Block.of([NOTHING])
    return Batch(None, block, [False], [None], [None], [None], lambda _: _shown(entry), {0: reason})


def _as_event(entry: dict[bytes, bytes]) -> ndjson.Event:
    event: dict[str, Any] = {}
    for field, value in entry.items():
        key = field.decode(errors="replace")
        if key in ("x", "weight"):
            event[key] = ndjson.parse_json(value, key)
        else:
            event[key] = _label(value) if key == "y" else _text(key, value)
    return ndjson.checked(event)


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
