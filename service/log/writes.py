"""An entry on its way into the log, and those who wait for it."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from service.errors import Refusal
from service.events.entries import Entry
from service.log.applier import Sink
from service.model.model import Outcome
from service.model.replies import Result
from service.stores.base import Appended

Reply = dict[str, Any]
Done = Callable[[Refusal | None], None]


@dataclass
class Write:
    entry: Entry
    stored: asyncio.Future[Appended]
    sink: Sink
    done: Done


def answering(replies: Iterable[asyncio.Future[Reply]]) -> tuple[Sink, Done]:
    """Hands each event's reply to whoever sent it."""
    unanswered = iter(replies)

    def sink(outcome: Outcome) -> None:
        if isinstance(outcome, Result):
            for i, reply in zip(range(len(outcome.batch)), unanswered, strict=False):
                if not reply.done():
                    reply.set_result(outcome.reply(i))

    def done(refusal: Refusal | None) -> None:
        for reply in unanswered:
            if refusal and not reply.done():
                reply.set_exception(refusal)

    return sink, done
