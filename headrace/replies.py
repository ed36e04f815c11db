"""The shapes of events and replies. They are plain dicts, with the keys that HTTP has."""

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypedDict

Features = Mapping[Any, Any]
Id = str | int
Json = dict[str, Any]
LabelStatus = Literal["learned", "waiting", "held", "duplicate", "expired"]


class Prediction(TypedDict):
    prediction: Any
    probabilities: dict[str, float] | None
    interval: NotRequired[list[float] | None]


class Learned(Prediction):
    """With the prediction that was made before learning."""

    status: LabelStatus


class Rejection(TypedDict):
    line: int
    """The event's place among all that the call was given, from 1."""
    error: str


class Receipt(TypedDict):
    learned: int
    duplicates: int
    rejected: list[Rejection]
    rejected_unlisted: NotRequired[int]
    waiting: NotRequired[int]
    held: NotRequired[int]
    expired: NotRequired[int]
    predictions: NotRequired[list[Json]]
    """A reply for each event; `{"error"}` for one that was rejected."""
