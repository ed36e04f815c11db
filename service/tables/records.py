"""Split untidy delimited lines one record at a time, keeping count of the lines."""

import csv
from collections.abc import Iterator
from typing import NamedTuple

MAX_CELL_CHARS = 1 << 20

csv.field_size_limit(MAX_CELL_CHARS)


class Record(NamedTuple):
    start: int
    """Index of its first line."""
    cells: list[str]
    unclosed: bool = False
    """It opens a quote that lines beyond those given may yet close."""


def records(lines: list[str], separator: str, width: int | None = None) -> Iterator[Record]:
    """The records that are not blank. A stray quote mark never joins lines."""
    start = 0
    while start < len(lines):
        base = start
        rest = (lines[i] + "\n" for i in range(base, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                end = base + reader.line_num
                if end - start > 1 and _are_rows(lines[start:end], cells, separator, width):
                    break
                if "".join(cells).strip():
                    yield Record(start, cells)
                start = end
            else:
                return
            unclosed = False
        except csv.Error as error:
            unclosed = "end of data" in str(error)
        yield Record(start, _alone(lines[start], separator, width), unclosed)
        start += 1


def _are_rows(lines: list[str], cells: list[str], separator: str, width: int | None) -> bool:
    """Whether lines that two quote marks enclose are really rows of their own."""
    if separator == "\t" and all(line.count("\t") == len(cells) - 1 for line in lines):
        return True  # quoted text that holds a tab is far rarer than a stray quote mark
    return width is not None and (len(cells) < width or any(cells[width:]))


def _alone(line: str, separator: str, width: int | None) -> list[str]:
    """The cells of a line whose quote marks do not pair up."""
    if len(line) < MAX_CELL_CHARS:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        if width is None or len(cells) == width:
            return cells
    return line.split(separator)
