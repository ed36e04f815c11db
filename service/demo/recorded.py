"""Real streams: small public data sets that are installed with River."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import httpx

from service.demo.feed import Event, Feed

_HEAD_START = 300


class Recorded(Feed):
    def __init__(
        self, client: httpx.Client, name: str, about: str, task: str, data: Iterable[Any], pace: int
    ) -> None:
        super().__init__(client, name, about)
        self._task, self._pace = task, pace
        self._events = self._endlessly([{"x": x, "y": y} for x, y in data])

    def begin(self) -> None:
        self.request("PUT", json={"task": self._task})
        self.send("learn", itertools.islice(self._events, _HEAD_START))

    def tick(self) -> None:
        self.send("learn", itertools.islice(self._events, self._pace))

    def _endlessly(self, events: list[Event]) -> Iterator[Event]:
        yield from events
        print(
            f"\n{self.name}: all {len(events):,} events have been sent, and are now replayed. "
            "The model has seen them before, so its metrics flatter it from here on.",
            flush=True,
        )
        yield from itertools.cycle(events)


def recorded(client: httpx.Client) -> list[Recorded]:
    from river import datasets

    streams = [
        ("phishing", "real web pages; is each one phishing?", "binary", datasets.Phishing(), 2),
        (
            "image-segments",
            "real patches of photographs; which of seven things is each?",
            "multiclass",
            datasets.ImageSegments(),
            3,
        ),
        ("chick-weights", "real chicks; how heavy?", "regression", datasets.ChickWeights(), 1),
    ]
    return [Recorded(client, *stream) for stream in streams]
