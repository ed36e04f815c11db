"""Find the columns that the user means."""

import difflib
import re
import unicodedata
from collections.abc import Sequence

from service.tables.base import TableError, quote

POSITION = re.compile(r"first|last|(?:column ?)?(-?\d+)")


def fold(name: str) -> str:
    """A name or a label, without the differences that people do not see as differences."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def is_position(wanted: str) -> bool:
    return POSITION.fullmatch(fold(wanted)) is not None


def find(wanted: str, names: Sequence[str], option: str) -> int:
    """The index of a column given by name, by name in another case, or by position from 1."""
    found = [i for i, name in enumerate(names) if name == wanted]
    found = found or [i for i, name in enumerate(names) if fold(name) == fold(wanted)]
    if len(found) > 1:
        raise TableError(
            f"{len(found)} columns are named {quote(wanted)}. "
            f"Give the position of one, such as {option} {found[0] + 1}."
        )
    if found:
        return found[0]
    if match := POSITION.fullmatch(fold(wanted)):
        position = int(match[1] or (1 if match[0] == "first" else -1))
        if 1 <= abs(position) <= len(names):
            return position - 1 if position > 0 else len(names) + position
    close = difflib.get_close_matches(wanted, names, n=1)
    raise TableError(
        f"There is no column {quote(wanted)}. "
        + (f"Did you mean {quote(close[0])}? " if close else "")
        + f"The columns are {listed(names)}. "
        + f"Give {option} a name, a position from 1 to {len(names)}, 'first' or 'last'."
    )


def choose(names: Sequence[str], target: str, drop: Sequence[str]) -> tuple[int, list[int]]:
    """The index of the target, and those of the features."""
    index = find(target, names, "--target")
    dropped = {find(name, names, "--drop") for name in drop}
    if index in dropped:
        raise TableError(f"{quote(names[index])} is the target. Take it out of --drop.")
    return index, [i for i in range(len(names)) if i != index and i not in dropped]


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with a repeated one told apart by its position."""
    taken: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        while name in taken:
            name = f"{name}_{position}"
        taken[name] = None
    return list(taken)


def listed(names: Sequence[str], most: int = 25) -> str:
    return ", ".join(map(quote, names[:most])) + (", ..." if len(names) > most else "")
