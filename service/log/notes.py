"""Entries by which the servers of one model compare their states. None changes the model.

After a snapshot its writer logs a checkpoint and, on reaching that, a verdict: its own digest
there. A server whose digest differs loads the snapshot; one that knows more writes its own.
"""

import hashlib
import secrets
from typing import Any

import msgspec

from service.events import entries
from service.events.entries import Command, Entry
from service.log import gaps
from service.log.fold import Fold
from service.model import reports
from service.model.model import Model

NAMES = frozenset(("checkpoint", "verdict", "lost_tail", "save"))
SAVE = entries.command("save")
"""Asks whoever serves the model for a snapshot."""


def lost_tail(after: int, count: int | None) -> Entry:
    return entries.command("lost_tail", after=after, count=count)


class Notes:
    def __init__(self) -> None:
        self._own: set[str] = set()

    def checkpoint(self) -> Entry:
        self._own.add(token := secrets.token_hex(8))
        return entries.command("checkpoint", token=token)

    def heed(self, fold: Fold, note: Command) -> None:
        if note.name == "checkpoint":
            self._take_digest(fold, **note.arguments)
        elif note.name == "verdict":
            self._compare(fold, **note.arguments)
        elif note.name == "lost_tail":
            fold.place = gaps.with_lost_tail(fold, **note.arguments)
        else:
            fold.must_save = True

    def _take_digest(self, fold: Fold, token: str) -> None:
        state = {"surplus": fold.place.surplus, "digest": digest(fold.model)}
        if token in self._own:
            self._own.remove(token)
            fold.notes.append(entries.command("verdict", token=token, **state))
        else:
            fold.digests[token] = state

    def _compare(self, fold: Fold, token: str, **theirs: Any) -> None:
        ours = fold.digests.pop(token, theirs)
        if ours["surplus"] > theirs["surplus"]:
            fold.must_save = True
        elif ours != theirs:
            fold.must_reload = True


def digest(model: Model) -> str:
    """Of what the model reports, which holds the exact loss of every learner on every event.

    Its saved bytes would not do: they are large, and equal states can be laid out differently.
    """
    versions = [version["version"] for version in model.controls.versions.listed]
    facts = reports.description(model), reports.metrics(model), versions, model.desk.clock
    return hashlib.sha256(msgspec.json.encode(facts, order="sorted")).hexdigest()[:32]
