"""Reads what others have put in a model's log, and mends the model's place when that fails."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncGenerator

from service.errors import Unavailable
from service.events import entries
from service.events.entries import Entry
from service.log import gaps, notes
from service.log.applier import Applier
from service.log.fold import Fold
from service.snapshots.keeper import Keeper
from service.stores.base import Appended, Broken, Extent, Key, Page, Position, SharedStore, Store

logger = logging.getLogger("headrace")

_LAG_SECONDS = 0.25
_SECONDS_FOR_A_SNAPSHOT = 3.0


class Follower:
    """Its methods are for one task at a time. Any may put another fold in the place of `fold`."""

    def __init__(self, store: Store, key: Key, keeper: Keeper, applier: Applier, fold: Fold):
        self._store, self._key, self._keeper, self._applier = store, key, keeper, applier
        self.fold = fold
        self._added, self._counted_at = 0, 0.0

    @property
    def lag(self) -> int:
        return max(self._added - self.fold.place.passed, 0)

    @property
    def _shared(self) -> SharedStore:
        """For what can happen only in a shared store: gaps, notes and producers' entries."""
        return self._store  # type: ignore[return-value]

    async def pages(self, until: Position | None = None) -> AsyncGenerator[Page]:
        """The pages up to there, or to the end. The caller applies each, or stops."""
        while True:
            if self.fold.must_reload:
                await self._reload()
            try:
                async with contextlib.aclosing(self._pages(self.fold, until)) as pages:
                    async for page in pages:
                        yield page
                        if self.fold.must_reload:
                            break
                    else:
                        return
            except Broken as broken:
                await self._mend(broken.extent)

    async def start(self) -> None:
        """Catch up. If the log has lost its head, a server that runs knows more: ask it first."""
        try:
            await self._replay(self.fold, None)
        except Broken:
            await self._ask_for_snapshot()
            async for page in self.pages():
                await self._applier.apply_page(self.fold, page)

    def is_at(self, position: Position) -> bool:
        """Whether nothing remains to be done up to there. Position 0 proves nothing."""
        return 0 < position == self.fold.place.position and not self.fold.must_reload

    async def check_is_next(self, appended: Appended) -> None:
        """After catching up to an entry of ours: it may have been lost, or be in a snapshot."""
        place = self.fold.place
        if self.is_at(appended.previous or 0):
            return
        extent = await self._shared.extent(self._key, appended.position)
        if not (extent.log == place.log and place.position < appended.position == extent.nearest):
            raise Unavailable("the write's outcome is unknown; resend it with the same ids")

    async def settle(self, fold: Fold) -> None:
        """Send what applying has left to send."""
        if answers := fold.answers[:]:
            await self._shared.publish(self._key, fold.place.log, answers)
            fold.answers = [answer for answer in fold.answers if answer[:2] > answers[-1][:2]]
        while fold.notes:
            await self.note(fold.notes.pop(0))

    async def note(self, entry: Entry) -> None:
        """Log an entry that is read back like anyone else's."""
        signed = entries.signed(entry, self._key.generation, self._store.now())
        await self._store.append(self._key, signed, vital=True)

    async def _pages(self, fold: Fold, until: Position | None) -> AsyncGenerator[Page]:
        """Each page is asked for before the last is applied, so the store works meanwhile."""
        await self.settle(fold)
        page, place = await self._store.read(self._key, fold.place, until), fold.place
        while page.entries:
            place = place._replace(
                position=page.position(-1), passed=place.passed + len(page.entries)
            )
            await self._count_lag(place.passed, page.more or until is not None, page.more)
            following = None
            if page.more:
                following = asyncio.create_task(self._store.read(self._key, place, until))
                following.add_done_callback(lambda read: read.cancelled() or read.exception())
                for _ in ("it starts", "its request is sent"):
                    await asyncio.sleep(0)
            yield page
            await self.settle(fold)
            if not following:
                return
            page = await following
        if until is None:
            self._added = place.passed

    async def _count_lag(self, passed: int, is_partial: bool, is_full: bool) -> None:
        self._added = max(self._added, passed) if is_partial else passed
        if is_full and time.monotonic() > self._counted_at + _LAG_SECONDS:
            self._counted_at = time.monotonic()
            if isinstance(self._store, SharedStore):
                self._added = (await self._store.extent(self._key, 0)).added

    async def _replay(self, fold: Fold, until: Position | None) -> None:
        async for page in self._pages(fold, until):
            await self._applier.apply_page(fold, page)

    async def _load(self) -> Fold:
        return Fold(*await self._keeper.load())

    async def _reload(self) -> None:
        """Take the snapshot, unless that cannot help. The old fold serves until it is matched."""
        fold = self.fold
        if await self._shared.newest(self._key) != fold.origin:
            stored, is_better = await self._load(), True
            try:
                if stored.place.log == fold.place.log:
                    await self._replay(stored, fold.place.position)
            except Broken as broken:
                is_better = gaps.surplus_after(stored.place, broken.extent) > fold.place.surplus
            if is_better:
                logger.warning("%s differs from another server's; took its state", self._key.name)
                self.fold = stored
        self.fold.must_reload = False

    async def _mend(self, extent: Extent) -> None:
        fold = self.fold
        if gaps.has_lost_tail(fold.place, extent):
            if await self._rewind():
                return
        elif await self._fall_back(extent):
            return
        async with self._applier.between_entries:
            fold.place = gaps.bridged(fold, extent, self._store.now())
        cause, count = fold.place.gaps[-1]["cause"], fold.place.gaps[-1]["entries"]
        message = "%s: its log has a gap (%s, %s entries); going on with what it has learned"
        logger.warning(message, self._key.name, cause, count or "an unknown number of")
        # Memory now holds the only copy, and a snapshot needs an entry to stand on.
        fold.must_save = True
        await self.note({})

    async def _fall_back(self, extent: Extent) -> bool:
        """Load the snapshot, if it knows more: then this server has only fallen behind."""
        ours = gaps.surplus_after(self.fold.place, extent)
        newest = await self._shared.newest(self._key)
        if newest[:4] == self.fold.place[:4] or gaps.surplus_after(newest, extent) < ours:
            return False
        stored = await self._load()
        theirs = gaps.surplus_after(stored.place, extent)
        is_sound = stored.place.log == extent.log and theirs == stored.place.surplus
        if is_better := theirs > ours or (theirs == ours and is_sound):
            self.fold = stored
        return is_better

    async def _rewind(self) -> bool:
        """Forget the entries that the log has lost, if the snapshot and the rest of it allow."""
        place, stored = self.fold.place, await self._load()
        count = None
        try:
            await self._replay(stored, place.position)
        except Broken:
            return False
        if stored.place.position < place.position:
            count = place.passed - stored.place.passed
        message = "%s: its log has lost its last entries (%s); they have been unlearned"
        logger.warning(message, self._key.name, count or "an unknown number")
        await self.note(notes.lost_tail(stored.place.passed, count))
        self.fold = stored
        return True

    async def _ask_for_snapshot(self) -> None:
        known, deadline = await self._shared.newest(self._key), time.monotonic()
        await self.note(notes.SAVE)
        while time.monotonic() < deadline + _SECONDS_FOR_A_SNAPSHOT:
            await asyncio.sleep(0.1)
            if await self._shared.newest(self._key) != known:
                return
