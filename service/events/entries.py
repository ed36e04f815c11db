"""What a log holds, and how it is read.

An entry is a few fields of bytes. A server's own entries carry the model's generation and the
time. Any other is a producer's: it can hold events and nothing else.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any, cast

import msgspec

from learners.features.reader import Reader
from service.events import fields, ndjson
from service.events.batch import Batch, Verb

Entry = dict[bytes, bytes]

MAX_PRODUCER_LENGTH = 256
MAX_SEQ = 2**62


@dataclass
class Clock:
    """The time, ahead of an entry's content."""

    time: float


@dataclass
class Command:
    name: str
    arguments: dict[str, Any]


class End:
    """The end of an entry that had a time. Whatever has happened so far happened by then."""


Item = Clock | Batch | Command | End


def events(
    verb: Verb, body: bytes, *, arrow: bool = False, producer: str | None = None, seq: int = 0
) -> Entry:
    entry = {b"verb": verb.encode(), b"arrow" if arrow else b"batch": body}
    if producer is not None:
        entry |= {b"producer": producer.encode(), b"seq": b"%d" % seq}
    return entry


def as_line(event: bytes) -> bytes:
    """A carriage return is to JSON just what a newline is, but does not end a line."""
    return event.replace(b"\n", b"\r")


def command(name: str, /, **arguments: Any) -> Entry:
    return {b"command": name.encode(), b"arguments": msgspec.json.encode(arguments)}


def signed(entry: Entry, generation: str, time: float) -> Entry:
    """A server's own entry. With nothing else in it, it is a tick of the clock."""
    return {b"generation": generation.encode(), b"time": b"%.6f" % time, **entry}


def read(
    entries: Iterable[Entry], generation: str, reader: Reader, size: Callable[[], int]
) -> Iterator[Item]:
    """What the entries ask for, in order, with at most `size()` events in a batch."""
    index = 0
    for whole, group in groupby(entries, lambda e: b"generation" in e or b"batch" in e):
        if not whole:
            while singles := list(islice(group, size())):
                batch = fields.read_entries(reader, singles)
                batch.entries = range(index, index := index + len(singles))
                yield batch
            continue
        for entry in group:
            if entry.get(b"generation") == generation.encode():
                yield Clock(float(entry[b"time"]))
                yield from content(entry, reader, size)
                yield End()
            else:
                for batch in _producers_batch(entry, reader, size):
                    batch.entries = [index] * len(batch)
                    yield batch
            index += 1


def content(entry: Entry, reader: Reader, size: Callable[[], int]) -> Iterator[Batch | Command]:
    if b"command" in entry:
        yield Command(entry[b"command"].decode(), msgspec.json.decode(entry[b"arguments"]))
    else:
        yield from _batches(entry, reader, size)


def _batches(entry: Entry, reader: Reader, size: Callable[[], int]) -> Iterator[Batch]:
    verb = cast("Verb | None", entry.get(b"verb", b"").decode() or None)
    producer, seq = entry.get(b"producer", b"").decode() or None, int(entry.get(b"seq", 0))
    if b"arrow" in entry:
        from service.events import arrow

        batches = arrow.batches(reader, verb, entry[b"arrow"], size)
    else:
        batches = ndjson.batches(reader, verb, entry.get(b"batch", b""), size)
    for batch in batches:
        batch.producer, batch.seq = producer, seq
        seq += len(batch)
        yield batch


def _producers_batch(entry: Entry, reader: Reader, size: Callable[[], int]) -> Iterator[Batch]:
    if entry.keys() - {b"batch", b"producer", b"seq"}:
        yield fields.refused(entry, "batch: its entry can have only producer and seq beside it")
    elif entry.keys() != {b"batch"} and not is_numbered(entry.get(b"producer"), entry.get(b"seq")):
        yield fields.refused(entry, NUMBERING)
    else:
        yield from _batches(entry, reader, size)


NUMBERING = (
    f"producer, seq: send both, a name of 1 to {MAX_PRODUCER_LENGTH} bytes of UTF-8 "
    "and the number of the first event, from 0"
)


def is_numbered(producer: bytes | None, seq: bytes | None) -> bool:
    return (
        producer is not None
        and seq is not None
        and 0 < len(producer) <= MAX_PRODUCER_LENGTH
        and producer.decode(errors="ignore").encode() == producer
        and seq.isdigit()
        and len(seq) < 20
        and int(seq) < MAX_SEQ
    )
