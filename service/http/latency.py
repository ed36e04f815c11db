"""How long requests take. Only the event loop counts, so nothing needs a lock."""

from bisect import bisect_left
from collections import defaultdict

BOUNDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0)

Kind = tuple[str, bool, int]
"""A request's route, whether it had many events, and the status of its reply."""


class Latencies:
    def __init__(self) -> None:
        self.tallies = defaultdict[Kind, list[float]](lambda: [0.0] * (len(BOUNDS) + 2))
        """The requests up to each bound, those past the last, and then the seconds in all."""

    def add(self, kind: Kind, seconds: float) -> None:
        tally = self.tallies[kind]
        tally[bisect_left(BOUNDS, seconds)] += 1.0
        tally[-1] += seconds
