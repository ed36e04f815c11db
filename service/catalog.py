"""The models that a server carries."""

import asyncio
import contextlib
import logging
import re
import secrets
import time
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import chain

from learners.errors import quoted
from service.errors import Conflict, Invalid, NotFound, Refusal, Unavailable
from service.model.model import Model
from service.runner import Runner
from service.snapshots import codec
from service.snapshots.keeper import Keeper
from service.snapshots.signing import Secret
from service.spec import NAME_PATTERN
from service.stores.base import Key, SharedStore, Store

logger = logging.getLogger("headrace")

MAX_MODELS = 10_000
_TEND_SECONDS = 0.5
_LOADING_AT_ONCE = 4
_SECONDS_FOR_LOADING = 2.0
_SECONDS_TO_TELL_OF_A_LOSS = 15.0


class Catalog:
    def __init__(
        self,
        store: Store,
        snapshot_bytes: int,
        secret: Secret = None,
        patterns: Sequence[str] = ("*",),
    ) -> None:
        self.secret = secret or store.own_secret()
        self.runners: dict[str, Runner] = {}
        self.ready = False
        self._store, self._snapshot_bytes, self._patterns = store, snapshot_bytes, patterns
        self._shared = store if isinstance(store, SharedStore) else None
        self._changing = asyncio.Lock()
        self._is_listed = False
        self._list_changed = asyncio.Event()
        self._loading: dict[Runner, asyncio.Task[None]] = {}
        self._turns = asyncio.Semaphore(_LOADING_AT_ONCE)
        self._loss_told_until = 0.0

    @property
    def degraded(self) -> str | None:
        """What is wrong with the store, if anything. Predictions go on meanwhile."""
        runners, now = self.runners.values(), self._store.now()
        setbacks = (_setback(runner) for runner in runners if runner.setback)
        losses = (_loss(runner) for runner in runners if _was_just_lost(runner, now))
        return self._store.trouble or next(chain(setbacks, losses), None)

    @property
    def stopped(self) -> str | None:
        """Which model serves nothing here until it is mended, if any, and why."""
        failed = (runner for runner in self.runners.values() if runner.failure)
        return next((f"the model {r.key.name} has stopped: {r.failure}" for r in failed), None)

    async def start(self) -> None:
        """List the models. They load in the background, and `ready` says when all have."""
        if self._shared:
            await self._shared.watch(self._notice, self._list_changed.set)
        await self._try_to_relist()
        self._chores = asyncio.create_task(self._tend()), asyncio.create_task(self._follow_list())

    async def stop(self) -> None:
        self.ready = False
        for task in (*self._chores, *self._loading.values()):
            task.cancel()
        for runner in list(self.runners.values()):
            await runner.stop()
        await self._store.close()

    def check_is_listed(self) -> None:
        if not self._is_listed:
            raise Unavailable(f"{self._store.trouble or 'the models are not listed yet'}; retry")

    async def find(self, name: str) -> Runner:
        """A model that another server has only just created is waited for."""
        if (runner := self.runners.get(name)) and runner.is_serving:
            return runner
        self.check_is_listed()
        if not self._carries(name):
            raise NotFound(self._not_carried(name))
        with contextlib.suppress(Unavailable):
            if not runner and self._shared and await self._shared.lists(name):
                await self._relist()
        if (runner := self.runners.get(name)) is None:
            raise NotFound(f"there is no model {quoted(name)}; create it with PUT /models/{{name}}")
        if self.ready and (loading := self._loading.get(runner)):
            await asyncio.wait([loading], timeout=_SECONDS_FOR_LOADING)
        return runner

    async def create(self, name: str, model: Model) -> Runner | None:
        """Store the model as a new generation and start it, unless the name is taken."""
        if not re.fullmatch(NAME_PATTERN, name):
            raise Invalid("name: use up to 100 letters, digits, and _ . - after the first")
        if not self._carries(name):
            raise Invalid(f"name: {self._not_carried(name)}")
        async with self._changing:
            if name in self.runners:
                return None
            if len(self.runners) >= MAX_MODELS:
                raise Conflict(f"there are {MAX_MODELS:,} models, which is the limit; delete one")
            key = Key(name, secrets.token_hex(16))
            snapshot = await asyncio.to_thread(_first_snapshot, model, self.secret)
            if not await self._store.create(key, snapshot):
                return None
            runner = self._new_runner(key)
            await runner.start(is_new=True)
            self._add(runner)
            return runner

    async def delete(self, name: str) -> None:
        runner = await self.find(name)
        async with self._changing:
            await self._store.delete(runner.key)
            await self._drop(runner)
        self._list_changed.set()

    def _carries(self, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self._patterns)

    def _not_carried(self, name: str) -> str:
        carried = ", ".join(self._patterns)
        return f"this server carries only {carried}; ask one whose --models has {quoted(name)}"

    def _notice(self, name: str | None) -> None:
        for runner in self.runners.values() if name is None else [self.runners.get(name)]:
            if runner:
                runner.notice()

    def _new_runner(self, key: Key) -> Runner:
        return Runner(self._store, key, Keeper(self._store, key, self._snapshot_bytes, self.secret))

    def _add(self, runner: Runner) -> None:
        self.runners[runner.key.name] = runner
        if not runner.is_serving:
            self._loading[runner] = asyncio.create_task(self._load(runner))
        elif self._shared:
            runner.notice()

    async def _drop(self, runner: Runner) -> None:
        if self.runners.get(runner.key.name) is runner:
            del self.runners[runner.key.name]
        if loading := self._loading.pop(runner, None):
            loading.cancel()
        await runner.discard()

    async def _load(self, runner: Runner) -> None:
        while not (runner.is_serving or runner.failure):
            async with self._turns:
                await runner.start()
            if runner.setback:
                await asyncio.sleep(_TEND_SECONDS)
        del self._loading[runner]
        self._check_readiness()

    def _check_readiness(self) -> None:
        """A model that the store has lost cannot be waited for."""
        self.ready = self.ready or (
            self._is_listed and all(isinstance(r.setback, NotFound) for r in self._loading)
        )

    async def _tend(self) -> None:
        while True:
            self._check_readiness()
            await asyncio.sleep(_TEND_SECONDS)
            now = self._store.now()
            for runner in self.runners.values():
                runner.tend(now)
                if isinstance(runner.setback, NotFound):
                    self._list_changed.set()

    async def _follow_list(self) -> None:
        while self._shared or not self._is_listed:
            await self._list_changed.wait()
            if not await self._try_to_relist():
                await asyncio.sleep(_TEND_SECONDS)

    async def _try_to_relist(self) -> bool:
        self._list_changed.clear()
        try:
            await self._relist()
        except Refusal:
            self._list_changed.set()
            return False
        return True

    async def _relist(self) -> None:
        async with self._changing:
            listed = {key.name: key for key in await self._store.models()}
            for name, runner in list(self.runners.items()):
                if listed.get(name) != runner.key or isinstance(runner.setback, NotFound):
                    await self._drop_or_restore(runner, listed.get(name))
            for name, key in listed.items():
                if name not in self.runners and self._carries(name):
                    self._add(self._new_runner(key))
            self._is_listed = True

    async def _drop_or_restore(self, runner: Runner, listed: Key | None) -> None:
        """What the store has lost lives on in memory, and is put back from there."""
        assert self._shared
        key = runner.key
        if await self._shared.was_deleted(key) or (listed != key and not runner.is_serving):
            return await self._drop(runner)
        if not runner.is_serving or listed not in (key, None):
            return
        async with runner.between_entries:
            saved, place = await asyncio.to_thread(runner.model.save), runner.place
        snapshot = await asyncio.to_thread(codec.encode, saved, (), self.secret)
        if await self._shared.restore(key, place, snapshot):
            if time.monotonic() > self._loss_told_until:
                logger.error("Redis has lost its models; putting them back from memory")
            self._loss_told_until = time.monotonic() + _SECONDS_TO_TELL_OF_A_LOSS
            runner.setback = None
            runner.notice()


def _first_snapshot(model: Model, secret: Secret) -> codec.Snapshot:
    try:
        return codec.encode(model.save(), (), secret)
    except OverflowError:
        raise Invalid(
            "classes, labels.default: a whole number past 64 bits cannot be stored; "
            "write it as a string"
        ) from None
    except UnicodeError:
        raise Invalid("the spec has a name that is not valid Unicode") from None


def _was_just_lost(runner: Runner, now: float) -> bool:
    """Every replica has the gap, whichever of them put the model back."""
    since = now - _SECONDS_TO_TELL_OF_A_LOSS
    return any(gap["cause"] == "flushed" and gap["time"] > since for gap in runner.gaps)


def _loss(runner: Runner) -> str:
    return f"Redis lost {runner.key.name}, which has been put back from memory; see its gaps"


def _setback(runner: Runner) -> str:
    if not isinstance(runner.setback, NotFound):
        return f"{runner.key.name}: {runner.setback}"
    held = "; this server still holds it: export it, then delete it" if runner.is_serving else ""
    return f"Redis has lost the model {runner.key.name}{held}"
