"""Work out, from the first lines of delimited text, the separator and where the rows start."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from statistics import median_low

from service.tables.base import Options, Report, TableError, quote
from service.tables.cells import MISSING
from service.tables.names import fold, is_position
from service.tables.records import Record, records

SAMPLE_RECORDS = 300
# In order of preference: a comma may be a decimal mark, and a space may be anything.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
FIGURES = re.compile(r"[-+$€£]?[.,]?\d[-+\d.,:/ eETZ%€]*")


@dataclass
class Layout:
    separator: str
    names: list[str]
    """Of the columns, without that of row names."""
    row_names: bool
    fields: int
    """Cells in a usual line, including empty ones after the last column."""
    header: list[str] | None
    start: int
    """Index of the first line of data."""

    @property
    def width(self) -> int:
        return len(self.names) + self.row_names


def find_layout(lines: list[str], target: str, options: Options, report: Report) -> Layout:
    name = None if is_position(target) else fold(target)
    separator = _separator(lines, name, options.separator)
    report.note(f"Columns are separated by {SEPARATORS.get(separator, repr(separator))}.")
    rows = _sample(lines, separator)
    if not rows:
        raise TableError("The file has no rows, only separators. Export it again.")
    fields = _usual_length(rows)

    named = _row_naming(name, rows) if options.header is not False else None
    top = _first_full_row(rows, fields) if named is None else named
    if top:
        title = quote(lines[rows[0].start])
        report.note(f"Skipped the title above line {rows[top].start + 1}: {title}.")
    has_header = options.header
    if has_header is None:
        has_header = named is not None or _is_header(rows[top].cells, rows[top + 1 :])
    body = rows[top + has_header :]
    if not body:
        raise TableError("The file has a header but no rows. Export it again.")
    if has_header and _is_units(body[0].cells, body[1:]):
        units = body.pop(0).start
        report.note(f"Skipped line {units + 1}, which holds units: {quote(lines[units])}.")

    fields = _usual_length(body)
    header = _header_cells(rows[top].cells, separator) if has_header else None
    names, row_names = _names(header, body, fields)
    if header is None:
        report.note(f"There is no header, so the columns are column1 to column{len(names)}.")
    if row_names:
        report.note("The first column has no name: it is taken for row names, and left out.")
    fields = max(fields, len(names) + row_names)
    return Layout(separator, names, row_names, fields, header, body[0].start)


def _sample(lines: list[str], separator: str) -> list[Record]:
    return [
        Record(record.start, [cell.strip() for cell in record.cells])
        for record in islice(records(lines, separator), SAMPLE_RECORDS)
    ]


def _usual_length(rows: list[Record]) -> int:
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda length: (counts[length], length), default=0)


def _separator(lines: list[str], name: str | None, given: str | None) -> str:
    if given is not None:
        given = {"tab": "\t", "\\t": "\t", "space": " "}.get(given, given)
        if len(given) != 1 or not given.isascii() or given in '"\r\n':
            raise TableError(f"--separator takes one character, 'tab' or 'space', not {given!r}.")
        return given

    def merit(separator: str) -> tuple[bool, bool, bool, float]:
        rows = _sample(lines, separator)
        length = _usual_length(rows)
        if length < 2:
            return False, False, False, 0
        share = sum(len(row.cells) == length for row in rows) / len(rows)
        return share >= 0.5, _row_naming(name, rows) is not None, separator != " ", share

    merits = {separator: merit(separator) for separator in SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    if not any(merits[best]):
        raise TableError(
            f"Found only one column in {quote(next(filter(str.strip, lines)))}. A table needs "
            "a target and features; if it has them, name what parts them with --separator."
        )
    return best


def _filled(row: Record) -> int:
    return sum(map(bool, row.cells))


def _row_naming(name: str | None, rows: list[Record]) -> int | None:
    """The row that names the target. A title may mention it too, so the fullest row wins."""
    length = _usual_length(rows)
    naming = [
        i
        for i, row in enumerate(rows)
        if name is not None and len(row.cells) >= length - 1 and name in map(fold, row.cells)
    ]
    return max(naming, key=lambda i: min(_filled(rows[i]), length), default=None)


def _first_full_row(rows: list[Record], fields: int) -> int:
    """The first row that is no title. One with a figure in its full set of cells may be data."""
    usual = median_low(map(_filled, rows))
    for i, row in enumerate(rows):
        figures = len(row.cells) == fields and any(map(_is_figure, row.cells))
        if len(row.cells) == fields - 1 and i + 1 < len(rows):
            fits = not _is_header(rows[i + 1].cells, rows[i + 2 :])  # a header as R writes it
        else:
            fits = len(row.cells) in (fields, fields + 1)
        if fits and (2 * _filled(row) > usual or (figures and i == 0)):
            return i
    return 0


def _is_figure(cell: str) -> bool:
    return FIGURES.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    return not _is_figure(cell) and cell.lower() not in MISSING


def _columns_below(cells: list[str], body: list[Record]) -> list[tuple[str, list[str]]]:
    """Each cell, with the values that are below it."""
    rows = [row.cells for row in body if len(row.cells) >= len(cells)]
    return [
        (cell, [row[i] for row in rows if row[i].lower() not in MISSING])
        for i, cell in enumerate(cells)
    ]


def _above_figures(cells: list[str], body: list[Record]) -> list[str]:
    return [
        cell
        for cell, below in _columns_below(cells, [row for row in body if row.cells != cells])
        if sum(map(_is_figure, below)) > 0.8 * len(below)
    ]


def _is_header(cells: list[str], body: list[Record]) -> bool:
    numbered = [cell for cell in cells if cell]
    if len(numbered) > 2 and numbered == [str(i) for i in range(len(numbered))]:
        return True  # as pandas heads columns that have no names
    if above := _above_figures(cells, body):
        return 2 * sum(map(_is_word, above)) >= max(1, sum(map(bool, above)))
    return not any(cell in below for cell, below in _columns_below(cells, body))


def _is_units(cells: list[str], body: list[Record]) -> bool:
    above = _above_figures(cells, body)
    recurs = any(cell in below for cell, below in _columns_below(cells, body))
    return any(map(_is_word, above)) and not any(map(_is_figure, above)) and not recurs


def _header_cells(cells: list[str], separator: str) -> list[str]:
    """Without the comment mark that NumPy puts before a header."""
    if separator == " " and cells[0] == "#":
        return cells[1:]
    return [cells[0].removeprefix("# "), *cells[1:]]


def _used(cells: list[str]) -> int:
    return max((i for i, cell in enumerate(cells, 1) if cell), default=0)


def _names(header: list[str] | None, body: list[Record], fields: int) -> tuple[list[str], bool]:
    """The columns' names, and whether a column of row names comes before them."""
    width = max(_used(row.cells) for row in body if len(row.cells) == fields)
    cells = [] if header is None else header[: _used(header)]
    firsts = [row.cells[0] for row in body]
    if header is not None and len(header) == width - 1 and len(set(firsts)) == len(firsts):
        cells = ["", *cells]  # R writes no cell above the row names
    row_names = cells[:1] in ([""], ["Unnamed: 0"]) and len(set(firsts)) > len(firsts) / 2
    cells = (cells + [""] * (width - len(cells)))[row_names:]
    return [cell or f"column{i}" for i, cell in enumerate(cells, 1)], row_names
