"""Finds columns that give the target away, in a sample spread evenly over the table."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from learners.compiled import Floats
from learners.features.strings import as_number
from service.events.arrow.cells import UNREADABLE
from service.replay.rows import as_events, chosen
from service.tables import Batch
from service.tables.base import quote
from service.tables.names import listed

_SAMPLE_ROWS = 4000
_SAMPLE_CELLS = 200_000
_UNEXPLAINED = 0.02
"""A column gives the target away if it leaves at most this share of its variation."""
_LEAST_CHANGES = 8
"""Of class, in shuffled rows, for each that a leak would leave: with fewer it could be luck."""
_LEAST_ROWS = 30
_ADVICE = "If that is known only after the outcome, the scores are too good: use --drop."


class Leaks:
    def __init__(self, regression: bool) -> None:
        self._regression = regression
        self._sample: list[tuple[dict[str, Any], Any]] = []
        self.rows, self._stride = 0, 1

    def watch(self, rows: Batch) -> None:
        width = len(rows.x[0]) if isinstance(rows.x, list) else rows.x.num_columns
        most = min(_SAMPLE_ROWS, max(_SAMPLE_CELLS // (width + 1), 4 * _LEAST_ROWS))
        while (self.rows + len(rows)) / self._stride > most:
            self._stride *= 2
            self._sample = self._sample[::2]
        taken = chosen(rows, (self.rows + np.arange(len(rows))) % self._stride == 0)
        self.rows += len(rows)
        # A cell that Python cannot hold has its row rejected, and is reported there.
        with contextlib.suppress(*UNREADABLE):
            self._sample += [(dict(_flat(e["x"])), e["y"]) for e in as_events(taken)]

    def warnings(self) -> list[str]:
        sample = self._sample
        if self._regression:
            sample = [(x, y) for x, label in sample if np.isfinite(y := _number(label))]
        # Shuffled, so that rows which tie are not neighbours through the order of the file.
        sample = [sample[i] for i in np.random.default_rng(0).permutation(len(sample))]
        labels = [y for _, y in sample]
        if len(set(labels)) < 2:
            return []
        y = np.array(labels) / max(map(abs, labels)) if self._regression else _codes(labels)
        counts = Counter(name for x, _ in sample for name in x)
        names = [name for name, _ in counts.most_common(_SAMPLE_CELLS // len(sample))]
        columns = {name: [x.get(name) for x, _ in sample] for name in names}
        gives_away = _follows if self._regression else _separates
        if found := [n for n, cells in columns.items() if gives_away(y, y[_order(cells)])]:
            return [f"{quote(name)} alone gives the target away. {_ADVICE}" for name in found]
        if self._regression and (terms := _formula(columns, y)):
            return [f"The target is an exact sum of multiples of {listed(terms)}. {_ADVICE}"]
        return []


def _flat(x: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in x.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            yield f"{prefix}{key}", value


def _number(cell: Any) -> float:
    value = as_number(cell) if isinstance(cell, str) else cell
    return float(value) if isinstance(value, int | float) and abs(value) < 1e150 else np.nan


def _numbers(cells: list[Any]) -> Floats:
    return np.array(list(map(_number, cells)))


def _codes(cells: list[Any]) -> Any:
    codes: dict[Any, int] = {}
    return np.array([codes.setdefault(cell, len(codes)) for cell in cells])


def _order(cells: list[Any]) -> Any:
    """An order in which like cells are neighbours: numbers by size, and the rest by kind."""
    return np.lexsort((_codes(cells), _numbers(cells)))


def _separates(shuffled: Any, ordered: Any) -> bool:
    shares, least = np.bincount(shuffled) / len(shuffled), shuffled.max()
    by_chance = len(shuffled) * (1 - shares @ shares)
    changes = np.count_nonzero(np.diff(ordered))
    return bool(by_chance >= _LEAST_CHANGES * least and changes <= least + _UNEXPLAINED * by_chance)


def _follows(shuffled: Floats, ordered: Floats) -> bool:
    """By rank, so that a few huge targets neither hide a leak nor make one."""
    ranks = np.sort(shuffled).searchsorted(ordered)
    jumps = np.square(np.diff(ranks)).mean() / 2
    return bool(len(ranks) >= _LEAST_ROWS and jumps <= _UNEXPLAINED * ranks.var())


def _formula(columns: dict[str, list[Any]], y: Floats) -> list[str]:
    """The columns of which the target is a linear function, if it is exactly that."""
    numbers = {name: _numbers(cells) for name, cells in columns.items()}
    numbers = {name: column for name, column in numbers.items() if column.std() > 0}
    if not numbers or len(y) < len(numbers) + _LEAST_ROWS:
        return []
    x = np.array([(column - column.mean()) / column.std() for column in numbers.values()]).T
    y = (y - y.mean()) / y.std()
    weights = np.linalg.lstsq(x, y)[0]
    if np.square(y - x @ weights).mean() > 1e-9:
        return []
    return [name for name, weight in zip(numbers, weights, strict=True) if abs(weight) > 1e-4]
