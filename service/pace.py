"""Keeps long work from holding up other requests."""

import asyncio
import time

_SLICE_SECONDS = 0.004
_FIRST_SIZE = 32
_LARGEST_SIZE = 16_384


class Pace:
    """How many events one model can take in a slice of time. It never affects a result."""

    def __init__(self) -> None:
        self._size = _FIRST_SIZE
        self._rested_at = 0.0

    def size(self) -> int:
        return self._size

    def measure(self, events: int, seconds: float) -> None:
        fitting = int(events * _SLICE_SECONDS / max(seconds, 1e-6))
        if seconds > _SLICE_SECONDS:
            # One stall says little, so the size is at most quartered.
            self._size = max(min(fitting, self._size), self._size // 4, 1)
        else:
            self._size = min(
                max(fitting, self._size), 2 * max(events, self._size // 2 + 1), _LARGEST_SIZE
            )

    def restart(self) -> None:
        """The model's learners have changed."""
        self._size = min(self._size, _FIRST_SIZE)

    def begin(self) -> None:
        self._rested_at = time.perf_counter()

    async def rest(self) -> bool:
        """Let others run, if a slice has been used since they last did. Says whether it has."""
        if is_due := time.perf_counter() - self._rested_at > _SLICE_SECONDS / 2:
            await asyncio.sleep(0)
            self.begin()
        return is_due
