"""Numbers as people write them: 1,234.5 and 1.234,5 and $12 and 7%."""

import pyarrow as pa
import pyarrow.compute as pc

from service.tables.cells import matching

OTHER_MARK = {".": ",", ",": "."}
CURRENCY = "[$€£¥₹]"
GAP = "[ '\u2019]"
CODE = r"0\d+"
AMBIGUOUS = r"\D*[1-9]\d{0,2}[.,]\d{3}\D*"


def _pattern(mark: str) -> str:
    group = f"(?:[{OTHER_MARK[mark]}]|{GAP})"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})"
    digits = rf"(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?"
    return rf"[-+]?(?:{CURRENCY} ?-?)?(?:{digits}|inf|infinity)(?: ?(?:{CURRENCY}|%))?"


PATTERNS = {mark: _pattern(mark) for mark in OTHER_MARK}


def plain(cells: pa.Array) -> pa.Array:
    """With ASCII digits, spaces and minus signs."""
    if not pc.string_is_ascii(cells).false_count:
        return cells
    return pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "\u2212", "-")


def count(cells: pa.Array) -> int:
    """How many cells are numbers with one decimal mark or the other."""
    return int(matching(plain(cells), "|".join(PATTERNS.values())).true_count)


def decimal_mark(cells: pa.Array) -> str | None:
    """The mark with which more of the cells are numbers, if there is one."""
    cells = cells.filter(pc.invert(pc.ascii_is_decimal(cells)))
    point, comma = (matching(plain(cells), PATTERNS[mark]).true_count for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def parse(cells: pa.Array, mark: str) -> pa.Array:
    """Floats, with null for a cell that is no number."""
    cells = plain(cells)
    cells = pc.if_else(matching(cells, PATTERNS[mark]), cells, None)
    bare = pc.replace_substring_regex(cells, f"[{OTHER_MARK[mark]}%+]|{CURRENCY}|{GAP}", "")
    bare = pc.replace_substring(pc.replace_substring(bare, mark, "."), "--", "")
    values = bare.cast(pa.float64())
    return pc.if_else(pc.ends_with(cells, "%"), pc.divide(values, 100), values)
