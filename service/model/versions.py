"""Saved copies of the champion, to roll back to."""

from typing import Any

import numpy as np

from learners.compiled import Saved
from service.errors import NotFound
from service.snapshots.codec import Part

BY_HAND = "manual"
_MAX_AUTOMATIC_BYTES = 1 << 29


class Versions:
    """Those saved by hand and the automatic ones are counted apart, so neither evicts the other."""

    def __init__(self, keep: int) -> None:
        self._keep = keep
        self.listed: list[dict[str, Any]] = []
        self._learners: dict[int, Part] = {}

    def add(self, learner: Saved, reason: str, events: int, time: float) -> dict[str, Any]:
        number = self.listed[-1]["version"] + 1 if self.listed else 1
        facts = {"reason": reason, "events": events, "time": time, "bytes": size_of(learner)}
        self.listed.append({"version": number, **facts, "learner": learner["spec"]})
        self._learners[number] = Part(learner)

        alike = [v for v in self.listed if (v["reason"] == BY_HAND) == (reason == BY_HAND)]
        while len(alike) > self._keep or (
            reason != BY_HAND
            and len(alike) > 2
            and sum(version["bytes"] for version in alike) > _MAX_AUTOMATIC_BYTES
        ):
            self.listed.remove(oldest := alike.pop(0))
            del self._learners[oldest["version"]]
        return self.listed[-1]

    def learner(self, number: int) -> Saved:
        if number not in self._learners:
            kept = ", ".join(map(str, self._learners)) or "none"
            raise NotFound(f"version: {number} is not kept; this model has {kept}")
        return self._learners[number].tree

    def save(self) -> Saved:
        return {"listed": self.listed[:], "learners": list(self._learners.values())}

    def load(self, saved: Saved) -> None:
        self.listed = list(saved["listed"])
        numbers = [int(version["version"]) for version in self.listed]
        self._learners = dict(zip(numbers, saved["learners"], strict=True))


def size_of(tree: Any) -> int:
    """The bytes in a saved tree's arrays and byte strings."""
    if isinstance(tree, dict):
        return sum(map(size_of, tree.values()))
    if isinstance(tree, np.ndarray):
        return tree.nbytes
    return len(tree) if isinstance(tree, bytes) else 0
