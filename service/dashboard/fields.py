"""Which fields matter to any learner: how far its predictions move when each is left out."""

import itertools
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from learners import explain
from learners.compiled import Floats, Ints, Slots
from learners.features.block import Rows
from learners.pipeline import PEEK, Served, Steps
from service.model.model import Model
from service.pace import Pace

_MOST_EVENTS = 200
_MOST_SECONDS = 0.03
_NUMBERS_AT_ONCE = 100_000

_PARTS = re.compile(r"(?P<date>.*?)\.(?:hour|weekday|month)=|(?P<category>[^:]*?)=|(?P<text>.*?):")


Example = str | float | None


@dataclass
class _Field:
    kinds: set[str] = field(default_factory=set)
    slots: set[int] = field(default_factory=set)
    examples: list[Example] = field(default_factory=list)
    """One from each event that has the field, newest first."""
    effects: list[float] = field(default_factory=list)

    def add(self, kind: str, slot: int, example: Example, first: bool) -> None:
        self.kinds.add(kind)
        self.slots.add(slot)
        if first:
            self.examples.append(example)
        elif kind == "category":
            self.examples[-1] = example

    def report(self, events: int) -> dict[str, Any]:
        """`effect` is a mean over all the events: where the field is missing it has none."""
        present = len(self.examples) / events
        numbers = [example for example in self.examples if isinstance(example, float)]
        return {
            "effect": present * sum(self.effects) / len(self.effects),
            # Text is also read whole, as a category.
            "read_as": sorted(self.kinds - {"category"} if "text" in self.kinds else self.kinds),
            "missing": 1 - present,
            "features": len(self.slots),
            "example": self.examples[0],
            "range": [min(numbers), max(numbers)] if numbers else None,
        }


async def top_fields(model: Model, limit: int) -> dict[str, Any]:
    """Judged on the newest labelled events, as many as a short time allows."""
    fields, pace = defaultdict[str, _Field](_Field), Pace()
    events, spent = 0, 0.0
    for slots, values in itertools.islice(_newest(model), _MOST_EVENTS):
        events += 1
        numbers: dict[str, int] = {}
        owners = np.empty(len(slots), np.int64)
        for position, (name, kind, example) in enumerate(_readings(model, slots, values)):
            fields[name].add(kind, int(slots[position]), example, first=name not in numbers)
            owners[position] = numbers.setdefault(name, len(numbers))
            await pace.rest()
        # If time runs out within a wide event, chance decides which fields were tried.
        names, untried = list(numbers), np.random.default_rng(0).permutation(len(numbers))
        while len(untried):
            started, size = time.perf_counter(), min(pace.size(), _NUMBERS_AT_ONCE // len(slots))
            tried, untried = untried[:size], untried[size:]
            for number, effect in zip(
                tried, _effects(model, slots, values, owners, tried), strict=True
            ):
                fields[names[number]].effects.append(effect)
            pace.measure(len(tried), seconds := time.perf_counter() - started)
            await pace.rest()
            if (spent := spent + seconds) > _MOST_SECONDS:
                break
        if spent > _MOST_SECONDS:
            break
    listed = [{"field": name, **f.report(events)} for name, f in fields.items() if f.effects]
    listed.sort(key=lambda report: -report["effect"])
    return {"events": events, "total": len(fields), "tried": len(listed), "fields": listed[:limit]}


def _newest(model: Model) -> Iterator[tuple[Slots, Floats]]:
    for piece in reversed(model.recent.pieces()):
        starts, slots, values = piece.rows
        for row in reversed(range(len(piece.lengths))):
            yield slots[starts[row] : starts[row + 1]], values[starts[row] : starts[row + 1]]


def _readings(model: Model, slots: Slots, values: Floats) -> Iterator[tuple[str, str, Example]]:
    """For each feature: its field, how that was read, and a value that would give it."""
    names = model.vocabulary.names(slots.tolist())
    numbers = (model.vocabulary.number_of[slots] >= 0).tolist()
    for name, is_number, value in zip(names, numbers, values.tolist(), strict=True):
        if name.startswith("(hashed) #"):
            yield "(hashed)", "hashed", None
        elif is_number:
            yield name, "number", value
        elif (parts := _PARTS.match(name)) and (kind := parts.lastgroup):
            yield parts[kind], kind, None if kind == "date" else name[parts.end() :]
        else:
            yield name, "boolean", bool(value)


def _effects(
    model: Model, slots: Slots, values: Floats, owners: Ints, left_out: Ints
) -> list[float]:
    champion = model.lineup.champion.pipeline
    kept = owners != np.append(left_out, -1)[:, None]
    positions, size = kept.nonzero()[1], len(kept)
    rows = Rows(np.concatenate([[0], kept.sum(1).cumsum()]), slots[positions], values[positions])
    steps = Steps(np.full(size, PEEK, np.uint8), np.arange(size), np.zeros(size), np.zeros(size))
    served = Served.blank(size, model.labels.outputs, champion.notes)
    champion.run(rows, steps, served)
    *without, whole = explain.scores(champion, model.labels, served.outputs)
    return [abs(whole - rest) for rest in without]
