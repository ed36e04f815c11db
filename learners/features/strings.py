"""What a string in an event means: a number, a moment, a category or free text."""

import math
import re
import unicodedata
from datetime import datetime, time

import regex

from learners.features.block import END, ONE, PLAIN, Features

_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?"
_MOMENT = r"[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{2}:[0-9]{2}"
NOT_BARE = rf"[^!-~]|^(?:$|{_NUMBER}$|{_MOMENT})"
"""A string in which this finds nothing is a category as it stands."""
_is_number = re.compile(_NUMBER).fullmatch
_starts_as_moment = re.compile(_MOMENT).match

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\u30fc"
_find_words = regex.compile(rf"[[\w\p{{M}}]--[{_UNSPACED}]]+|\p{{S}}", regex.V1).findall
_find_pairs = regex.compile(rf"[{_UNSPACED}]{{2}}|(?<![{_UNSPACED}])[{_UNSPACED}]").findall
_find_prose = regex.compile(rf"\S\s+\S|[{_UNSPACED}]{{4}}").search

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


def as_number(text: str) -> float | None:
    """The value of a finite JSON number. `"007"` and `"1e999"` are codes, not numbers."""
    return value if _is_number(text) and math.isfinite(value := float(text)) else None


def as_moment(text: str) -> list[str] | None:
    """The parts of an ISO 8601 date or time, by the clock as it is written."""
    if not _starts_as_moment(text):
        return None
    try:
        if text[2] == ":":
            return [f"hour={time.fromisoformat(text).hour}"]
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    day = [f"weekday={_WEEKDAYS[moment.weekday()]}", f"month={moment.month}"]
    return day if len(text) == len("2000-01-01") else [f"hour={moment.hour}", *day]


def is_prose(text: str) -> bool:
    return _find_prose(text) is not None


def printable(text: str) -> str:
    """Text fit for a feature's name, which is UTF-8 and which a NUL would end."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).encode(errors="replace").decode()
    return text.replace(END, "\N{SYMBOL FOR NULL}")


def indicators(prefix: str, names: list[str]) -> Features:
    """Features that are 1 when present."""
    if not names:
        return "", b""
    start = PLAIN + prefix
    return f"{start}{(END + start).join(names)}{END}", ONE * len(names)


def words(text: str) -> list[str]:
    """The distinct words, in lower case. Scripts written without spaces give letter pairs."""
    text = unicodedata.normalize("NFKC", text).casefold()
    found = _find_words(text)
    if not text.isascii():
        found += _find_pairs(text, overlapped=True)
    return list(dict.fromkeys(found))
