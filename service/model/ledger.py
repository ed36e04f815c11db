"""Ids in order of arrival, each with a payload, saved in pages that are written once."""

from array import array
from collections.abc import Iterator
from itertools import compress
from typing import Any

import numpy as np

from learners.compiled import Saved
from service.snapshots.codec import Part

_PAGE = 1024


class _Page:
    __slots__ = ("alive", "count", "ids", "part", "payloads", "times")

    def __init__(self, ids: list[str], payloads: list[Any], times: "array[float]") -> None:
        self.ids, self.payloads, self.times = ids, payloads, times
        self.alive = bytearray(b"\1" * len(ids))
        self.count = len(ids)
        self.part: Part | None = None
        """The page as last saved. Removals leave it as it is: they are saved as a mask."""

    def is_sparse(self) -> bool:
        return self.count * 4 < len(self.ids)

    def compacted(self) -> "_Page":
        ids, payloads = compress(self.ids, self.alive), compress(self.payloads, self.alive)
        return _Page(list(ids), list(payloads), array("d", compress(self.times, self.alive)))


class Ledger:
    """An id gets its time from the first `stamp` after it is added."""

    def __init__(self) -> None:
        self._places: dict[str, int] = {}
        self._pages: dict[int, _Page] = {}
        self._last = -1
        self.unstamped = False
        self.has = self._places.__contains__

    def __len__(self) -> int:
        return len(self._places)

    def add(self, id: str, payload: Any) -> None:
        page = self._pages.get(self._last)
        if page is None or len(page.ids) == _PAGE:
            page = self._with_room(page)
        self._places[id] = self._last * _PAGE + len(page.ids)
        page.ids.append(id)
        page.payloads.append(payload)
        page.alive.append(1)
        page.count += 1
        page.part = None
        self.unstamped = True

    def get(self, id: str) -> Any:
        place = self._places.get(id)
        return None if place is None else self._pages[place // _PAGE].payloads[place % _PAGE]

    def replace(self, id: str, payload: Any) -> None:
        number, i = divmod(self._places[id], _PAGE)
        page = self._pages[number]
        page.payloads[i], page.part = payload, None

    def time(self, id: str) -> float | None:
        number, i = divmod(self._places[id], _PAGE)
        times = self._pages[number].times
        return times[i] if i < len(times) else None

    def pop(self, id: str) -> Any:
        number, i = divmod(self._places.pop(id), _PAGE)
        page = self._pages[number]
        payload, page.payloads[i] = page.payloads[i], None
        page.alive[i] = 0
        page.count -= 1
        if not page.count:
            del self._pages[number]
        elif page.is_sparse() and number != self._last:
            self._enter(number, page.compacted())
        return payload

    def oldest(self) -> str:
        page = next(iter(self._pages.values()))
        return page.ids[page.alive.index(1)]

    def oldest_is_before(self, time: float) -> bool:
        stamped = self.time(self.oldest()) if self._places else None
        return stamped is not None and stamped <= time

    def stamp(self, time: float) -> None:
        for page in reversed(self._pages.values()) if self.unstamped else ():
            if len(page.times) == len(page.ids):
                break
            page.times += array("d", [time]) * (len(page.ids) - len(page.times))
            page.part = None
        self.unstamped = False

    def pages(self) -> Iterator[list[tuple[str, Any]]]:
        """The ids and payloads, a page at a time. The ledger may change between pages."""
        for page in list(self._pages.values()):
            yield [(id, self.get(id)) for id in compress(page.ids, page.alive) if self.has(id)]

    def payloads(self) -> Iterator[Any]:
        for page in self._pages.values():
            yield from compress(page.payloads, page.alive)

    def save(self) -> Saved:
        for page in self._pages.values():
            page.part = page.part or Part(
                {"ids": page.ids[:], "payloads": page.payloads[:], "times": np.array(page.times)}
            )
        return {"pages": [[page.part, bytes(page.alive)] for page in self._pages.values()]}

    def load(self, saved: Saved) -> None:
        for part, alive in saved["pages"]:
            ids, payloads = part.tree["ids"], part.tree["payloads"]
            if not (len(part.tree["times"]) <= len(ids) == len(payloads) == len(alive) <= _PAGE):
                raise ValueError("a page of ids is inconsistent")
            kept = [p if lives else None for p, lives in zip(payloads, alive, strict=True)]
            page = _Page(ids[:], kept, array("d", part.tree["times"].tobytes()))
            page.alive, page.count, page.part = bytearray(alive), alive.count(1), part
            self._last += 1
            self._enter(self._last, page)
            self.unstamped = len(page.times) < len(ids)

    def _with_room(self, last: _Page | None) -> _Page:
        """The page to add to. A few ids that stay long must not keep a full page each."""
        if last is not None and last.is_sparse():
            self._enter(self._last, last.compacted())
        else:
            self._last += 1
            self._pages[self._last] = _Page([], [], array("d"))
        return self._pages[self._last]

    def _enter(self, number: int, page: _Page) -> None:
        self._pages[number] = page
        places = zip(page.ids, range(number * _PAGE, (number + 1) * _PAGE), strict=False)
        self._places.update(compress(places, page.alive))
