"""Loads a model from its snapshots, and writes new ones often enough to bound log and restart."""

import asyncio
import logging
import time
from collections.abc import Mapping

from learners.compiled import Saved
from service.errors import Refusal
from service.model.model import Model
from service.model.versions import size_of
from service.snapshots import codec
from service.snapshots.signing import Secret
from service.stores.base import Key, Position, Store

logger = logging.getLogger("headrace")

_REPLAY_SECONDS = 3.0
_QUIET_SECONDS = 300.0
_RETRY_SECONDS = 5.0


class Keeper:
    def __init__(self, store: Store, key: Key, log_bytes: int, secret: Secret = None) -> None:
        self._store, self._key, self._log_bytes = store, key, log_bytes
        self._secret = secret
        self.position: Position = 0
        """Of the newest snapshot known to be good."""
        self.saved_at = time.time()
        self.state_bytes = 0
        self._retry_at = self._seconds_to_save = 0.0
        self._trusts_parts = True
        self._unsaved_bytes, self._unsaved_seconds = 0, 0.0

    async def load(self) -> Model:
        """The model at its newest whole snapshot."""
        heads, parts = await self._store.load(self._key)
        for position, head in heads:
            try:
                model = await asyncio.to_thread(restore, head, parts, self._secret)
            except codec.Damaged as error:
                message = "%s: a snapshot is damaged (%s); using the previous one and the log"
                logger.warning(message, self._key.name, error)
                # Whatever part is at fault must not pass for stored when the next is written.
                self._trusts_parts = False
            else:
                self.position = position
                return model
        raise codec.Damaged("no snapshot is whole; restore a backup, or import an export")

    def count(self, log_bytes: int, seconds: float) -> None:
        """Note work that a restart would have to do again."""
        self._unsaved_bytes += log_bytes
        self._unsaved_seconds += seconds

    def is_due(self) -> bool:
        """A large model is saved less often, so that saving stays a small share of the work."""
        return time.time() >= self._retry_at and (
            self._unsaved_bytes >= max(self._log_bytes, self.state_bytes)
            or self._unsaved_seconds >= max(_REPLAY_SECONDS, 10 * self._seconds_to_save)
            or (self._unsaved_bytes > 0 and time.time() - self.saved_at >= _QUIET_SECONDS)
        )

    async def capture(self, model: Model) -> Saved:
        """Copy the state. The caller keeps it from changing meanwhile; predictions go on."""
        saved = await asyncio.to_thread(model.save)
        self._unsaved_bytes, self._unsaved_seconds = 0, 0.0
        self.state_bytes = size_of(saved)
        return saved

    async def save(self, saved: Saved, position: Position) -> None:
        started = time.time()
        try:
            stored = await self._store.part_names(self._key) if self._trusts_parts else ()
            snapshot = await asyncio.to_thread(codec.encode, saved, stored, self._secret)
            await self._store.save(self._key, position, snapshot, keep=self.position)
        except Refusal as refusal:
            logger.warning("%s: no snapshot was written: %s", self._key.name, refusal)
            self._retry_at = time.time() + _RETRY_SECONDS
            self.count(self._log_bytes + self.state_bytes, 0.0)
        else:
            self.position, self.saved_at, self._trusts_parts = position, time.time(), True
            self._seconds_to_save = self.saved_at - started


def restore(head: bytes, parts: Mapping[str, bytes], secret: Secret = None) -> Model:
    """Raises `Damaged` or `Unreadable`, whatever the bytes are."""
    try:
        return Model.restored(codec.decode(head, parts, secret))
    except (codec.Damaged, codec.Unreadable):
        raise
    except Exception as error:
        raise codec.Unreadable(f"it is not a model's state ({error!r:.200})") from error
