"""Rows of ours against a peer, measured in turns and printed as Markdown."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.load import Load

Trial = Callable[[], float | Load]
"""One measurement: events a second, or an HTTP load."""


def timed(events: int, work: Callable[[], object]) -> Trial:
    def trial() -> float:
        started = time.perf_counter()
        work()
        return events / (time.perf_counter() - started)

    return trial


@dataclass
class Table:
    repeats: int
    wanted: str
    """Only rows whose door and shape have this in them are measured."""

    def __post_init__(self) -> None:
        print("| door | events | ours /s | peer | its /s | ratio | p50, p99 ms: ours; its |")
        print("|---|---|--:|---|--:|--:|---|")

    def wants(self, door: str, shape: str) -> bool:
        return self.wanted in f"{door} {shape}"

    def add(self, door: str, shape: str, ours: Trial, peers: dict[str, Trial]) -> None:
        """The first turn of each warms it up, and does not count."""
        if not self.wants(door, shape):
            return
        turns = [[trial() for trial in (ours, *peers.values())] for _ in range(self.repeats + 1)]
        own, *others = zip(*turns[1:], strict=True)
        for peer, theirs in zip(peers, others, strict=True):
            ratios = [_rate(a) / _rate(b) for a, b in zip(own, theirs, strict=True)]
            ratio = f"{statistics.median(ratios):.1f}x ({min(ratios):.1f}-{max(ratios):.1f})"
            latency = f"{_latency(own)}; {_latency(theirs)}" if isinstance(own[0], Load) else ""
            cells = door, shape, _median(own), peer, _median(theirs), ratio, latency
            print("|", " | ".join(cells), "|", flush=True)


def _rate(result: float | Load) -> float:
    return result.rate if isinstance(result, Load) else result


def _median(results: tuple) -> str:
    return f"{float(f'{statistics.median(map(_rate, results)):.3g}'):,.0f}"


def _latency(loads: tuple[Load, ...]) -> str:
    p50, p99 = (statistics.median(getattr(load, p) for load in loads) for p in ("p50", "p99"))
    return f"{1000 * p50:.2f}, {1000 * p99:.2f}"
