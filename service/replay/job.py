"""What a replay is asked to do, and how far it has come. Light to import."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

MAX_EXAMPLES = 10


@dataclass(frozen=True)
class Job:
    file: str
    target: str
    drop: Sequence[str]
    options: dict[str, Any]
    """The fields of `tables.Options`."""
    learner: str | dict[str, Any] | None
    scale: str | None
    delay: int
    check: bool
    url: str | None
    model: str | None


@dataclass
class Reading:
    """What is known of the table so far."""

    target: str
    spec: dict[str, Any]
    """Of a new model for it."""
    notes: list[str]
    malformed_examples: list[str]
    total_bytes: int | None
    bytes_read: int = 0
    without_target: int = 0
    malformed: int = 0
    warnings: list[str] = field(default_factory=list)


@dataclass
class Tally:
    """What the model made of the rows that it was given."""

    events: int = 0
    duplicates: int = 0
    refused: int = 0
    examples: list[str] = field(default_factory=list)

    def refuse(self, line: int, reason: str) -> None:
        self.refused += 1
        if len(self.examples) < MAX_EXAMPLES:
            self.examples.append(f"Line {line}: {reason}")


class Destination(Protocol):
    """A model that takes the table's rows."""

    def feed(self, tally: Tally) -> Iterator[Reading]:
        """Learn the whole table, pausing after each piece."""

    def learner(self) -> str: ...

    def metrics(self) -> dict[str, Any]: ...

    def check(self) -> dict[str, Any]: ...
