"""Dates as people write them: 31/1/24, 2024.01.31, 31 Jan 2024, Jan 31, 2024 5:00 PM."""

import pyarrow as pa
import pyarrow.compute as pc

from service.tables.cells import matching

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
ISO = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?)?"

_NAME = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r"[ \x{202f}]?(?P<half>[ap]m)? ?(?P<zone>Z|UTC|GMT|[-+]\d\d:?\d\d)?)?"
)
_CLEAR = [
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)" + _TIME,
    rf"{_WEEKDAY}{_DAY}\.?[-/ ]?{_NAME},?[-/ ]?{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_NAME}[-/ ]{_DAY},?[-/ ]{_YEAR}{_TIME}",
]
BY_ORDER = {
    "day-first": rf"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.]{_YEAR}{_TIME}",
    "month-first": rf"(?P<month>\d\d?)[-/.](?P<day>\d\d?)[-/.]{_YEAR}{_TIME}",
}
_PAST_12 = r"(?:1[3-9]|2\d|3[01])"
_UP_TO_12 = r"(?:0?[1-9]|1[0-2])"
_NO_DATE = rf"0+\.\d+\.\d+|\d+\.0+\.\d+|{_PAST_12}\.{_PAST_12}\.\d+"
PROOF = {
    "day-first": rf"{_PAST_12}[-/.]{_UP_TO_12}[-/.]\d\d.*",
    "month-first": rf"{_UP_TO_12}[-/.]{_PAST_12}[-/.]\d\d.*",
}


def are_most(cells: pa.Array) -> bool:
    """Whether most cells are dates. Versions, such as 2.0.11, only look the part."""
    shaped = sum(matching(cells, form).true_count for form in [*_CLEAR, BY_ORDER["day-first"]])
    return bool(2 * shaped > len(cells) and 10 * matching(cells, _NO_DATE).true_count < shaped)


def order(cells: pa.Array) -> str | None:
    """The order that more of the cells prove, if there is one."""
    day, month = (matching(cells, proof).true_count for proof in PROOF.values())
    return None if day == month else "day-first" if day > month else "month-first"


def ambiguous(cells: pa.Array) -> pa.BooleanArray:
    """The cells that are one date with the day first and another with the month first."""
    parts = pc.extract_regex(cells, f"^(?i:{BY_ORDER['day-first']})$")
    day, month = (pc.struct_field(parts, name).cast(pa.int8()) for name in ("day", "month"))
    return pc.and_(pc.not_equal(day, month), pc.less_equal(pc.max_element_wise(day, month), 12))


def parse(cells: pa.Array, order: str) -> pa.Array:
    """A date or timestamp column. If that would lose a cell or a time zone, ISO 8601 strings."""
    encoded = cells.dictionary_encode()
    cells = encoded.dictionary
    iso = pc.if_else(matching(cells, ISO), cells, None)
    for form in [BY_ORDER[order], *_CLEAR]:
        if not iso.null_count:
            break
        iso = pc.coalesce(iso, _to_iso(pc.extract_regex(cells, f"^(?i:{form})$")))
    return typed(pc.coalesce(iso, cells)).take(encoded.indices)


def typed(iso: pa.Array) -> pa.Array:
    """Dates or timestamps if all the cells are ISO 8601 without a zone; else the cells."""
    try:
        timed = pc.match_substring(iso, ":").true_count
        return iso.cast(pa.timestamp("us") if timed else pa.date32())
    except pa.ArrowInvalid:
        return iso


def _to_iso(parts: pa.StructArray) -> pa.Array:
    def part(name: str) -> pa.Array:
        return pc.ascii_lower(pc.struct_field(parts, name))

    def padded(values: pa.Array) -> pa.Array:
        return pc.ascii_lpad(values.cast(pa.string()), 2, "0")

    join = pc.binary_join_element_wise
    year = part("year")
    century = pc.if_else(pc.less(year, "69"), "20", "19")  # as POSIX reads two digits
    year = pc.if_else(pc.equal(pc.binary_length(year), 2), join(century, year, ""), year)
    named = pc.add(pc.index_in(part("month"), pa.array(MONTHS)), 1)
    date = join(year, pc.coalesce(padded(named), padded(part("month"))), padded(part("day")), "-")

    hour, half = padded(part("hour")).cast(pa.int64()), part("half")
    hour = pc.if_else(pc.and_(pc.equal(hour, 12), pc.equal(half, "am")), 0, hour)
    hour = pc.if_else(pc.and_(pc.less(hour, 12), pc.equal(half, "pm")), pc.add(hour, 12), hour)
    time = join(padded(hour), part("minute"), padded(part("second")), ":")
    zone = pc.replace_substring_regex(part("zone"), "z|utc|gmt", "Z")
    return pc.if_else(pc.equal(part("minute"), ""), date, join(date, "T", time, zone, ""))
