"""Read ahead in a stream that cannot be read twice, without holding it in memory."""

import pickle
from collections import deque
from collections.abc import Iterator
from typing import IO

from service.tables.base import Batch


class Lookahead:
    """Iterates over batches. Those that `ahead` has shown wait in a private temporary file."""

    def __init__(self, batches: Iterator[Batch], spool: IO[bytes]) -> None:
        self._batches = batches
        self._spool = spool
        self._offsets: deque[int] = deque()

    def __iter__(self) -> "Lookahead":
        return self

    def __next__(self) -> Batch:
        return self._load(self._offsets.popleft()) if self._offsets else next(self._batches)

    def ahead(self) -> Iterator[Batch]:
        """The batches still to come, without using them up."""
        yield from map(self._load, list(self._offsets))
        for batch in self._batches:
            self._offsets.append(self._spool.seek(0, 2))
            pickle.dump(batch, self._spool)
            yield batch

    def _load(self, offset: int) -> Batch:
        self._spool.seek(offset)
        batch: Batch = pickle.load(self._spool)
        return batch
