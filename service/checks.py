"""Batch checks wait in a short queue, and run one at a time in a process of their own.

A check only reads a model, so it is no entry in the log: reports live in this server's memory.
"""

import asyncio
import logging
import secrets
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any, Literal

from learners.check import CheckOptions
from learners.errors import quoted
from service.catalog import Catalog
from service.checker import Checker, CheckFailed, Dossier
from service.errors import Conflict, NotFound, Overloaded, Refusal
from service.runner import Runner
from service.stores.base import Key

logger = logging.getLogger("headrace")

MAX_QUEUED = 16
_KEPT_CHECKS = 100
_TEND_SECONDS = 1.0


@dataclass(eq=False)
class Check:
    key: Key
    options: CheckOptions
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    status: Literal["queued", "running", "done", "failed"] = "queued"
    result: dict[str, Any] = field(default_factory=dict)
    """The report, or the `detail` of a failure."""
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    def end(self, status: Literal["done", "failed"], result: dict[str, Any]) -> None:
        self.status, self.result = status, {"time": time.time(), **result}
        self.ended.set()


class Checks:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._pending = deque[Check]()
        """The first is running."""
        self._ended = deque[Check](maxlen=_KEPT_CHECKS)
        self._latest: dict[Key, Check] = {}
        self._checked_at: dict[Key, int] = {}
        """Each model's events at its last unasked check; the one longest ago comes first."""
        self._checker: Checker | None = None
        self._worker: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._tending = asyncio.create_task(self._tend())

    def stop(self) -> None:
        self._tending.cancel()
        if self._worker:
            self._worker.cancel()

    def ask(self, runner: Runner, options: CheckOptions) -> Check:
        """A check that has not begun will see every event so far, so a like request shares it."""
        if not runner.model.created_as.check.events:
            raise Conflict(
                "this model keeps no events to check; create it with check.events above 0"
            )
        for check in self._pending:
            if (check.key, check.options, check.status) == (runner.key, options, "queued"):
                return check
        if len(self._pending) > MAX_QUEUED:
            raise Overloaded(f"{MAX_QUEUED} checks are waiting to run; retry when some have ended")
        self._pending.append(check := Check(runner.key, options))
        self._worker = self._worker or asyncio.create_task(self._work())
        return check

    def find(self, key: Key, check_id: str) -> Check:
        for check in (*self._pending, *self._ended, self._latest.get(key)):
            if check and (check.key, check.id) == (key, check_id):
                return check
        raise NotFound(
            f"this server has no check {quoted(check_id)}: only the server that ran a check has "
            f"it, among its last {_KEPT_CHECKS} and until it stops; ask that one, or {_remedy(key)}"
        )

    def latest(self, key: Key) -> Check:
        """The last one that ended or, before any has, the first to come."""
        if check := self._latest.get(key) or self.pending(key):
            return check
        raise NotFound(f"this server has run no check yet, and replicas share none; {_remedy(key)}")

    def pending(self, key: Key) -> Check | None:
        return next((check for check in self._pending if check.key == key), None)

    async def _work(self) -> None:
        while self._pending:
            check = self._pending[0]
            check.status = "running"
            try:
                check.end("done", await self._run(check))
            except Exception as error:
                expected = isinstance(error, CheckFailed | Refusal)
                logger.warning("%s: %s", check.key.name, error, exc_info=not expected)
                check.end("failed", {"detail": str(error)})
            self._ended.append(self._pending.popleft())
            self._latest[check.key] = check
        self._worker = None

    async def _run(self, check: Check) -> dict[str, Any]:
        if runner := self._runner(check.key):
            async with runner.between_entries:
                dossier = await asyncio.to_thread(Dossier.of, runner.model, check.options)
            self._checker = checker = Checker()
            try:
                return await asyncio.to_thread(checker.run, dossier)
            except CheckFailed:
                if self._runner(check.key):
                    raise
            finally:
                checker.kill()
                self._checker = None
        raise CheckFailed("the model was deleted before its check had ended")

    def _runner(self, key: Key) -> Runner | None:
        runner = self._catalog.runners.get(key.name)
        return runner if runner and runner.key == key else None

    async def _tend(self) -> None:
        while True:
            await asyncio.sleep(_TEND_SECONDS)
            self._forget_deleted()
            if not self._pending:
                self._ask_if_due()

    def _forget_deleted(self) -> None:
        if self._checker and not self._runner(self._pending[0].key):
            self._checker.kill()
        for table in (self._latest, self._checked_at):
            for key in [key for key in table if not self._runner(key)]:
                del table[key]

    def _ask_if_due(self) -> None:
        """One at a time and in turn, so that these never fill the queue or starve each other."""
        due = [runner for runner in self._catalog.runners.values() if self._is_due(runner)]
        if due:
            turns = {key: turn for turn, key in enumerate(self._checked_at)}
            runner = min(due, key=lambda runner: turns.get(runner.key, -1))
            self._checked_at.pop(runner.key, None)
            self._checked_at[runner.key] = runner.model.scores.events
            self.ask(runner, CheckOptions())

    def _is_due(self, runner: Runner) -> bool:
        if not runner.is_serving:
            return False
        spec = runner.model.created_as.check
        if not (spec.every and spec.events):
            return False
        events = runner.model.scores.events
        return events // spec.every > self._checked_at.get(runner.key, 0) // spec.every


def _remedy(key: Key) -> str:
    return f"start one with POST /models/{key.name}/check?wait=true, which replies with its report"
