"""Reads events that come as JSON, one a line."""

import codecs
import contextlib
import io
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import msgspec
from pydantic_core import from_json

from learners.errors import BadEvent, quoted
from learners.features.reader import Reader
from service.events.batch import MAX_EVENT_BYTES, NO_X, Batch, Verb
from service.events.shapes import Shape, shape_of


class Event(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    x: dict[str, Any] | None = None
    y: Any = None
    id: Any = None
    weight: Any = None


_KEYS = frozenset(Event.__struct_fields__)
_decode_event = msgspec.json.Decoder(Event).decode
NOT_PLAIN = (msgspec.DecodeError, UnicodeError, RecursionError)
"""msgspec is the quicker parser; pydantic's reads NaN, and has the last word on what it refuses."""
_WORTH_A_SHAPE = 8
_SLICE_BYTES = 1 << 19


def batches(
    reader: Reader, verb: Verb | None, body: bytes, size: Callable[[], int]
) -> Iterator[Batch]:
    """The body in batches of at most `size()` events. Blank lines are skipped."""
    file = io.BytesIO(body)
    file.seek(len(codecs.BOM_UTF8) if body.startswith(codecs.BOM_UTF8) else 0)
    line, start, bytes_per_line = 1, 0, _SLICE_BYTES // 64
    while lines := list(islice(file, min(size(), _SLICE_BYTES // bytes_per_line + 1))):
        bytes_per_line, start = (file.tell() - start) // len(lines), file.tell()
        numbers: Sequence[int] = range(line, line + len(lines))
        line += len(lines)
        if any(map(bytes.isspace, lines)):
            numbers = [n for n, text in zip(numbers, lines, strict=True) if not text.isspace()]
            lines = [text for text in lines if not text.isspace()]
        batch = read_lines(reader, verb, lines)
        batch.lines = numbers
        yield batch


def read_lines(reader: Reader, verb: Verb | None, lines: list[bytes]) -> Batch:
    def source(i: int) -> str:
        return lines[i][:1000].decode(errors="replace").strip()

    if shape := common_shape(reader, lines, lambda line: parse(line).x):
        with contextlib.suppress(*NOT_PLAIN):
            xs, labels, ids, weights = _columns(list(map(shape.decode_event, lines)))
            return Batch(verb, shape.block(xs), [True] * len(xs), labels, ids, weights, source)
    return read_events(reader, verb, lines, parse, source)


def common_shape(reader: Reader, texts: list[bytes], x_of: Callable[[bytes], Any]) -> Shape | None:
    """The shape worth trying on all of these, going by the first and the last."""
    if len(texts) < _WORTH_A_SHAPE or max(map(len, texts)) > MAX_EVENT_BYTES:
        return None
    try:
        return shape_of(reader, x_of(texts[0]), x_of(texts[-1]))
    except BadEvent:
        return None


def read_events(
    reader: Reader,
    verb: Verb | None,
    items: Sequence[Any],
    as_event: Callable[[Any], Event],
    source: Callable[[int], str],
) -> Batch:
    """Read each item in full. A bad one is noted and stops no other."""
    events, unparsed = [], {}
    for i, item in enumerate(items):
        try:
            events.append(as_event(item))
        except BadEvent as error:
            events.append(Event())
            unparsed[i] = str(error)
    xs, labels, ids, weights = _columns(events)
    has_x = [x is not None for x in xs]
    block, errors = reader.read_each([x or {} for x in xs])
    return Batch(verb, block, has_x, labels, ids, weights, source, errors | unparsed)


def _columns(events: list[Any]) -> tuple[list[Any], ...]:
    return (
        [event.x for event in events],
        [event.y for event in events],
        [event.id for event in events],
        [event.weight for event in events],
    )


def parse(text: bytes) -> Event:
    try:
        if len(text) <= MAX_EVENT_BYTES:
            return _decode_event(text)
    except NOT_PLAIN:
        pass
    return checked(parse_json(text, "event"))


def features_of(event: Event) -> dict[str, Any]:
    if event.x is None:
        raise BadEvent(NO_X)
    return event.x


def checked(event: Any) -> Event:
    if type(event) is not dict:
        raise BadEvent(
            'event: must be an object such as {"x": {...}, "y": 1}; '
            "many go one a line, as application/x-ndjson"
        )
    if not _KEYS.issuperset(event):
        unknown = quoted(min(event.keys() - _KEYS))
        raise BadEvent(f"{unknown}: an event has only x, y, id and weight; features go inside x")
    if type(x := event.get("x")) is not dict and x is not None:
        raise BadEvent(f'x: must be an object such as {{"price": 3.5}}, not {quoted(x)}')
    return Event(**event)


def parse_json(text: bytes, what: str) -> Any:
    if len(text) > MAX_EVENT_BYTES and len(text.rstrip()) > MAX_EVENT_BYTES:
        raise BadEvent(f"{what}: is over {MAX_EVENT_BYTES >> 20} MiB; send a smaller one")
    try:
        return from_json(text, cache_strings="keys")
    except ValueError as error:
        many = "; many events go one a line, as application/x-ndjson"
        hint = many if "trailing characters" in str(error) else ""
        raise BadEvent(f"{what}: is not JSON in UTF-8 ({error}){hint}") from None
