"""The embedded store: one SQLite file, written by one thread, with a commit for all who wait."""

import asyncio
import contextlib
import fcntl
import logging
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from msgspec import msgpack

from service.errors import NotFound, Unavailable
from service.events.entries import Entry
from service.snapshots.codec import Snapshot
from service.snapshots.signing import secret_in
from service.stores.base import Appended, Key, Lease, Page, Place, Position, Stored

logger = logging.getLogger("headrace")
T = TypeVar("T")

FORMAT = 1
_PAGE_BYTES = 1 << 22
_CHECKPOINT_BYTES = 1 << 23
_SQLITE_PAGE_BYTES = 1 << 14

# A position is a rowid. None is ever reused within a model, whose last entry is never trimmed.
_SCHEMA = f"""
PRAGMA page_size = {_SQLITE_PAGE_BYTES};
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = OFF;
PRAGMA foreign_keys = ON;
PRAGMA wal_autocheckpoint = 0;
PRAGMA journal_size_limit = {8 * _CHECKPOINT_BYTES};
CREATE TABLE IF NOT EXISTS models (generation TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE IF NOT EXISTS log (
    position INTEGER PRIMARY KEY,
    generation TEXT NOT NULL REFERENCES models ON DELETE CASCADE,
    entry BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS log_by_model ON log (generation);
CREATE TABLE IF NOT EXISTS snapshots (
    generation TEXT NOT NULL REFERENCES models ON DELETE CASCADE,
    position INTEGER NOT NULL,
    parts TEXT NOT NULL,
    head BLOB NOT NULL,
    PRIMARY KEY (generation, position)
);
CREATE TABLE IF NOT EXISTS parts (
    generation TEXT NOT NULL REFERENCES models ON DELETE CASCADE,
    name TEXT NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (generation, name)
);
"""


class SqliteStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            self._lock = (folder / "lock").open("a")
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self._secret = secret_in(folder / "secret")
            self._db = _open(folder / "headrace.db")
        except BlockingIOError:
            raise Unavailable(
                f"another server is already using {folder}; stop it, or choose another --data"
            ) from None
        except (OSError, sqlite3.Error) as error:
            raise Unavailable(f"cannot keep data in {folder}: {error}") from None
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._waiting: list[tuple[Key, Entry, asyncio.Future[Appended]]] = []
        self._committer: asyncio.Task[None] | None = None
        self._unchecked_bytes = 0
        self.trouble: str | None = None

    def own_secret(self) -> bytes:
        return self._secret

    def now(self) -> float:
        return time.time()

    async def models(self) -> list[Key]:
        return [Key(*row) for row in await self._rows("SELECT name, generation FROM models")]

    async def create(self, key: Key, snapshot: Snapshot) -> bool:
        def create() -> bool:
            sql = "INSERT OR IGNORE INTO models (name, generation) VALUES (?, ?)"
            if created := self._db.execute(sql, key).rowcount == 1:
                self._add_parts(key, list(snapshot.parts.items()))
                self._add_head(key, 0, snapshot)
            return created

        return await self._transact(create)

    async def delete(self, key: Key) -> None:
        await self._rows("DELETE FROM models WHERE generation = ?", key.generation)

    def append(self, key: Key, entry: Entry, vital: bool = False) -> asyncio.Future[Appended]:
        stored: asyncio.Future[Appended] = asyncio.Future()
        self._waiting.append((key, entry, stored))
        self._committer = self._committer or asyncio.create_task(self._commit_waiting())
        return stored

    async def read(self, key: Key, after: Place, until: Position | None = None) -> Page:
        def read() -> Page:
            sql = "SELECT position, entry FROM log WHERE generation = ? AND position > ? ORDER BY 1"
            entries, positions, size = [], [], 0
            with contextlib.closing(
                self._db.execute(sql, (key.generation, after.position))
            ) as rows:
                for position, entry in rows:
                    if size > _PAGE_BYTES or (until is not None and position > until):
                        break
                    entries.append(msgpack.decode(entry))
                    positions.append(position)
                    size += len(entry)
            return Page(entries, positions.__getitem__, size, size > _PAGE_BYTES)

        return await self._transact(read)

    async def load(self, key: Key) -> Stored:
        sql = "SELECT position, head FROM snapshots WHERE generation = ? ORDER BY 1 DESC"
        heads = [(Place(position), head) for position, head in await self._rows(sql, key[1])]
        sql = "SELECT name, content FROM parts WHERE generation = ?"
        return Stored(heads, dict(await self._rows(sql, key.generation)))

    async def lease(self, key: Key, place: Place, known: Place, urgent: bool) -> Lease:
        rows = await self._rows("SELECT name FROM parts WHERE generation = ?", key.generation)
        return Lease(place.position != known.position, known, {name for (name,) in rows})

    async def save(self, key: Key, place: Place, snapshot: Snapshot, keep: Position) -> None:
        # Many short transactions, so that appends get their turns in between.
        for parts in _in_groups(list(snapshot.parts.items())):
            await self._transact(self._add_parts, key, parts)
        await self._transact(self._add_head, key, place.position, snapshot)
        unneeded = await self._transact(self._drop_snapshots, key, place.position, keep)
        for names in _in_groups([(key.generation, name) for name in unneeded]):
            await self._transact(self._drop_parts, names)
        while await self._transact(self._trim_some, key, keep):
            pass

    async def close(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._db.close))
        self._lock.close()

    async def _commit_waiting(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting, []
            try:
                positions = await self._transact(self._insert, [entry[:2] for entry in group])
            except Unavailable as error:
                for _, _, stored in group:
                    stored.set_exception(error)
                continue
            for (key, _, stored), position in zip(group, positions, strict=True):
                if position is None:
                    stored.set_exception(NotFound(f"the model {key.name} has been deleted"))
                else:
                    stored.set_result(Appended(position, None))
        self._committer = None

    def _insert(self, entries: list[tuple[Key, Entry]]) -> list[Position | None]:
        positions: list[Position | None] = []
        for key, entry in entries:
            content = msgpack.encode(entry)
            self._unchecked_bytes += len(content)
            try:
                sql = "INSERT INTO log (generation, entry) VALUES (?, ?)"
                positions.append(self._db.execute(sql, (key.generation, content)).lastrowid)
            except sqlite3.IntegrityError:
                positions.append(None)
        return positions

    def _add_parts(self, key: Key, parts: list[tuple[str, bytes]]) -> None:
        self._unchecked_bytes += sum(len(content) for _, content in parts)
        rows = [(key.generation, *part) for part in parts]
        self._db.executemany("INSERT OR REPLACE INTO parts VALUES (?, ?, ?)", rows)

    def _add_head(self, key: Key, position: Position, snapshot: Snapshot) -> None:
        self._unchecked_bytes += len(snapshot.head)
        row = key.generation, position, " ".join(snapshot.names), snapshot.head
        self._db.execute("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?)", row)

    def _drop_snapshots(self, key: Key, newest: Position, keep: Position) -> set[str]:
        """Drop all but these two, and return the parts that neither needs."""
        sql = "DELETE FROM snapshots WHERE generation = ? AND position NOT IN (?, ?)"
        self._db.execute(sql, (key.generation, newest, keep))
        needed = self._db.execute("SELECT parts FROM snapshots WHERE generation = ?", key[1:])
        present = self._db.execute("SELECT name FROM parts WHERE generation = ?", key[1:])
        return {name for (name,) in present} - {n for (names,) in needed for n in names.split()}

    def _drop_parts(self, names: list[tuple[str, str]]) -> None:
        self._db.executemany("DELETE FROM parts WHERE generation = ? AND name = ?", names)

    def _trim_some(self, key: Key, keep: Position) -> int:
        oldest = (
            "SELECT position FROM log WHERE generation = ? AND position < ? ORDER BY 1 LIMIT 500"
        )
        sql = f"DELETE FROM log WHERE position IN ({oldest})"
        return self._db.execute(sql, (key.generation, keep)).rowcount

    async def _rows(self, sql: str, *parameters: Any) -> list[Any]:
        return await self._transact(lambda: self._db.execute(sql, parameters).fetchall())

    async def _transact(self, work: Callable[..., T], *arguments: Any) -> T:
        """Run one transaction on the store's thread."""

        def transaction() -> T:
            changes = self._db.total_changes
            with self._db:
                result = work(*arguments)
            if self._db.total_changes > changes:
                self._unchecked_bytes += 3 * _SQLITE_PAGE_BYTES
                self._note_health(None)
            return result

        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, transaction)
        except sqlite3.IntegrityError:
            raise NotFound("the model has been deleted") from None
        except sqlite3.Error as error:
            self._note_health(error)
            self._unchecked_bytes = _CHECKPOINT_BYTES
            raise Unavailable(
                f"the store failed ({error}); check the free space on the server's disk, and retry"
            ) from None
        finally:
            if self._unchecked_bytes >= _CHECKPOINT_BYTES:
                self._unchecked_bytes = 0
                self._thread.submit(self._checkpoint)

    def _checkpoint(self) -> None:
        """Done after a commit has been reported, so that no caller waits for it."""
        with contextlib.suppress(sqlite3.Error):  # The next commit will fail too, and say why.
            self._db.execute("PRAGMA wal_checkpoint")

    def _note_health(self, error: sqlite3.Error | None) -> None:
        if error and not self.trouble:
            logger.error("cannot write to %s: %s; writes are refused", self._folder, error)
        elif self.trouble and not error:
            logger.info("writing to %s again", self._folder)
        self.trouble = f"the server cannot write to its disk ({error})" if error else None


def _in_groups(parts: list[T]) -> list[list[T]]:
    """A few megabytes' worth at a time."""
    return [parts[start : start + 6] for start in range(0, len(parts), 6)]


def _open(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, check_same_thread=False)
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise sqlite3.Error(f"it has format {version}, from a later release of Headrace")
    db.executescript(_SCHEMA + ("" if version else f"PRAGMA user_version = {FORMAT};"))
    return db
