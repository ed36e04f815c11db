"""The rules of `strings`, for ASCII, in kernels. Its tables are worked out from those rules."""

from collections.abc import Callable
from enum import IntEnum

import numpy as np

from learners.compiled import Bytes, inner
from learners.features import strings


class Looks(IntEnum):
    CATEGORY = 0
    PROSE = 1
    NUMERIC = 2
    """It may be a number or a moment."""
    FOREIGN = 3
    """It is not ASCII, or it has a NUL."""


def _table(test: Callable[[str], object]) -> Bytes:
    return np.array([code < 128 and test(chr(code)) for code in range(256)], np.uint8)


LOWER = _table(lambda letter: ord(letter.casefold()))
_SPACE = _table(lambda letter: strings.is_prose(f"a{letter}a"))
_IN_WORD = _table(lambda letter: len(strings.words(f"a{letter}b")) == 1)
_STARTS_WORD = _table(lambda letter: len(strings.words(letter)))
_IN_NUMBER = _table(lambda letter: letter in "0123456789+-.eE")
_DASH, _COLON = b"-:"


@inner
def looks(text: bytes, start: int, end: int) -> Looks:
    numeric, stretches, after_space = True, 0, True
    for i in range(start, end):
        byte = text[np.uintp(i)]
        if not 0 < byte < 128:
            return Looks.FOREIGN
        numeric &= _IN_NUMBER[byte] != 0
        stretches += after_space & (_SPACE[byte] == 0)
        after_space = _SPACE[byte] != 0
    if end > start and _IN_NUMBER[text[start]]:
        is_time = end - start >= 5 and text[start + 2] == _COLON
        is_date = end - start >= 10 and text[start + 4] == _DASH and text[start + 7] == _DASH
        if numeric or is_time or is_date:
            return Looks.NUMERIC
    return Looks.PROSE if stretches > 1 else Looks.CATEGORY


@inner
def next_word(text: bytes, start: int, end: int) -> tuple[int, int]:
    """Where the next word starts and stops. It starts at `end` if there is none."""
    while start < end and not _STARTS_WORD[text[np.uintp(start)]]:
        start += 1
    stop = start + 1
    if start < end and _IN_WORD[text[start]]:
        while stop < end and _IN_WORD[text[np.uintp(stop)]]:
            stop += 1
    return start, stop
