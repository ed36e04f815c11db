"""A feature's name as a 64-bit key, and the one order in which an event's features are taken."""

import numpy as np

from learners.compiled import Bytes, Ints, Keys, inner

_FNV_OFFSET, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_POSITION = np.uint64((1 << 24) - 1)
_FEW = 96


@inner
def key_of(text: bytes | Bytes, start: int, end: int) -> np.uint64:
    """FNV-1a, well mixed. It stops early at a NUL."""
    return _key_and_end(text, start, end)[0]


@inner
def mixed(key: np.uint64) -> np.uint64:
    """A key whose every bit depends on every bit of this one."""
    key = (key ^ (key >> np.uint64(32))) * _GOLDEN
    return key ^ (key >> np.uint64(29))


@inner
def _key_and_end(text: bytes | Bytes, at: int, end: int) -> tuple[np.uint64, int]:
    key = _FNV_OFFSET
    while at < end and text[np.uintp(at)]:
        key = (key ^ np.uint64(text[np.uintp(at)])) * _FNV_PRIME
        at += 1
    return mixed(key), at


@inner
def repeats(names: bytes, at: int, length: int) -> bool:
    """Whether so many bytes from `at` on are the same as those just before."""
    if not 0 < length <= len(names) - at:
        return False
    differences = 0
    for i in range(at, at + length):
        differences |= names[np.uintp(i)] ^ names[np.uintp(i - length)]
    return differences == 0


@inner
def read_keys(names: bytes, at: int, keys: Keys, name_starts: Ints) -> tuple[int, int]:
    """Fill in the keys of the event at `at`. Returns how many they are, and the event's length."""
    count, start = 0, at
    while names[at]:
        name_starts[count] = at
        keys[count], at = _key_and_end(names, at, len(names))
        count, at = count + 1, at + 1
    name_starts[count] = at
    return count, at + 1 - start


@inner
def sort_positions(keys: Keys, tagged: Keys, order: Ints) -> None:
    """Fill `order` with the positions of the keys, by rising key."""
    size = len(keys)
    for i in range(size):
        tagged[i] = keys[i] & ~_POSITION | np.uint64(i)
    if size <= _FEW:
        # Counting has no branches to mispredict.
        for i in range(size):
            rank = 0
            for j in range(size):
                rank += tagged[j] < tagged[i]
            order[rank] = i
        return
    gap = size
    while gap > 1:  # Shell's sort.
        gap = max(gap * 5 // 11, 1)
        for i in range(gap, size):
            moving, j = tagged[i], i
            while j >= gap and tagged[j - gap] > moving:
                tagged[j] = tagged[j - gap]
                j -= gap
            tagged[j] = moving
    for i in range(size):
        order[i] = tagged[i] & _POSITION
