"""The models that a server carries."""

import asyncio
import re
import secrets
import time

from learners.errors import quoted
from service.errors import Conflict, Invalid, NotFound, Unavailable
from service.model.model import Model
from service.runner import Runner
from service.snapshots import codec
from service.snapshots.keeper import Keeper
from service.snapshots.signing import Secret
from service.spec import NAME_PATTERN
from service.stores.base import Key, Store

MAX_MODELS = 10_000
_TEND_SECONDS = 0.5


class Catalog:
    def __init__(self, store: Store, snapshot_bytes: int, secret: Secret = None) -> None:
        self.secret = secret or store.own_secret()
        self.runners: dict[str, Runner] = {}
        self.ready = False
        self.degraded: str | None = None
        """What is wrong with the store, if anything. Predictions go on meanwhile."""
        self._store, self._snapshot_bytes = store, snapshot_bytes
        self._changing = asyncio.Lock()

    async def start(self) -> None:
        """List the models. They load in the background, and `ready` says when all have."""
        for key in await self._store.models():
            self.runners[key.name] = self._new_runner(key)
        self._background = asyncio.create_task(self._load_and_tend())

    async def stop(self) -> None:
        self.ready = False
        self._background.cancel()
        for runner in self.runners.values():
            await runner.stop()
        await self._store.close()

    def get(self, name: str) -> Runner:
        if (runner := self.runners.get(name)) is None:
            raise NotFound(f"there is no model {quoted(name)}; create it with PUT /models/{{name}}")
        return runner

    async def create(self, name: str, model: Model) -> Runner | None:
        """Store the model as a new generation and start it, unless the name is taken."""
        if not re.fullmatch(NAME_PATTERN, name):
            raise Invalid("name: use up to 100 letters, digits, and _ . - after the first")
        async with self._changing:
            if name in self.runners:
                return None
            if len(self.runners) >= MAX_MODELS:
                raise Conflict(f"there are {MAX_MODELS:,} models, which is the limit; delete one")
            key = Key(name, secrets.token_hex(8))
            snapshot = await asyncio.to_thread(lambda: codec.encode(model.save(), (), self.secret))
            if not await self._store.create(key, snapshot):
                raise Unavailable(f"another server has just created {name}; retry")
            runner = self._new_runner(key)
            await runner.start()
            self.runners[name] = runner
            return runner

    async def delete(self, name: str) -> None:
        async with self._changing:
            runner = self.get(name)
            await self._store.delete(runner.key)
            del self.runners[name]
            await runner.stop(save=False)

    def _new_runner(self, key: Key) -> Runner:
        return Runner(self._store, key, Keeper(self._store, key, self._snapshot_bytes, self.secret))

    async def _load_and_tend(self) -> None:
        for runner in list(self.runners.values()):
            await runner.start()
        self.ready = True
        while True:
            await asyncio.sleep(_TEND_SECONDS)
            now = time.time()
            for runner in self.runners.values():
                runner.tend(now)
