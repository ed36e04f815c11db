"""What the readers of all formats share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Task = Literal["binary", "multiclass", "regression"]
Lines = NDArray[np.int64]

MAX_EXAMPLES = 10


class TableError(ValueError):
    """The table cannot be read. The message names the cause and the fix."""


@dataclass(frozen=True)
class Options:
    """Overrides, named as the command's options are. None means: work it out."""

    task: Task | None = None
    classes: tuple[str, ...] | None = None
    separator: str | None = None
    header: bool | None = None
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    encoding: str = "utf-8"


@dataclass
class Batch:
    """Consecutive rows of a table. A column's type may differ from one batch to the next."""

    x: pa.RecordBatch | list[dict[str, Any]]
    """The features: columns or, from NDJSON, one object a row."""
    y: pa.Array
    """The targets, null where a row has none."""
    lines: Lines
    """The line on which each row starts (in Parquet, its row number), counted from 1."""
    bytes_read: int
    """How far into the file, as stored, the reader had come."""
    ids: list[Any] | None = None
    weights: list[Any] | None = None
    """Like `ids`, only for NDJSON events; None for an event that has none."""
    text_keys: Sequence[str] = ()
    """Of NDJSON rows: the keys whose strings are read as a column of a table would be."""

    def __len__(self) -> int:
        return len(self.lines)

    def column(self, name: str | None) -> pa.Array:
        """A feature column (of objects, only the strings) or, for None, the targets."""
        if name is None:
            return self.y
        if not isinstance(self.x, list):
            return self.x.column(name)
        values = (row.get(name) for row in self.x)
        return pa.array([value if type(value) is str else None for value in values], pa.string())


@dataclass
class Rows:
    """An opened file: its target's name, and its batches with values still as they were spelled."""

    target: str
    batches: Iterator[Batch]


@dataclass
class Report:
    """What the reader chose, and the lines that it could not make rows of."""

    notes: list[str] = field(default_factory=list)
    malformed: int = 0
    examples: list[str] = field(default_factory=list)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def reject(self, line: int, text: str, reason: str) -> None:
        self.malformed += 1
        if len(self.examples) < MAX_EXAMPLES:
            self.examples.append(f"Line {line} {reason}: {quote(text)}")


def quote(value: str) -> str:
    """A value from the file, short and safe to print."""
    return repr(value if len(value) <= 60 else value[:57] + "...")
