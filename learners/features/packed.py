"""Lets a kernel look inside Python objects, which msgspec lays out as MessagePack."""

from enum import IntEnum

import numpy as np

from learners.compiled import inner


class Kind(IntEnum):
    NULL = 0
    BOOLEAN = 1
    NUMBER = 2
    STRING = 3
    ARRAY = 4
    OBJECT = 5
    OTHER = 6


@inner
def token(packed: bytes, at: int) -> tuple[Kind, float, int, int]:
    """The value at `at`: its kind, its number, its size in bytes or items, and where they start."""
    tag, at = int(np.int64(packed[at])), at + 1
    if tag == 0xCB:
        return Kind.NUMBER, float(np.uint64(_bits(packed, at, 8)).view(np.float64)), 0, at + 8
    if tag < 0x80 or tag >= 0xE0:
        return Kind.NUMBER, float(tag if tag < 0x80 else tag - 0x100), 0, at
    if tag >= 0xA0 and tag < 0xC0:
        return Kind.STRING, 0.0, tag - 0xA0, at
    if tag < 0xA0:
        return Kind.OBJECT if tag < 0x90 else Kind.ARRAY, 0.0, tag & 0x0F, at
    if tag <= 0xC3:
        return Kind.NULL if tag == 0xC0 else Kind.BOOLEAN, 1.0 if tag == 0xC3 else 0.0, 0, at
    if 0xCC <= tag <= 0xD3:
        width = 1 << (tag & 3)
        bits, spare = _bits(packed, at, width), 64 - 8 * width
        number = float(bits) if tag < 0xD0 else float(np.int64(bits) << spare >> spare)
        return Kind.NUMBER, number, 0, at + width
    if tag >= 0xD9:
        width = 1 << (tag - 0xD9) if tag <= 0xDB else 2 << (tag & 1)
        kind = Kind.STRING if tag <= 0xDB else Kind.ARRAY if tag <= 0xDD else Kind.OBJECT
        return kind, 0.0, int(np.int64(_bits(packed, at, width))), at + width
    return Kind.OTHER, 0.0, 0, at


@inner
def skip(packed: bytes, at: int) -> int:
    """Where the value at `at` ends, or -1 if it holds something of another kind."""
    left = 1
    while left:
        kind, _, size, at = token(packed, at)
        if kind == Kind.OTHER:
            return -1
        left += (2 * size if kind == Kind.OBJECT else size if kind == Kind.ARRAY else 0) - 1
        at += size if kind == Kind.STRING else 0
    return at


@inner
def _bits(packed: bytes, at: int, width: int) -> np.uint64:
    bits = np.uint64(0)
    for i in range(width):
        bits = bits << np.uint64(8) | np.uint64(packed[at + i])
    return np.uint64(bits)
