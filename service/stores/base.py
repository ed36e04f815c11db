"""What the server needs of a store: a list of models, and for each a log and its snapshots."""

from collections.abc import Awaitable
from typing import NamedTuple, Protocol

from service.events.entries import Entry
from service.snapshots.codec import Snapshot

Position = int
"""Of an entry in its log. Later entries have higher ones, and 0 is before them all."""


class Key(NamedTuple):
    name: str
    generation: str
    """Tells a model from an earlier or later one of the same name."""


class Appended(NamedTuple):
    position: Position
    previous: Position | None
    """The entry just before it, or None if nobody else can write to this store."""


class Page(NamedTuple):
    entries: list[Entry]
    position: Position
    """Of the last of them."""


class Stored(NamedTuple):
    heads: list[tuple[Position, bytes]]
    """A model's snapshots, newest first."""
    parts: dict[str, bytes]


class Store(Protocol):
    """A method that cannot do its job raises `Unavailable`; for a deleted model, `NotFound`."""

    def own_secret(self) -> bytes | None:
        """What signs pickled state if HEADRACE_SECRET is not set. A shared store has none."""

    async def models(self) -> list[Key]: ...

    async def create(self, key: Key, snapshot: Snapshot) -> bool:
        """Add a model with its snapshot at position 0, unless its name is taken."""

    async def delete(self, key: Key) -> None:
        """Remove all that belongs to the model, at once."""

    def append(self, key: Key, entry: Entry) -> Awaitable[Appended]:
        """Start storing an entry. Entries keep the order of the calls; done means durable."""

    async def read(self, key: Key, after: Position, until: Position | None = None) -> Page:
        """The next entries, up to and including `until`. An empty page means there are none."""

    async def load(self, key: Key) -> Stored: ...

    async def part_names(self, key: Key) -> set[str]: ...

    async def save(self, key: Key, position: Position, snapshot: Snapshot, keep: Position) -> None:
        """Add a snapshot. Keep only it, the one at `keep`, and the log from there on."""

    async def close(self) -> None: ...
