"""Labelled streams, the orders in which their labels come, and the loss on them."""

import gzip
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

BLOCK = 100
FLOOR = 1e-6


class Stream(NamedTuple):
    name: str
    task: str
    xs: list[dict]
    ys: list[Any]

    @classmethod
    def read(cls, path: Path) -> "Stream":
        """A gzipped file of one `{"x", "y"}` a line. The labels' type gives the task."""
        with gzip.open(path) as lines:
            events = [json.loads(line) for line in lines]
        ys = [event["y"] for event in events]
        task = {bool: "binary", str: "multiclass"}.get(type(ys[0]), "regression")
        return cls(path.name.split(".")[0], task, [event["x"] for event in events], ys)

    def rounds(self, delayed: bool) -> Iterator[tuple[range, range]]:
        """Events to predict, and then events to label. Delayed, those are the block before."""
        events = range(len(self.ys))
        if not delayed:
            return ((events[i : i + 1], events[i : i + 1]) for i in events)
        starts = events[::BLOCK]
        return ((events[i : i + BLOCK], events[max(i - BLOCK, 0) : i]) for i in starts)

    def losses(self, answers: list[Any], delayed: bool) -> np.ndarray:
        """Each event's absolute error or log loss; NaN while its class has had no label.

        An answer is a number in regression, and else maps classes to probabilities.
        """
        losses, known = np.full(len(self.ys), np.nan), set()
        for predicted, labelled in self.rounds(delayed):
            for i in predicted:
                if self.task != "multiclass" or self.ys[i] in known:
                    losses[i] = self.loss(answers[i], self.ys[i])
            known.update(self.ys[i] for i in labelled)
        return losses

    def loss(self, answer: Any, y: Any) -> float:
        if self.task == "regression":
            return abs(answer - y)
        # A model that has nothing to say yet gives no probabilities, which counts as an even bet.
        return -math.log(max(answer.get(y, 0.0) if answer else 0.5, FLOOR))
