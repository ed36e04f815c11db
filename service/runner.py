"""Runs one model: puts writes in its log, and applies the log to it in order."""

import asyncio
import itertools
import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from service.errors import Refusal, Unavailable
from service.events import entries
from service.events.batch import Batch, Verb
from service.events.entries import Command, Entry, Item
from service.model.model import Model, Outcome
from service.model.replies import Result
from service.pace import Pace
from service.pulse import Pulse
from service.snapshots.keeper import Keeper
from service.stores.base import Appended, Key, Position, Store

logger = logging.getLogger("headrace")

Reply = dict[str, Any]
Sink = Callable[[Outcome], None]
_Timed = tuple[Item, float]
"""An item, and the seconds that it took to read."""

_WORTH_READING_AHEAD = 1 << 16
_MOST_READ_AHEAD = 256


@dataclass
class _Write:
    entry: Entry
    stored: asyncio.Future[Appended]
    sink: Sink
    done: Callable[[Refusal | None], None]


class Runner:
    """A write is answered when its entry is stored and applied. Events are decoded once, then."""

    def __init__(self, store: Store, key: Key, keeper: Keeper) -> None:
        self.key, self.keeper = key, keeper
        self.pace, self.peek_pace = Pace(), Pace()
        self.pulse = Pulse()
        self.position: Position = 0
        """Of the last entry that has been applied."""
        self.failure: str | None = None
        self.lag = 0
        """Entries in the log that have not been applied yet."""
        self.gaps: list[dict[str, Any]] = []
        """Losses from the log: each has a cause, entries (None if unknown), events and time."""
        self.between_entries = asyncio.Lock()
        """While this is held, the model is whole and stays as it is."""
        self._store = store
        self._model: Model | None = None
        self._singles: dict[Verb, list[tuple[bytes, asyncio.Future[Reply]]]] = {}
        self._writes = deque[_Write]()
        self._worker: asyncio.Task[None] | None = None
        self._saver: asyncio.Task[None] | None = None

    @property
    def model(self) -> Model:
        if self._model is None:
            state = f"has stopped: {self.failure}" if self.failure else "is still loading; retry"
            raise Unavailable(f"the model {self.key.name} {state}")
        return self._model

    @property
    def is_serving(self) -> bool:
        return self._model is not None

    async def start(self) -> None:
        """Load the snapshot and replay the log. Only then does the model serve."""
        try:
            model = await self.keeper.load()
            self.position = self.keeper.position
            await self._catch_up(model, None)
            self._model = model
            self.pulse.note(model)
        except Exception as error:
            self._fail(error)

    async def stop(self, save: bool = True) -> None:
        """Finish what was begun. The last snapshot leaves an upgraded server nothing to replay."""
        while task := self._worker or self._saver:
            await task
        if save and self._model and self.position != self.keeper.position:
            await self._save()

    def send(self, verb: Verb, event: bytes) -> asyncio.Future[Reply]:
        """Log one event. Those that come while the model is busy share an entry."""
        reply = asyncio.Future[Reply]()
        self._singles.setdefault(verb, []).append((entries.as_line(event), reply))
        self._wake()
        return reply

    def write(self, entry: Entry, sink: Sink = lambda outcome: None) -> asyncio.Future[None]:
        """Log an entry, and pass each outcome of it to the sink."""
        written = asyncio.Future[None]()

        def done(refusal: Refusal | None) -> None:
            if not written.done():
                written.set_exception(refusal) if refusal else written.set_result(None)

        self._append(entry, sink, done)
        return written

    async def command(self, name: str, /, **arguments: Any) -> Reply:
        outcomes: list[Outcome] = []
        await self.write(entries.command(name, **arguments), outcomes.append)
        outcome = next(outcome for outcome in outcomes if outcome is not None)
        if isinstance(outcome, Refusal):
            raise outcome
        assert isinstance(outcome, dict)
        return outcome

    def tend(self, now: float) -> None:
        """Called now and then: move the model's clock, and save it, if either is due."""
        if self._model:
            self.pulse.note(self._model)
        if self._model and not self._worker:
            if self._model.needs_tick(now):
                self._append({}, lambda outcome: None, lambda refusal: None)
            self._save_if_due()

    def _append(self, entry: Entry, sink: Sink, done: Callable[[Refusal | None], None]) -> None:
        if not self._model:
            return done(Unavailable(f"the model {self.key.name} is not running"))
        entry = entries.signed(entry, self.key.generation, time.time())
        stored = asyncio.ensure_future(self._store.append(self.key, entry))
        self._writes.append(_Write(entry, stored, sink, done))
        self._wake()

    def _append_singles(self) -> None:
        singles, self._singles = self._singles, {}
        for verb, group in singles.items():
            events, replies = zip(*group, strict=True)
            self._append(entries.events(verb, b"\n".join(events)), *_answering(replies))

    def _wake(self) -> None:
        self._worker = self._worker or asyncio.create_task(self._work())

    async def _work(self) -> None:
        while self._writes or self._singles:
            if not self._writes:
                self._append_singles()
                continue
            write = self._writes.popleft()
            try:
                await self._carry_out(self.model, write)
            except Refusal as refusal:
                write.done(refusal)
            except Exception as error:
                self._fail(error)
                write.done(Unavailable(f"the model {self.key.name} has stopped: {self.failure}"))
            else:
                write.done(None)
                self._save_if_due()
        self._worker = None

    async def _carry_out(self, model: Model, write: _Write) -> None:
        items, size = self._read(model, [write.entry]), _size([write.entry])
        ahead: list[_Timed] = []
        while size > _WORTH_READING_AHEAD and not write.stored.done():
            if len(ahead) == _MOST_READ_AHEAD or not (item := next(items, None)):
                break
            ahead.append(item)
            await asyncio.sleep(0)
        appended = await write.stored
        # The next commit gets under way while this entry is applied.
        self._append_singles()
        if appended.previous is not None and appended.previous != self.position:
            await self._catch_up(model, appended.previous)
        await self._apply(model, itertools.chain(ahead, items), write.sink, appended.position, size)

    async def _catch_up(self, model: Model, until: Position | None) -> None:
        while (page := await self._store.read(self.key, self.position, until)).entries:
            items = self._read(model, page.entries)
            await self._apply(model, items, lambda _: None, page.position, _size(page.entries))

    def _read(self, model: Model, logged: list[Entry]) -> Iterator[_Timed]:
        started = time.perf_counter()
        for item in entries.read(logged, self.key.generation, model.reader, self.pace.size):
            yield item, time.perf_counter() - started
            started = time.perf_counter()

    async def _apply(
        self, model: Model, items: Iterable[_Timed], sink: Sink, position: Position, size: int
    ) -> None:
        async with self.between_entries:
            self.pace.begin()
            for item, seconds in items:
                if isinstance(item, Command):
                    await asyncio.to_thread(model.controls.prepare, item)
                started = time.perf_counter()
                for outcome in model.apply(item, self.pace.size):
                    sink(outcome)
                    seconds += time.perf_counter() - started
                    self.keeper.count(0, seconds)
                    if isinstance(item, Command):
                        self.pace.restart()
                        self.peek_pace.restart()
                    else:
                        self.pace.measure(
                            len(item) if isinstance(item, Batch) else self.pace.size(), seconds
                        )
                    await self.pace.rest()
                    started, seconds = time.perf_counter(), 0.0
            self.position = position
            self.keeper.count(size, 0.0)

    def _save_if_due(self) -> None:
        if not self._saver and self.keeper.is_due():
            self._saver = asyncio.create_task(self._save())

    async def _save(self) -> None:
        try:
            async with self.between_entries:
                if not self._model or self.position == self.keeper.position:
                    return
                saved, position = await self.keeper.capture(self._model), self.position
            await self.keeper.save(saved, position)
        finally:
            self._saver = None

    def _fail(self, error: Exception) -> None:
        """Its state may be half changed, so this model serves nothing more. Others go on."""
        logger.error("%s has stopped", self.key.name, exc_info=error)
        self._model, self.failure = None, str(error) or repr(error)


def _size(logged: list[Entry]) -> int:
    return sum(map(len, itertools.chain.from_iterable(map(dict.values, logged))))


def _answering(
    replies: Iterable[asyncio.Future[Reply]],
) -> tuple[Sink, Callable[[Refusal | None], None]]:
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
