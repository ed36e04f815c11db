"""Events in columns, and the rules on an event's own keys. Every door ends here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from learners.errors import BadEvent, quoted
from learners.features.block import Block
from learners.labels import checked_weight

Verb = Literal["learn", "predict", "label"]

MAX_EVENT_BYTES = 1 << 20
MAX_ID_LENGTH = 256
NO_X = 'x: missing; send the features as {"x": {"name": value}}'


@dataclass
class Batch:
    """Columns have a place for every event, bad ones too. None stands for a key left out."""

    verb: Verb | None
    """What the route asked for. On a stream, None: each event's keys say."""
    block: Block
    has_x: list[bool]
    labels: list[Any]
    ids: list[Any]
    weights: list[Any]
    source: Callable[[int], str]
    """An event as it was sent, for the list of rejects."""
    errors: dict[int, str] = field(default_factory=dict)
    lines: Sequence[int] = ()
    """Each event's line in its request."""
    entries: Sequence[int] = ()
    """If the events are producers': each one's entry, as an index among those being read."""
    producer: str | None = None
    seq: int = 0
    """The producer's number for the first event."""

    verbs: list[Verb | None] = field(init=False)
    """What to do with each event; None if it is bad."""
    only_learns: bool = field(init=False)
    """Whether all are good events to learn, without ids."""

    def __post_init__(self) -> None:
        size = len(self)
        self.only_learns = (
            self.verb in ("learn", None)
            and not self.errors
            and all(self.has_x)
            and None not in self.labels
            and self.ids.count(None) == self.weights.count(None) == size
        )
        if self.only_learns:
            self.verbs = ["learn"] * size
            return
        self.verbs = [None] * size
        for i in range(size):
            if i not in self.errors:
                try:
                    self.verbs[i] = self._check(i)
                except BadEvent as error:
                    self.errors[i] = str(error)

    def __len__(self) -> int:
        return self.block.events

    def _check(self, i: int) -> Verb:
        """Settle the event's id and weight, and say what it asks for."""
        has_x, has_y, id = self.has_x[i], self.labels[i] is not None, self.ids[i]
        if id is not None and not (type(id) is str and 0 < len(id) <= MAX_ID_LENGTH):
            self.ids[i] = _as_id(id)
        if self.weights[i] is not None:
            self.weights[i] = checked_weight(self.weights[i])
        verb = self.verb or ("label" if not has_x else "learn" if has_y else "predict")
        if verb != "label" and not has_x:
            raise BadEvent(NO_X)
        if verb != "predict" and not has_y:
            raise BadEvent("y: missing; send the label")
        if id is None and verb == "label":
            raise BadEvent(
                "id: missing; a label needs its prediction's id, or x to be learned with"
            )
        if id is None and verb == "predict" and self.verb is None:
            raise BadEvent("y, id: both missing; send y to learn, or an id to get a prediction")
        return verb


def _as_id(id: Any) -> str:
    if type(id) is int and len(text := str(id)) <= MAX_ID_LENGTH:
        return text
    raise BadEvent(f"id: {quoted(id)} is not an integer or 1 to {MAX_ID_LENGTH} characters")
