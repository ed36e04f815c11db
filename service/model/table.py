"""The rows that a plan works on with all that was served for them, and the records of those.

A record is one waiting prediction as bytes: a header, each predictor's outputs and notes, the
values and then the slots. The header names the cast: who was predicting at the time.
"""

import functools
import struct
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.compiled import Matrix
from learners.features.block import Rows
from learners.pipeline import Served


class Role(NamedTuple):
    serial: int
    """Tells this predictor from every other that the model has ever had."""
    notes: int
    probabilistic: bool


Cast = tuple[Role, ...]
"""The champion first."""

Casts = Mapping[int, Cast]
"""By the numbers that records name them by."""

_HEADER = struct.Struct("<IH")
HEADER_BYTES = _HEADER.size


def cast_number(header: bytes) -> int:
    return int(_HEADER.unpack(header)[0])


class Table:
    def __init__(self, rows: Rows, recalled: list[bytes], casts: Casts, today: int, outputs: int):
        """`rows` are followed by the `recalled` records, and are served by the cast `today`."""
        self._casts, self._today, self._fresh = casts, today, len(rows.starts) - 1
        size = self._fresh + len(recalled)
        cast = casts[today]
        self.rows, self.champion = rows, cast[0]
        self.served = {role.serial: Served.blank(size, outputs, role.notes) for role in cast}
        self.absent: dict[int, NDArray[np.bool_]] = {}
        """For a predictor that joined later, the rows that were served without it."""
        self._earlier: list[tuple[Any, Role, Matrix]] = []
        """Rows that an earlier champion answered, with its role and its answers."""
        if recalled:
            self._recall(recalled)

    def answers(self) -> tuple[Matrix, NDArray[np.bool_]]:
        """What callers were told for each row, and whether those are probabilities."""
        outputs = self.served[self.champion.serial].outputs
        probabilistic = np.full(len(outputs), self.champion.probabilistic)
        if self._earlier:
            outputs = outputs.copy()
        for rows, role, answers in self._earlier:
            outputs[rows] = np.nan
            outputs[rows, : answers.shape[1]], probabilistic[rows] = answers, role.probabilistic
        return outputs, probabilistic

    def in_champions_terms(self, answers: Matrix, probabilistic: NDArray[np.bool_]) -> Matrix:
        """The answers, but the champion's own outputs where those are of the other kind."""
        if not self._earlier:
            return answers
        alike = probabilistic == self.champion.probabilistic
        return np.where(alike[:, None], answers, self.served[self.champion.serial].outputs)

    def check_slots(self, features: int) -> None:
        """Records can come from an imported file, and kernels check no bounds."""
        starts, slots, values = self.rows
        if not starts[-1] == len(slots) == len(values) or (slots.view(np.uint32) >= features).any():
            raise ValueError("a waiting prediction has features that the model lacks")

    def as_served(self, serial: int) -> Matrix:
        """A predictor's outputs, but NaN for the rows that it met only with their labels."""
        outputs = self.served[serial].outputs
        if serial not in self.absent:
            return outputs
        return np.where(self.absent[serial][:, None], np.nan, outputs)

    def answered_earlier(self) -> NDArray[np.bool_]:
        earlier = np.zeros(len(self.rows.starts) - 1, np.bool_)
        for rows, _, _ in self._earlier:
            earlier[rows] = True
        return earlier

    def records(self, rows: list[int], widths: list[int]) -> list[bytes]:
        """The records of rows that were served just now, each with so many outputs."""
        heads: dict[int, bytes] = {}
        for width in set(widths):
            chosen = [row for row, w in zip(rows, widths, strict=True) if w == width]
            packed = np.empty(len(chosen), _layout(self._casts[self._today], width))
            packed["header"] = _HEADER.pack(self._today, width)
            for serial, (outputs, notes) in self.served.items():
                packed[f"outputs {serial}"] = outputs[chosen, :width]
                packed[f"notes {serial}"] = notes[chosen, :, :width]
            heads.update(zip(chosen, packed.view(f"V{packed.itemsize}").tolist(), strict=True))
        starts, slots, values = self.rows.starts.tolist(), self.rows.slots, self.rows.values
        spans = (slice(starts[row], starts[row + 1]) for row in rows)
        return [
            b"".join((heads[row], values[span].data, slots[span].data))
            for row, span in zip(rows, spans, strict=True)
        ]

    def _recall(self, records: list[bytes]) -> None:
        head_sizes = np.empty(len(records), np.int64)
        for positions, cast, packed in unpack(records, self._casts):
            rows, head_sizes[positions] = np.add(positions, self._fresh), packed.itemsize
            for serial, (outputs, notes) in self.served.items():
                if f"outputs {serial}" in packed.dtype.fields:
                    width = packed[f"outputs {serial}"].shape[1]
                    outputs[rows, :width] = packed[f"outputs {serial}"]
                    notes[rows, :, :width] = packed[f"notes {serial}"]
                else:
                    self.absent.setdefault(serial, np.zeros(len(outputs), np.bool_))[rows] = True
            if cast[0] != self.champion:
                self._earlier.append((rows, cast[0], packed[f"outputs {cast[0].serial}"]))

        lengths = (np.fromiter(map(len, records), np.int64) - head_sizes) // 12
        cuts = list(
            zip(records, head_sizes.tolist(), (head_sizes + 8 * lengths).tolist(), strict=True)
        )
        values = np.frombuffer(b"".join([record[a:b] for record, a, b in cuts]), np.float64)
        slots = np.frombuffer(b"".join([record[b:] for record, _, b in cuts]), np.int32)
        self.rows = Rows(
            np.concatenate([self.rows.starts, self.rows.starts[-1] + lengths.cumsum()]),
            np.concatenate([self.rows.slots, slots]),
            np.concatenate([self.rows.values, values]),
        )


def unpack(records: list[bytes], casts: Casts) -> Iterator[tuple[list[int], Cast, Any]]:
    """For each header among the records: which have it, its cast, and what was served."""
    groups = defaultdict(list)
    for i, record in enumerate(records):
        groups[record[:HEADER_BYTES]].append(i)
    for header, positions in groups.items():
        cast, width = _HEADER.unpack(header)
        layout = _layout(casts[cast], width)
        size = layout.itemsize
        packed = np.frombuffer(b"".join([records[i][:size] for i in positions]), layout)
        yield positions, casts[cast], packed


@functools.lru_cache(1024)
def _layout(cast: Cast, width: int) -> np.dtype[Any]:
    fields: list[Any] = [("header", f"V{HEADER_BYTES}")]
    for serial, notes, _ in cast:
        fields.append((f"outputs {serial}", "<f8", (width,)))
        fields.append((f"notes {serial}", "<f4", (notes, width)))
    return np.dtype(fields)


def pack_answers(outputs: Matrix, probabilistic: NDArray[np.bool_]) -> list[bytes]:
    """Each answer as bytes, without the classes that were not known when it was given."""
    known = (~np.isnan(outputs)).sum(1).tolist()
    whole = outputs.view(f"V{8 * outputs.shape[1]}").ravel().tolist()
    marks = [b"p" if flag else b"s" for flag in probabilistic.tolist()]
    return [mark + row[: 8 * n] for mark, row, n in zip(marks, whole, known, strict=True)]


def unpack_answer(answer: bytes) -> tuple[list[float], bool]:
    return np.frombuffer(answer[1:]).tolist(), answer[:1] == b"p"
