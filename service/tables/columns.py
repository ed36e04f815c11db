"""Give each column of strings its type. The first values that a column has decide how it is read.

A cell that does not fit later on is kept as text. Its batch then has that column as strings, with
the other cells spelled as an event's strings are: JSON numbers and ISO 8601 dates.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from service.tables import dates, numbers
from service.tables.base import Batch, Lines, Options, Report, TableError, quote
from service.tables.cells import MISSING_UNLESS_TEXT, blank, clean, first_where, matching

Kind = Literal["number", "date", "boolean", "code", "text"]
Ahead = Callable[[], Iterator[Batch]]

SAMPLE_CELLS = 2000
BOOLEAN = "true|false"


@dataclass
class Column:
    name: str
    is_target: bool
    kind: Kind | None = None
    mark: str | None = None
    order: str | None = None
    is_mixed: bool = False

    def cells_ahead(self, ahead: Ahead) -> Iterator[pa.Array]:
        for batch in ahead():
            values = batch.column(None if self.is_target else self.name)
            if _is_text(values):
                yield clean(values)


class Columns:
    def __init__(self, options: Options, report: Report) -> None:
        self._options = options
        self._report = report
        self._columns: dict[str, Column] = {}
        self.decimal_mark = {"point": ".", "comma": ",", None: None}[options.decimal]
        """The file's: it settles a column whose own cells do not."""
        self.point_is_usual = True
        """Whether 1.234 is a fraction when nothing in the file says either way."""

    def is_plain_number(self, name: str) -> bool:
        """Whether a parser that is given the file's decimal mark may convert the column."""
        column = self._columns.get(name)
        if column is None or column.kind != "number":
            return False
        if self.decimal_mark is None:
            return self.point_is_usual
        return column.mark in (None, self.decimal_mark)

    def codes(self) -> list[str]:
        return [c.name for c in self._columns.values() if c.kind == "code" and not c.is_target]

    def convert(self, batch: Batch, target: str, ahead: Ahead) -> Batch:
        features = batch.text_keys if isinstance(batch.x, list) else batch.x.schema.names
        arrays = {name: batch.column(name) for name in features} | {target: batch.y}
        text = {name: clean(values) for name, values in arrays.items() if _is_text(values)}
        # Every column is examined before any is read, since one may settle another's decimal mark.
        for name, cells in text.items():
            self._examine(self._columns.setdefault(name, Column(name, name == target)), cells)
        for name, values in arrays.items():
            if name in text:
                arrays[name] = self._read(self._columns[name], text[name], batch.lines, ahead)
            elif pa.types.is_decimal(values.type):
                arrays[name] = values.cast(pa.float64())
        y = arrays.pop(target)
        if isinstance(batch.x, list):
            _write_back(arrays, batch.x)
        elif arrays:
            batch = replace(batch, x=pa.record_batch(arrays))
        return replace(batch, y=y)

    def _examine(self, column: Column, cells: pa.Array) -> None:
        if column.kind is None:
            column.kind = _kind(cells)
            if column.kind == "code" and column.is_target and self._options.task == "regression":
                column.kind = "number"
            if column.kind == "code":
                self._report.note(f"{quote(column.name)} has leading zeros, so it is read as text.")
        if column.kind == "number" and column.mark is None and self._options.decimal is None:
            column.mark = numbers.decimal_mark(_sample(cells)) or numbers.decimal_mark(cells)
            self.decimal_mark = self.decimal_mark or column.mark

    def _read(self, column: Column, cells: pa.Array, lines: Lines, ahead: Ahead) -> pa.Array:
        if column.kind in ("text", "code") or (column.kind is None and column.is_target):
            return cells
        cells = blank(cells, MISSING_UNLESS_TEXT)
        if column.kind is None:
            return cells
        if column.kind == "date":
            if not _is_text(values := dates.typed(cells)):
                return values
            return dates.parse(cells, self._order(column, cells, lines, ahead))
        if column.kind == "boolean":
            truth = pc.equal(pc.ascii_lower(cells), "true")
            values = pc.if_else(matching(cells, BOOLEAN), truth, None)
        else:
            values = self._numbers(column, cells, lines, ahead)
        if values.null_count == cells.null_count:
            return values
        if not column.is_mixed:
            column.is_mixed = True
            odd = first_where(pc.and_(values.is_null(), cells.is_valid()), cells, lines)
            self._report.note(
                f"{quote(column.name)} is mostly {column.kind}s; "
                f"other cells, such as {odd}, are kept as text."
            )
        return pc.coalesce(values.cast(pa.float64()).cast(pa.string()), cells)

    def _numbers(self, column: Column, cells: pa.Array, lines: Lines, ahead: Ahead) -> pa.Array:
        mark = column.mark or self.decimal_mark or self._settle_mark(column, cells, lines, ahead)
        if mark == ",":
            self._report.note("Numbers have a decimal comma.")
        else:
            try:
                return cells.cast(pa.float64())
            except pa.ArrowInvalid:
                pass
        values = numbers.parse(cells, mark)
        if values.null_count > cells.null_count:
            # What only the other mark makes a number of cannot be misread.
            values = pc.coalesce(values, numbers.parse(cells, numbers.OTHER_MARK[mark]))
        return values

    def _settle_mark(self, column: Column, cells: pa.Array, lines: Lines, ahead: Ahead) -> str:
        doubtful = matching(cells, numbers.AMBIGUOUS)
        if self.point_is_usual:
            doubtful = pc.and_(doubtful, pc.match_substring(cells, ","))
        if not doubtful.true_count:
            return "."
        column.mark = next(filter(None, map(numbers.decimal_mark, column.cells_ahead(ahead))), None)
        if column.mark is None:
            raise TableError(
                f"In column {quote(column.name)}, {first_where(doubtful, cells, lines)} may have "
                "a decimal mark or a thousands separator. Pass --decimal point or --decimal comma."
            )
        return column.mark

    def _order(self, column: Column, cells: pa.Array, lines: Lines, ahead: Ahead) -> str:
        column.order = column.order or self._options.dates or dates.order(cells)
        if column.order is None and (doubtful := dates.ambiguous(cells)).true_count:
            proofs = map(dates.order, column.cells_ahead(ahead))
            column.order = next(filter(None, proofs), None)
            if column.order is None:
                raise TableError(
                    f"In column {quote(column.name)}, {first_where(doubtful, cells, lines)} may "
                    "have the day or the month first, and the other dates do not settle it. "
                    "Pass --dates day-first or --dates month-first."
                )
        order = column.order or "day-first"
        other = "month-first" if order == "day-first" else "day-first"
        if (wrong := matching(cells, dates.PROOF[other])).true_count:
            raise TableError(
                f"Column {quote(column.name)} is read {order}, but has "
                f"{first_where(wrong, cells, lines)}. Write all its dates one way, "
                f"or pass --dates {other} if they all are that."
            )
        if column.order and matching(_sample(cells), dates.BY_ORDER[order]).true_count:
            self._report.note(f"Dates in {quote(column.name)} are read {order}.")
        return order


def _write_back(arrays: dict[str, pa.Array], rows: list[dict[str, Any]]) -> None:
    for key, values in arrays.items():
        jsonable = values.cast(pa.string()) if pa.types.is_temporal(values.type) else values
        for row, value in zip(rows, jsonable.to_pylist(), strict=True):
            if type(row.get(key)) is str:
                row[key] = value


def _is_text(values: pa.Array) -> bool:
    kind = values.type.value_type if pa.types.is_dictionary(values.type) else values.type
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _sample(cells: pa.Array) -> pa.Array:
    cells = cells.drop_null()
    return cells[:: max(1, len(cells) // SAMPLE_CELLS)]


def _kind(cells: pa.Array) -> Kind | None:
    sample = blank(_sample(cells), MISSING_UNLESS_TEXT).drop_null()
    if not len(sample):
        return None
    if 2 * numbers.count(sample) > len(sample):
        return "code" if matching(cells, numbers.CODE).true_count else "number"
    if dates.are_most(sample):
        return "date"
    return "boolean" if not matching(sample, BOOLEAN).false_count else "text"
