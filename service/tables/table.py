"""Open a file in whichever format it has, and hand out its rows."""

import os
import re
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain
from typing import Self

from service.tables import parquet
from service.tables.base import Batch, Options, Report, Rows, TableError
from service.tables.columns import Columns
from service.tables.delimited import open_delimited
from service.tables.lookahead import Lookahead
from service.tables.ndjson import open_ndjson
from service.tables.source import Source, reading
from service.tables.target import Target

JSON_START = re.compile(r'\s*((```|#|//).*\n\s*){0,20}(\[\s*)?\{\s*["}]')


def open_table(
    path: str | os.PathLike[str],
    target: str,
    drop: Sequence[str] = (),
    options: Options | None = None,
) -> "Table":
    """Open a file, or standard input for "-", and read enough of it to know the task.

    Raises TableError, as iterating may too. Use the table in a `with` block, which closes it.
    """
    path = os.fspath(path)
    with ExitStack() as resources, reading(path):
        return Table(path, target, drop, options or Options(), resources)


class Table:
    """Yields each row of the file once, in batches, including the rows that have no target."""

    def __init__(
        self, path: str, target: str, drop: Sequence[str], options: Options, resources: ExitStack
    ) -> None:
        self._path = path
        self._report = Report()
        self._columns = Columns(options, self._report)
        source = Source(path, resources)
        rows = self._open(source, target, drop, options, resources)
        spool = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._raw = Lookahead(filter(len, rows.batches), spool)

        self.target = rows.target
        """The target column's name, as the file spells it."""
        self.total_bytes = source.size
        """None for a pipe."""
        self.bytes_read = 0
        """Out of `total_bytes`, up to the end of the last batch yielded."""

        self._batches = map(self._typed, self._raw)
        self._first = next(self._batches, None)
        if self._first is None:
            raise TableError(" ".join(["The file has no rows.", *self._report.examples[:1]]))
        targets = (batch.y for batch in chain([self._first], self._raw.ahead()))
        self._target = Target(self.target, targets, options, self._report)
        self.task = self._target.task
        self.classes = self._target.classes
        """Negative then positive for a binary task; otherwise only if the options gave them."""
        self._resources = resources.pop_all()

    @property
    def notes(self) -> list[str]:
        """What the reader chose, in sentences. Later rows may add to them."""
        return self._report.notes

    @property
    def malformed(self) -> int:
        """How many lines so far could not be made into rows."""
        return self._report.malformed

    @property
    def malformed_examples(self) -> list[str]:
        """The first few of those, each with its line and the reason."""
        return self._report.examples

    @property
    def categories(self) -> list[str]:
        """Columns of codes, where "10001" is as much a category as "02134" is."""
        return self._columns.codes()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Batch:
        with reading(self._path):
            batch, self._first = self._first or next(self._batches), None
        self.bytes_read = batch.bytes_read
        return replace(batch, y=self._target.convert(batch.y))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def _typed(self, batch: Batch) -> Batch:
        return self._columns.convert(batch, self.target, self._raw.ahead)

    def _open(
        self,
        source: Source,
        target: str,
        drop: Sequence[str],
        options: Options,
        resources: ExitStack,
    ) -> Rows:
        if source.magic == parquet.MAGIC:
            return parquet.open_parquet(source, target, drop, self._report, resources)
        chunks = source.chunks(options.encoding)
        first = next(chunks, None)
        if first is None or first.text.isspace():
            raise TableError("The file is empty. Export it again.")
        chunks = chain([first], chunks)
        if JSON_START.match(first.text):
            return open_ndjson(source, chunks, target, drop, self._report)
        return open_delimited(source, chunks, target, drop, options, self._columns, self._report)
