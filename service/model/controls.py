"""Changes of learner: challengers, promotion, versions and rollback, asked for or automatic."""

from collections import deque
from collections.abc import Callable
from typing import Any

from learners.compiled import Saved
from learners.registry import parse_learner
from service.errors import Conflict, Refusal
from service.events.entries import Command
from service.model.desk import Desk
from service.model.lineup import Lineup, saved_learner
from service.model.scores import Scores
from service.model.versions import BY_HAND, Versions
from service.spec import ModelSpec

_KEPT_CHANGES = 100


class Controls:
    def __init__(self, spec: ModelSpec, lineup: Lineup, scores: Scores, desk: Desk) -> None:
        self._spec, self._lineup, self._scores, self._desk = spec, lineup, scores, desk
        self.versions = Versions(spec.versions.keep)
        self.changes = deque[dict[str, Any]](maxlen=_KEPT_CHANGES)
        """Promotions and rollbacks."""
        self._interval_start = (0.0, 0)
        """The time and the events when the current interval between versions began."""

    def obey(self, command: Command) -> dict[str, Any] | Refusal:
        """A command that is refused has changed nothing."""
        commands: dict[str, Callable[..., dict[str, Any]]] = {
            "add_challenger": self._add_challenger,
            "remove_challenger": self._remove_challenger,
            "promote": self._promote,
            "save_version": self._save_version,
            "rollback": self._roll_back,
        }
        try:
            return commands[command.name](**command.arguments)
        except Refusal as refusal:
            return refusal
        finally:
            self._lineup.keep_casts(self._desk.casts_waiting())

    def prepare(self, command: Command) -> None:
        """Do the slow imports that obeying would need. It changes nothing, so a thread can."""
        if command.name == "add_challenger":
            parse_learner(command.arguments["learner"]).prepare()
        elif command.name == "rollback":
            for version in self.versions.listed:
                parse_learner(version["learner"]).prepare()

    def is_due(self, now: float) -> bool:
        """Whether `act_unasked` would do anything at that time."""
        return self._version_is_due(now) or self._due_for_promotion() is not None

    def act_unasked(self) -> None:
        now = self._desk.clock
        if self._version_is_due(now):
            if self._interval_start[0]:
                self._save_version("interval")
            self._interval_start = now, self._scores.events
        if name := self._due_for_promotion():
            self.obey(Command("promote", {"challenger": name, "automatic": True}))

    def _version_is_due(self, now: float) -> bool:
        seconds, (time, events) = self._spec.versions.every_seconds, self._interval_start
        return seconds is not None and self._scores.events > events and now >= time + seconds

    def _due_for_promotion(self) -> str | None:
        return self._lineup.proven() if self._spec.auto_promote else None

    def _add_challenger(self, name: str, learner: Saved) -> dict[str, Any]:
        added = self._lineup.add(name, parse_learner(learner), self._scores.events)
        return {"challenger": name, "learner": learner, "created": added}

    def _remove_challenger(self, name: str) -> dict[str, Any]:
        self._lineup.remove(name)
        return {"removed": name}

    def _promote(self, challenger: str, automatic: bool = False) -> dict[str, Any]:
        self._lineup.challenger(challenger)
        former = self._lineup.champion.name
        undo = self._save_version("promotion")["version"]
        self._lineup.promote(challenger, self._scores.events)
        return self._changed(
            "promotion", undo, champion=challenger, former=former, automatic=automatic
        )

    def _save_version(self, reason: str = BY_HAND) -> dict[str, Any]:
        learner = saved_learner(self._lineup.champion.pipeline)
        return self.versions.add(learner, reason, self._scores.events, self._desk.clock)

    def _roll_back(self, version: int) -> dict[str, Any]:
        saved = self.versions.learner(version)
        try:
            pipeline = self._lineup.revived(saved)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            # A version can come from an imported file, and is first opened here.
            raise Conflict(f"version: {version} is damaged ({error}); choose another") from None
        undo = self._save_version("rollback")["version"]
        self._lineup.replace_champion(pipeline)
        return self._changed("rollback", undo, version=version)

    def _changed(self, kind: str, undo: int, **facts: Any) -> dict[str, Any]:
        self._scores.follow(self._lineup.champion.pipeline)
        when = {"events": self._scores.events, "time": self._desk.clock}
        self.changes.append({"kind": kind, **when, **facts, "undo_version": undo})
        return self.changes[-1]

    def save(self) -> Saved:
        return {
            "versions": self.versions.save(),
            "changes": list(self.changes),
            "interval_start": list(self._interval_start),
        }

    def load(self, saved: Saved) -> None:
        self.versions.load(saved["versions"])
        self.changes.extend(saved["changes"])
        time, events = saved["interval_start"]
        self._interval_start = float(time), int(events)
