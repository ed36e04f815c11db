"""What a replay is asked to do, and what came of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from service.tables import Batch, Options, Table

MAX_EXAMPLES = 10


@dataclass(frozen=True)
class Job:
    file: str
    target: str
    drop: Sequence[str] = ()
    options: Options = field(default_factory=Options)
    learner: str | dict[str, Any] | None = None
    delay: int = 0
    check: bool = True
    url: str | None = None
    model: str | None = None

    def spec(self, table: Table) -> dict[str, Any]:
        """Of a new model for this table."""
        spec: dict[str, Any] = {"task": table.task}
        if table.classes not in (None, ("false", "true")):
            spec["classes"] = table.classes
        if self.learner is not None:
            spec["learner"] = self.learner
        return spec | {"features": {"types": dict.fromkeys(table.categories, "category")}}


@dataclass
class Tally:
    """Every row ends up in one of these counts."""

    events: int = 0
    duplicates: int = 0
    without_target: int = 0
    malformed: int = 0
    refused: int = 0
    examples: list[str] = field(default_factory=list)

    @property
    def rejected(self) -> int:
        return self.without_target + self.malformed + self.refused

    def refuse(self, line: int, reason: str) -> None:
        self.refused += 1
        if len(self.examples) < MAX_EXAMPLES:
            self.examples.append(f"Line {line}: {reason}")


class Destination(Protocol):
    """A model that takes the rows."""

    def learn(self, rows: Batch, tally: Tally) -> None: ...

    def finish(self, tally: Tally) -> None: ...

    def learner(self) -> str: ...

    def metrics(self) -> dict[str, Any]: ...

    def check(self) -> dict[str, Any]: ...
