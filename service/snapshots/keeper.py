"""Loads a model from its snapshots, and writes new ones often enough to bound log and restart."""

import asyncio
import logging
import time
from collections.abc import Mapping

from learners.compiled import Saved
from service.errors import NotFound, Refusal, Unavailable
from service.model.model import Model
from service.model.versions import size_of
from service.snapshots import codec
from service.snapshots.signing import Secret
from service.stores.base import Key, Place, Position, SharedStore, Store

logger = logging.getLogger("headrace")

_REPLAY_SECONDS = 3.0
_QUIET_SECONDS = 300.0
_RETRY_SECONDS = 5.0
_UNABLE_SECONDS = 60.0
"""Longer than a lease, so that a server that cannot save does not keep it from one that can."""
_TURN_SECONDS = 0.25
_TRIFLING_BYTES = 2000
"""More than the notes that follow a snapshot, which must not call for the next."""


class Keeper:
    def __init__(self, store: Store, key: Key, log_bytes: int, secret: Secret = None) -> None:
        self._store, self._key, self._log_bytes = store, key, log_bytes
        self._shared = store if isinstance(store, SharedStore) else None
        self._secret = secret
        self.position: Position = 0
        """Of the newest snapshot known to be good."""
        self._newest = Place()
        """Of the newest snapshot known, good or not."""
        self.saved_at = time.time()
        self.state_bytes = 0
        self._retry_at = self._seconds_to_save = 0.0
        self._trusts_parts = True
        self._unsaved_bytes, self._unsaved_seconds = 0, 0.0
        self._kept_bytes = 0
        """The log between the two snapshots, which the next one frees."""

    async def load(self) -> tuple[Model, Place]:
        """The model at its newest whole snapshot."""
        heads, parts = await self._store.load(self._key)
        for place, head in heads:
            try:
                model = await asyncio.to_thread(restore, head, parts, self._secret)
            except codec.Damaged as error:
                message = "%s: a snapshot is damaged (%s); using the previous one and the log"
                logger.warning(message, self._key.name, error)
                # Whatever part is at fault must not pass for stored when the next is written.
                self._trusts_parts = False
            else:
                self.position, self._newest = place.position, heads[0][0]
                self._kept_bytes = self._log_bytes if len(heads) > 1 else 0
                return model, place
        raise codec.Damaged("no snapshot is whole; restore a backup, or import an export")

    def count(self, log_bytes: int, seconds: float) -> None:
        """Note work that a restart would have to do again."""
        self._unsaved_bytes += log_bytes
        self._unsaved_seconds += seconds

    def is_due(self, urgent: bool) -> bool:
        """A large model is saved less often, so that saving stays a small share of the work."""
        now, unsaved = time.time(), self._unsaved_bytes
        return now >= self._retry_at and (
            urgent
            or unsaved >= max(self._log_bytes, self.state_bytes)
            or self._unsaved_seconds >= max(_REPLAY_SECONDS, 10 * self._seconds_to_save)
            or (unsaved > _TRIFLING_BYTES and now - self.saved_at >= _QUIET_SECONDS)
            or (unsaved + self._kept_bytes > _TRIFLING_BYTES and self._is_crowded())
        )

    async def claim(self, place: Place, urgent: bool) -> set[str] | None:
        """If it is this server's turn to save, the parts that it need not write."""
        granted, newest, parts = await self._store.lease(self._key, place, self._newest, urgent)
        if newest[:2] != self._newest[:2]:  # Another server has saved.
            self.position, self._newest, self.saved_at = newest.position, newest, time.time()
            if not granted:
                self._begin_anew()
        if not granted:
            self._retry_at = time.time() + _TURN_SECONDS
            return None
        return parts if self._trusts_parts else set()

    async def capture(self, model: Model) -> Saved:
        """Copy the state. The caller keeps it from changing meanwhile; predictions go on."""
        saved = await asyncio.to_thread(model.save)
        self._begin_anew()
        self.state_bytes = size_of(saved)
        return saved

    async def save(self, saved: Saved, place: Place, stored: set[str]) -> None:
        started = time.time()
        snapshot = await asyncio.to_thread(codec.encode, saved, stored, self._secret)
        await self._store.save(self._key, place, snapshot, keep=self.position)
        self.position, self._newest = place.position, place
        self.saved_at, self._trusts_parts = time.time(), True
        self._seconds_to_save = self.saved_at - started

    def postpone(self, error: Exception) -> None:
        # The store logs its own trouble, once; and a deleted model needs no snapshot.
        if not (self._store.trouble or isinstance(error, NotFound)):
            trace = None if isinstance(error, Refusal) else error
            logger.warning("%s: no snapshot was written: %s", self._key.name, error, exc_info=trace)
        may_pass = isinstance(error, Unavailable | NotFound)
        self._retry_at = time.time() + (_RETRY_SECONDS if may_pass else _UNABLE_SECONDS)
        self._unsaved_bytes = max(self._log_bytes, self.state_bytes, _TRIFLING_BYTES + 1)

    def _is_crowded(self) -> bool:
        return self._shared is not None and self._shared.is_crowded

    def _begin_anew(self) -> None:
        self._kept_bytes, self._unsaved_bytes, self._unsaved_seconds = self._unsaved_bytes, 0, 0.0


def restore(head: bytes, parts: Mapping[str, bytes], secret: Secret = None) -> Model:
    """Raises `Damaged` or `Unreadable`, whatever the bytes are."""
    try:
        return Model.restored(codec.decode(head, parts, secret))
    except (codec.Damaged, codec.Unreadable):
        raise
    except Exception as error:
        raise codec.Unreadable(f"it is not a model's state ({error!r:.200})") from error
