"""Saves a model in the background, between two entries."""

import asyncio

from service.log.applier import Applier
from service.log.follower import Follower
from service.snapshots.keeper import Keeper


class Saver:
    def __init__(self, keeper: Keeper, applier: Applier, has_peers: bool) -> None:
        self._keeper, self._applier, self._has_peers = keeper, applier, has_peers
        self.task: asyncio.Task[None] | None = None

    def save_if_due(self, follower: Follower) -> None:
        urgent = follower.fold.must_save
        if not self.task and self._keeper.is_due(urgent):
            self.task = asyncio.create_task(self.save(follower, urgent, self._has_peers))

    async def save(self, follower: Follower, urgent: bool, checkpoint: bool) -> None:
        try:
            if (stored := await self._keeper.claim(follower.fold.place, urgent)) is None:
                return
            async with self._applier.between_entries:
                if self._applier.halt:
                    return
                fold, place = follower.fold, follower.fold.place
                saved = await self._keeper.capture(fold.model)
            # Whoever loads the snapshot will not make these predictions again.
            await follower.settle(fold)
            await self._keeper.save(saved, place, stored)
            if urgent and fold.place.gaps == place.gaps:
                fold.must_save = False
            if checkpoint:
                await follower.note(self._applier.notes.checkpoint())
        except Exception as error:
            self._keeper.postpone(error)
        finally:
            self.task = None
