"""CSV and its kin. Arrow parses a chunk that has one tidy row a line, which is nearly always."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from service.tables.base import Batch, Lines, Options, Report, Rows
from service.tables.cells import MISSING
from service.tables.columns import Columns
from service.tables.layout import Layout, find_layout
from service.tables.names import choose, distinct
from service.tables.records import records
from service.tables.source import Chunk, Source

BLOCK_BYTES = 1 << 18
TOTAL = re.compile(
    r'^[,;\t| "]*(grand )?totals?:?"?([,;\t|]| +[-\d])', re.IGNORECASE | re.MULTILINE
)
NULLS = sorted({case(word) for word in MISSING for case in (str.lower, str.upper, str.title)})


def open_delimited(
    source: Source,
    chunks: Iterator[Chunk],
    target: str,
    drop: Sequence[str],
    options: Options,
    columns: Columns,
    report: Report,
) -> Rows:
    first = next(chunks)
    lines = first.lines()
    layout = find_layout(lines, target, options, report)
    columns.point_is_usual = layout.separator != ";"
    index, features = choose(layout.names, target, drop)
    names = distinct(layout.names)
    kept = {i + layout.row_names: names[i] for i in [*features, index]}
    parser = Parser(layout, kept, columns, report)
    body = Chunk.of("\n".join([*lines[layout.start :], ""]), first.first_line + layout.start)

    def batches() -> Iterator[Batch]:
        for table, numbers in parser.parse(chain([body], chunks)):
            x = table.select(range(len(features)))
            yield Batch(x, table.column(len(features)), numbers, source.bytes_read)

    return Rows(names[index], batches())


class Parser:
    def __init__(
        self, layout: Layout, kept: dict[int, str], columns: Columns, report: Report
    ) -> None:
        """`kept` names the cells to read, by position in a line. The target comes last."""
        self._layout = layout
        self._kept = kept
        self._columns = columns
        self._report = report
        self._target = list(kept.values())[-1]
        gap = f'[{re.escape(layout.separator)} "]*'
        header = gap.join(map(re.escape, layout.header or []))
        self._not_a_row = re.compile(f"^{gap}(?:{header}{gap})?\n", re.MULTILINE)

    def parse(self, chunks: Iterator[Chunk]) -> Iterator[tuple[pa.RecordBatch, Lines]]:
        """Each chunk's rows, and their lines. A row that a chunk cuts in two joins the next."""
        rest = None
        for chunk in chunks:
            if rest:
                chunk = Chunk.of(rest.text + chunk.text, rest.first_line)
            table, rest = self._tidy(chunk), None
            if table is None:
                table, lines, rest = self._untidy(chunk, last=False)
            else:
                lines = np.arange(chunk.first_line, chunk.first_line + chunk.line_count)
            yield table, lines
        if rest:
            yield self._untidy(rest, last=True)[:2]

    def _tidy(self, chunk: Chunk) -> pa.RecordBatch | None:
        """The chunk's rows, if Arrow is sure to read it as `_untidy` would."""
        separator, text = self._layout.separator, chunk.text
        if _total_row(text) is not None:
            return None
        quoted = '"' in text
        if quoted:
            last_line = text[text.rfind("\n", 0, -1) + 1 : -1]
            if f'{separator} "' in text or any(r.unclosed for r in records([last_line], separator)):
                return None
        numeric = {name for name in self._kept.values() if self._columns.is_plain_number(name)}
        table = self._arrow(chunk, quoted, numeric)
        if table is None and numeric:
            table = self._arrow(chunk, quoted, set())
        if table is None or len(table) != chunk.line_count:
            return None
        if self._has_odd_target(table.column(self._target)) and self._not_a_row.search(text):
            return None
        return table

    def _has_odd_target(self, y: pa.Array) -> bool:
        """A quick test that every chunk with a blank row or a second header passes."""
        if pa.types.is_floating(y.type):
            return bool(y.null_count)
        return not {"", self._target}.isdisjoint(pc.utf8_trim_whitespace(y.unique()).to_pylist())

    def _arrow(self, chunk: Chunk, quoted: bool, numeric: set[str]) -> pa.RecordBatch | None:
        layout = self._layout
        types = {
            str(i): pa.float64() if name in numeric else pa.string()
            for i, name in self._kept.items()
        }
        types |= {str(i): pa.null() for i in range(layout.width, layout.fields)}
        try:
            table = csv.read_csv(
                chunk.data,
                csv.ReadOptions(
                    column_names=list(map(str, range(layout.fields))), block_size=BLOCK_BYTES
                ),
                csv.ParseOptions(delimiter=layout.separator, newlines_in_values=quoted),
                csv.ConvertOptions(
                    check_utf8=False,
                    column_types=types,
                    include_columns=list(types),
                    null_values=NULLS,
                    decimal_point=self._columns.decimal_mark or ".",
                ),
            )
        except pa.ArrowInvalid:
            return None
        arrays = [column.combine_chunks() for column in table.columns[: len(self._kept)]]
        return pa.record_batch(arrays, names=list(self._kept.values()))

    def _untidy(self, chunk: Chunk, last: bool) -> tuple[pa.RecordBatch, Lines, Chunk | None]:
        """The chunk's rows, their lines, and any end of it that must wait for the next chunk."""
        layout, lines = self._layout, chunk.lines()
        width, rest = layout.width, None
        rows, numbers = [], []
        total = _total_row(chunk.text)
        for start, cells, unclosed in records(lines, layout.separator, width):
            number = chunk.first_line + start
            if (unclosed or start == total) and not last:
                rest = Chunk.of("\n".join([*lines[start:], ""]), number)
                break
            if start == total:
                self._report.note(f"Skipped the totals on line {number}.")
            elif cells == layout.header:
                self._report.note("Skipped the header where it is repeated.")
            elif len(cells) < width or "".join(cells[width:]).strip():
                reason = f"should have {width} cells but has {len(cells)}"
                self._report.reject(number, lines[start], reason)
            else:
                rows.append(cells)
                numbers.append(number)
        table = {
            name: pa.array([row[i] for row in rows], pa.string()) for i, name in self._kept.items()
        }
        return pa.record_batch(table), np.array(numbers, np.int64), rest


def _total_row(text: str) -> int | None:
    """The index of the last line, if it is labelled "Total" and no line above it is."""
    end = len(text)
    while end and text[end - 1] in '\n,;\t| "':
        end -= 1
    start = text.rfind("\n", 0, end) + 1
    if TOTAL.match(text, start) and not TOTAL.search(text, 0, start):
        return text.count("\n", 0, start)
    return None
