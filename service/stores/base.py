"""What the server needs of a store: a list of models, and for each a log and its snapshots."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, Protocol, runtime_checkable

from service.errors import Unavailable
from service.events.entries import Entry
from service.snapshots.codec import Snapshot

Position = int
"""Of an entry in its log. Later entries have higher ones, and 0 is before them all."""

Gap = dict[str, Any]
FIRST_LOG = "first"


class Key(NamedTuple):
    name: str
    generation: str
    """Tells a model from an earlier or later one of the same name. Producers never see it."""


class Place(NamedTuple):
    """How far a state has come. A log that can lose nothing needs only the position."""

    position: Position = 0
    log: str = FIRST_LOG
    """Tells the model's log from one that took its place."""
    passed: int = 0
    """How many of the log's entries lie behind, applied or missed."""
    surplus: int = 0
    """The entries ever applied, less `passed`. Of two states, the one with more knows more."""
    gaps: tuple[Gap, ...] = ()


class Appended(NamedTuple):
    position: Position
    previous: Position | None
    """The entry just before it, or None if nobody else can write to this store."""


class Page(NamedTuple):
    entries: list[Entry]
    position: Callable[[int], Position]
    """Of the entry at an index."""
    size: int
    """In bytes."""
    more: bool
    """Whether entries may have been left for another page."""


class Stored(NamedTuple):
    heads: list[tuple[Place, bytes]]
    """A model's snapshots, newest first."""
    parts: dict[str, bytes]


class Lease(NamedTuple):
    granted: bool
    newest: Place
    """Of the newest snapshot."""
    parts: set[str]


class Store(Protocol):
    """A method that cannot do its job raises `Unavailable`; for a deleted model, `NotFound`."""

    @property
    def trouble(self) -> str | None:
        """Why writes fail, if they do."""

    def own_secret(self) -> bytes | None:
        """What signs pickled state if HEADRACE_SECRET is not set. A shared store has none."""

    def now(self) -> float:
        """The time, by a clock that all who use this store share."""

    async def models(self) -> list[Key]: ...

    async def create(self, key: Key, snapshot: Snapshot) -> bool:
        """Add a model with its snapshot at position 0, unless its name is taken."""

    async def delete(self, key: Key) -> None:
        """Remove all that belongs to the model, at once."""

    def append(self, key: Key, entry: Entry, vital: bool = False) -> Awaitable[Appended]:
        """Start storing an entry. Entries keep the order of the calls; done means durable.

        A vital entry is small, and may use the reserve of a store that is full.
        """

    async def read(self, key: Key, after: Place, until: Position | None = None) -> Page:
        """The next entries, up to and including `until`."""

    async def load(self, key: Key) -> Stored: ...

    async def lease(self, key: Key, place: Place, known: Place, urgent: bool) -> Lease:
        """Ask to write a snapshot at `place`. If the newest is not `known`, only when urgent."""

    async def save(self, key: Key, place: Place, snapshot: Snapshot, keep: Position) -> None:
        """Add a snapshot. Keep only it, the one at `keep`, and the log from there on."""

    async def close(self) -> None: ...


class Extent(NamedTuple):
    """What is left of a log, as seen from one position."""

    log: str
    trimmed: int
    added: int
    nearest: Position | None
    """The entry at that position, or else the last before it."""

    def reaches(self, place: Place) -> bool:
        """Whether the log goes on from just there."""
        if self.nearest is None:
            return self.log == place.log and self.trimmed == place.passed
        return self.log == place.log and self.nearest == place.position


class Broken(Unavailable):
    """A read found that the log does not go on from the reader's place."""

    def __init__(self, extent: Extent) -> None:
        super().__init__("the model's log has a gap, which is being mended; retry")
        self.extent = extent


class Answer(NamedTuple):
    """A prediction that a producer asked for."""

    position: Position
    line: int
    id: str
    prediction: bytes
    probabilities: bytes


@runtime_checkable
class SharedStore(Store, Protocol):
    """One that other servers and producers write to as well, and that can lose what it had."""

    @property
    def is_crowded(self) -> bool:
        """Whether logs should be cut short to make room."""

    async def watch(
        self, log_changed: Callable[[str | None], None], list_changed: Callable[[], None]
    ) -> None:
        """Connect, and tell of the first change after each read. None stands for any model."""

    async def lists(self, name: str) -> bool: ...

    async def extent(self, key: Key, position: Position) -> Extent: ...

    async def newest(self, key: Key) -> Place:
        """Of the newest snapshot."""

    async def publish(self, key: Key, log: str, answers: list[Answer]) -> None:
        """Send out those that come after the last that any server sent."""

    async def was_deleted(self, key: Key) -> bool:
        """Tells a model that somebody deleted from one that the store lost."""

    async def restore(self, key: Key, place: Place, snapshot: Snapshot) -> bool:
        """Put back a model that the store lost, unless another has taken its name."""
