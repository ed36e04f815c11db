"""What a batch comes to once its ids have been looked up: steps for the learners, and statuses."""

from dataclasses import dataclass, field

import numpy as np

from learners.pipeline import LEARN, Steps

Wait = int | bytes
"""A prediction that awaits its label: its row in this batch or, from an earlier one, its record."""


@dataclass
class Plan:
    """Rows are the batch's events, followed by the `recalled` records."""

    size: int
    statuses: list[str] = field(default_factory=list)
    errors: dict[int, str] = field(default_factory=dict)
    recalled: list[bytes] = field(default_factory=list)
    answers: dict[int, Wait] = field(default_factory=dict)
    """Events that are answered as an earlier one was: by a row, or by a remembered answer."""
    opened: list[tuple[str, int, int]] = field(default_factory=list)
    """New waits: the id, the row, and how many outputs the model then had."""
    closed: list[tuple[str, bytes, int]] = field(default_factory=list)
    """Ended waits, whose answers are to be remembered: the id, how it ended, and the row."""
    _steps: list[tuple[int, int, float, float]] = field(default_factory=list)
    ready: Steps | None = None
    """The steps, where they were made all at once."""

    def step(self, action: int, row: int, label: float = 0.0, weight: float = 0.0) -> None:
        self._steps.append((action, row, label, weight))

    def row(self, wait: Wait) -> int:
        if isinstance(wait, int):
            return wait
        self.recalled.append(wait)
        return self.size + len(self.recalled) - 1

    def learn(self, row: int, label: float, weight: float) -> None:
        self._steps.append((LEARN, row, label, weight))

    def steps(self) -> Steps:
        if self.ready:
            return self.ready
        actions, rows, labels, weights = zip(*self._steps, strict=True) if self._steps else [()] * 4
        return Steps(
            np.array(actions, np.uint8),
            np.array(rows, np.int64),
            np.array(labels, np.float64),
            np.array(weights, np.float64),
        )
