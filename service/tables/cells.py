"""Small operations on a column of strings."""

import pyarrow as pa
import pyarrow.compute as pc

from service.tables.base import Lines, quote

MISSING = frozenset(
    ["", "?", "na", "n/a", "n.a.", "nan", "-nan", "nat", "null", "<na>", "\\n", "#n/a", "#na"]
    + [f"#{error}" for error in ("div/0!", "name?", "null!", "num!", "ref!", "value!")]
)
# Among words these may be meant: a category "none", or the classes "+" and "-".
MISSING_UNLESS_TEXT = frozenset(["none", "nil", "missing", "-", "--", "\u2013", "\u2014", "."])


def clean(values: pa.Array) -> pa.Array:
    """Strings without the differences that nobody sees, and null for the missing."""
    values = values.cast(pa.string())
    distinct = values.unique()
    cells = distinct
    if pc.string_is_ascii(cells).false_count:
        cells = pc.replace_substring(pc.utf8_normalize(cells, "NFC"), "\xa0", " ")
    cells = blank(pc.utf8_trim_whitespace(cells), MISSING)
    return values if cells.equals(distinct) else cells.take(pc.index_in(values, distinct))


def blank(cells: pa.Array, spellings: frozenset[str]) -> pa.Array:
    """The cells, with null for those spelled in one of these ways, in any letter case."""
    found = pc.is_in(pc.ascii_lower(cells), pa.array(spellings))
    return pc.if_else(found, None, cells) if found.true_count else cells


def matching(cells: pa.Array, pattern: str) -> pa.BooleanArray:
    return pc.match_substring_regex(cells, f"^(?i:{pattern})$")


def first_where(mask: pa.BooleanArray, cells: pa.Array, lines: Lines) -> str:
    """The first such cell, for a message."""
    row = pc.index(mask, True).as_py()
    return f"{quote(cells[row].as_py())} on line {lines[row]}"
