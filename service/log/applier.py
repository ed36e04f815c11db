"""Applies entries to a fold, in slices of time, so that other requests get their turns."""

import asyncio
import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from service.errors import Refusal
from service.events import entries
from service.events.batch import Batch
from service.events.entries import Command, Entry, Item
from service.log import notes
from service.log.fold import Fold
from service.model.model import Model, Outcome
from service.model.replies import Result
from service.pace import Pace
from service.snapshots.keeper import Keeper
from service.stores.base import Key, Page, Position

Sink = Callable[[Outcome], None]
Timed = tuple[Item, float]
"""An item, and the processor seconds that it took to read ahead."""

_MOST_READ_AHEAD = 256


class Applier:
    def __init__(self, key: Key, keeper: Keeper) -> None:
        self._key, self._keeper = key, keeper
        self.pace, self.peek_pace = Pace(), Pace()
        self.notes = notes.Notes()
        self.between_entries = asyncio.Lock()
        self.halt: Refusal | None = None
        """Why nothing more is applied. The state may then be half changed, and is never saved."""

    def read(self, model: Model, logged: list[Entry]) -> Iterator[Timed]:
        """Items that are read only as they are applied, and timed then."""
        items = entries.read(logged, self._key.generation, model.reader, self.pace.size)
        return zip(items, itertools.repeat(0.0))

    async def read_ahead(self, items: Iterator[Timed], stored: asyncio.Future[Any]) -> list[Timed]:
        """Take some of the items, for as long as their entry is on its way into the log."""
        ahead: list[Timed] = []
        while not stored.done() and len(ahead) < _MOST_READ_AHEAD:
            started = time.thread_time()
            if not (timed := next(items, None)):
                break
            ahead.append((timed[0], time.thread_time() - started))
            await asyncio.sleep(0)
        return ahead

    async def apply_page(self, fold: Fold, page: Page) -> None:
        """Entries that nobody here waits for."""

        def sink(outcome: Outcome) -> None:
            if isinstance(outcome, Result) and outcome.batch.entries and not outcome.plan.ready:
                fold.collect_answers(outcome, page)

        items, last = self.read(fold.model, page.entries), page.position(-1)
        await self.apply(fold, items, sink, last, len(page.entries), page.size)

    async def apply(
        self, fold: Fold, items: Iterable[Timed], sink: Sink, last: Position, count: int, size: int
    ) -> None:
        """The items of `count` entries, of `size` bytes in all."""
        async with self.between_entries:
            self.pace.begin()
            started = time.thread_time()  # A system call, so it is made sparingly.
            for item, seconds in items:
                if self.halt:
                    raise self.halt
                if isinstance(item, Command):
                    if item.name in notes.NAMES:
                        self.notes.heed(fold, item)
                        continue
                    await asyncio.to_thread(fold.model.controls.prepare, item)
                    started = time.thread_time()
                started -= seconds
                for outcome in fold.model.apply(item, self.pace.size):
                    sink(outcome)
                    self._measure(item, (now := time.thread_time()) - started)
                    started = time.thread_time() if await self.pace.rest() else now
            fold.place = fold.place._replace(position=last, passed=fold.place.passed + count)
            self._keeper.count(size, 0.0)

    def _measure(self, item: Item, seconds: float) -> None:
        self._keeper.count(0, seconds)
        if isinstance(item, Command):
            self.pace.restart()
            self.peek_pace.restart()
        else:
            self.pace.measure(len(item) if isinstance(item, Batch) else self.pace.size(), seconds)
