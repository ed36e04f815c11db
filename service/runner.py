"""Runs one model: puts writes in its log, and applies the log to it in order."""

import asyncio
import contextlib
import itertools
import logging
from collections import deque
from typing import Any

from service.errors import NotFound, Refusal, Unavailable
from service.events import entries
from service.events.batch import Verb
from service.events.entries import Entry
from service.log.applier import Applier, Sink
from service.log.fold import Fold
from service.log.follower import Follower
from service.log.saver import Saver
from service.log.writes import Done, Write, answering
from service.log.writes import Reply as Reply
from service.model.model import Model, Outcome
from service.pulse import Pulse
from service.snapshots.keeper import Keeper
from service.stores.base import Gap, Key, Place, Position, SharedStore, Store

logger = logging.getLogger("headrace")

_WORTH_READING_AHEAD = 1 << 16
_TICK_SECONDS = 0.9
_NAP_SECONDS = 3.0
"""An idle model with nothing due so soon is not looked at until then, or until it has work."""


class Runner:
    """A write is answered when its entry is stored and applied. Events are decoded once, then."""

    def __init__(self, store: Store, key: Key, keeper: Keeper) -> None:
        self.key, self.keeper = key, keeper
        self._applier = applier = Applier(key, keeper)
        self.pace, self.peek_pace = applier.pace, applier.peek_pace
        self.between_entries = applier.between_entries
        """While this is held, the model is whole and stays as it is."""
        self.pulse = Pulse()
        self.failure: str | None = None
        self.setback: Refusal | None = None
        """Why its log cannot be read just now. `NotFound` if the store no longer has it."""
        self._store = store
        self._is_shared = isinstance(store, SharedStore)
        self._follower: Follower | None = None
        self._singles: dict[Verb, list[tuple[bytes, asyncio.Future[Reply]]]] = {}
        self._writes = deque[Write]()
        self._has_news = self._is_stopping = False
        self._ticked_at = self._naps_until = 0.0
        self._worker: asyncio.Task[None] | None = None
        self._saver = Saver(keeper, applier, self._is_shared)

    @property
    def model(self) -> Model:
        return self._running.fold.model

    @property
    def place(self) -> Place:
        return self._running.fold.place

    @property
    def _running(self) -> Follower:
        if self._follower is None:
            state = f"has stopped: {self.failure}" if self.failure else "is still loading; retry"
            raise Unavailable(f"the model {self.key.name} {state}")
        return self._follower

    @property
    def is_serving(self) -> bool:
        return self._follower is not None

    @property
    def lag(self) -> int:
        """Entries in the log that have not been applied yet."""
        return self._follower.lag if self._follower else 0

    @property
    def gaps(self) -> list[Gap]:
        """Losses from the log: each has a cause, entries (None if unknown), events and time."""
        return list(self.place.gaps) if self._follower else []

    async def start(self, is_new: bool = False) -> None:
        """Load the snapshot and replay the log. Only then does the model serve."""
        try:
            fold = Fold(*await self.keeper.load())
            follower = Follower(self._store, self.key, self.keeper, self._applier, fold)
            if not is_new:
                await follower.start()
            self._follower, self.setback = follower, None
            self.pulse.note(self.model)
            if self._is_shared:
                self.notice()
        except Refusal as refusal:
            self.setback = refusal
        except Exception as error:
            self._fail(error)

    async def stop(self) -> None:
        """Finish what was begun. The last snapshot leaves an upgraded server nothing to replay."""
        self._is_stopping = True
        while task := self._worker or self._saver.task:
            await task
        is_unsaved = self._follower and self.place.position != self.keeper.position
        if is_unsaved and not self._applier.halt:
            await self._saver.save(self._running, urgent=True, checkpoint=False)

    async def discard(self) -> None:
        """The model has been deleted: leave what was begun, and refuse whoever waits for it."""
        self._applier.halt = NotFound(f"the model {self.key.name} has been deleted")
        await self.stop()

    def notice(self) -> None:
        """Someone may have added to the log."""
        self._has_news = True
        if self._follower:
            self._wake()

    def send(self, verb: Verb, event: bytes) -> asyncio.Future[Reply]:
        """Log one event. Those that come while the model is busy share an entry."""
        reply: asyncio.Future[Reply] = asyncio.Future()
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
        """Called now and then: move the model's clock, retry a read, or save, if any is due."""
        try:
            if now >= self._naps_until and self._follower:
                self._tend(self._follower.fold, now)
        except Exception as error:
            self._fail(error)

    def _tend(self, fold: Fold, now: float) -> None:
        self.pulse.note(model := fold.model)
        if self.setback:
            self.notice()
        elif not (self._worker or fold.must_save or model.needs_tick(now + _NAP_SECONDS)):
            self._naps_until = now + _NAP_SECONDS
        elif model.needs_tick(now) and all(
            abs(now - then) >= _TICK_SECONDS for then in (self._ticked_at, model.desk.clock)
        ):
            self._ticked_at = now
            self._append({}, lambda outcome: None, lambda refusal: None)
        self._save_if_due()

    def _append(self, entry: Entry, sink: Sink, done: Done) -> None:
        if not self._follower:
            return done(Unavailable(f"the model {self.key.name} is not running"))
        signed = entries.signed(entry, self.key.generation, self._store.now())
        stored = asyncio.ensure_future(self._store.append(self.key, signed, vital=not entry))
        self._writes.append(Write(signed, stored, sink, done))
        self._wake()

    def _append_singles(self) -> None:
        singles, self._singles = self._singles, {}
        for verb, group in singles.items():
            events, replies = zip(*group, strict=True)
            self._append(entries.events(verb, b"\n".join(events)), *answering(replies))

    def _wake(self) -> None:
        self._naps_until = 0.0
        self._worker = self._worker or asyncio.create_task(self._work())

    async def _work(self) -> None:
        while self._writes or self._singles or (self._has_news and not self._is_stopping):
            if self._writes:
                write = self._writes.popleft()
                write.done(await self._attempt(write))
            elif self._singles:
                self._append_singles()
            else:
                self._has_news = False
                self.setback = await self._attempt(None)
        self._worker = None

    async def _attempt(self, write: Write | None) -> Refusal | None:
        try:
            await (self._carry_out(self._running, write) if write else self._catch_up(None))
        except NotFound as refusal:
            self.setback = refusal
            return await self._deleted_or_lost(refusal) if write else refusal
        except Refusal as refusal:
            return refusal
        except Exception as error:
            self._fail(error)
            return self._applier.halt
        self._save_if_due()
        return None

    async def _deleted_or_lost(self, deleted: NotFound) -> Refusal:
        with contextlib.suppress(Unavailable):
            if not isinstance(self._store, SharedStore) or await self._store.was_deleted(self.key):
                return deleted
        return Unavailable(f"Redis has lost the model {self.key.name}; see /readyz, and retry")

    async def _carry_out(self, follower: Follower, write: Write) -> None:
        items = self._applier.read(follower.fold.model, [write.entry])
        size = sum(map(len, write.entry.values()))
        if size > _WORTH_READING_AHEAD:
            items = itertools.chain(await self._applier.read_ahead(items, write.stored), items)
        position, previous = appended = await write.stored
        # The next commit gets under way while this entry is applied.
        self._append_singles()
        if previous is not None and not follower.is_at(previous):
            await self._catch_up(previous)
            await follower.check_is_next(appended)
        await self._applier.apply(follower.fold, items, write.sink, position, 1, size)

    async def _catch_up(self, until: Position | None) -> None:
        follower = self._running
        async with contextlib.aclosing(follower.pages(until)) as pages:
            async for page in pages:
                if until is None and (self._writes or self._is_stopping):
                    # The page may hold a write of ours, whose own catching up will fetch the rest.
                    self._has_news = True
                    return
                if self._is_stopping and page.more:
                    raise Unavailable("the server is stopping; resend with the same ids")
                await self._applier.apply_page(follower.fold, page)
                self._save_if_due()
                self._append_singles()

    def _save_if_due(self) -> None:
        if self._follower and not self._is_stopping:
            self._saver.save_if_due(self._follower)

    def _fail(self, error: Exception) -> None:
        """Its state may be half changed, so this model serves nothing more. Others go on."""
        logger.error("%s has stopped", self.key.name, exc_info=error)
        self._follower, self.failure = None, str(error) or repr(error)
        self._applier.halt = Unavailable(f"the model {self.key.name} has stopped: {self.failure}")
