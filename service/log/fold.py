"""A model at a place in its log."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from service.events.entries import Entry
from service.model.model import Model
from service.model.replies import Result
from service.stores.base import Answer, Page, Place


@dataclass
class Fold:
    """Applying does no I/O, so what it finds to be done is left here."""

    model: Model
    place: Place
    answers: list[Answer] = field(default_factory=list)
    """Predictions for producers, not yet published."""
    notes: list[Entry] = field(default_factory=list)
    """For the other servers, not yet in the log."""
    digests: dict[str, dict[str, Any]] = field(default_factory=dict)
    """This state at each checkpoint whose verdict is still to come."""
    must_save: bool = False
    must_reload: bool = False

    def __post_init__(self) -> None:
        self.origin = self.place
        """Of the snapshot that it began with."""

    def collect_answers(self, result: Result, page: Page) -> None:
        batch = result.batch
        for i, (verb, index) in enumerate(zip(batch.verbs, batch.entries, strict=True)):
            if verb == "predict" and "error" not in (reply := result.reply(i)):
                self.answers.append(
                    Answer(
                        page.position(index),
                        batch.lines[i] if batch.lines else 0,
                        batch.ids[i],
                        msgspec.json.encode(reply["prediction"]),
                        msgspec.json.encode(reply["probabilities"]),
                    )
                )
