"""Every key that is ever written. A model's keys share a hash tag, and so a Cluster slot."""

from typing import NamedTuple

from service.stores.base import Position

LIST_TAG = "_"
"""No model can have this name."""
MODELS = "headrace:{_}:models"
"""A hash: the generation of each name."""
DELETED = "headrace:{_}:deleted"
"""A list: the generations deleted most recently."""


class ModelKeys(NamedTuple):
    events: str
    """A stream: the log."""
    state: str
    """A hash: the generation, two snapshots' heads, the lease, and the last answer published."""
    parts: str
    """A hash: the parts of the snapshots."""
    predictions: str
    """A stream: answers to producers."""


def of(name: str) -> ModelKeys:
    return ModelKeys(*(f"headrace:{{{name}}}:{role}" for role in ModelKeys._fields))


def owner_of_log(key: str) -> str | None:
    name = key.removeprefix("headrace:{").removesuffix("}:events")
    return name if key == of(name).events else None


def position(id: bytes) -> Position:
    milliseconds, _, sequence = id.partition(b"-")
    return int(milliseconds) << 64 | int(sequence)


def entry_id(position: Position) -> bytes:
    """Of one width, so that a script can compare two as text."""
    return b"%020d-%020d" % divmod(position, 1 << 64)
