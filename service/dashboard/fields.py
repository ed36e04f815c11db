"""Which fields matter to any learner: how far its predictions move when each is left out."""

import random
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
_MOST_SECONDS = 0.05
_NUMBERS_AT_ONCE = 100_000

_PARTS = re.compile(r"(?P<date>.*?)\.(?:hour|weekday|month)=|(?P<category>[^:]*?)=|(?P<text>.*?):")


@dataclass
class _Field:
    kinds: set[str] = field(default_factory=set)
    slots: set[int] = field(default_factory=set)
    values: list[float] = field(default_factory=list)
    effects: list[float] = field(default_factory=list)
    example: str | float | None = None

    def report(self, events: int) -> dict[str, Any]:
        """`effect` is a mean over all the events: where the field is missing it has none."""
        present = len(self.values) / events
        return {
            "effect": present * sum(self.effects) / len(self.effects),
            "read_as": sorted(self.kinds),
            "missing": 1 - present,
            "features": len(self.slots),
            "example": self.example,
            "range": [min(self.values), max(self.values)] if self.kinds == {"number"} else None,
        }


async def top_fields(model: Model, limit: int) -> dict[str, Any]:
    """Judged on the newest labelled events, as many as a short time allows."""
    fields, pace = defaultdict[str, _Field](_Field), Pace()
    events, spent = 0, 0.0
    for slots, values in _newest(model):
        started = time.perf_counter()
        owners = _owners(model, slots, values, fields)
        events += 1
        # If time runs out within a wide event, chance decides which fields were tried.
        untried = random.Random(0).sample(list(enumerate(owners)), len(owners))
        numbered = np.zeros(len(slots), np.int64)
        for number, positions in enumerate(owners.values()):
            numbered[positions] = number
        while untried and (spent < _MOST_SECONDS or events > 1):
            size = min(pace.size(), _NUMBERS_AT_ONCE // len(slots))
            tried, untried = untried[:size], untried[size:]
            effects = _effects(model, slots, values, numbered, [number for number, _ in tried])
            for (_, name), effect in zip(tried, effects, strict=True):
                fields[name].effects.append(effect)
            pace.measure(len(tried), seconds := time.perf_counter() - started)
            await pace.rest()
            spent, started = spent + seconds, time.perf_counter()
        if events == _MOST_EVENTS or spent >= _MOST_SECONDS:
            break
    listed = [{"field": name, **f.report(events)} for name, f in fields.items() if f.effects]
    listed.sort(key=lambda report: -report["effect"])
    return {"events": events, "total": len(fields), "fields": listed[:limit]}


def _newest(model: Model) -> Iterator[tuple[Slots, Floats]]:
    for piece in reversed(model.recent.pieces()):
        starts, slots, values = piece.rows
        for row in reversed(range(len(piece.lengths))):
            yield slots[starts[row] : starts[row + 1]], values[starts[row] : starts[row + 1]]


def _owners(
    model: Model, slots: Slots, values: Floats, fields: defaultdict[str, _Field]
) -> dict[str, list[int]]:
    """The positions of each field's features in the event, which is noted in `fields`."""
    names = model.vocabulary.names(slots.tolist())
    numbers = (model.vocabulary.number_of[slots] >= 0).tolist()
    owners = defaultdict[str, list[int]](list)
    for position, (name, is_number) in enumerate(zip(names, numbers, strict=True)):
        value = float(values[position])
        example: str | float | None
        kind, example = ("number", value) if is_number else ("boolean", bool(value))
        if name.startswith("(hashed) #"):
            name, kind, example = "(hashed)", "hashed", None
        elif not is_number and (parts := _PARTS.match(name)) and parts.lastgroup:
            example = None if parts["date"] else name[parts.end() :]
            name, kind = parts[parts.lastgroup], parts.lastgroup
        if name not in owners:
            fields[name].values.append(value)
            fields[name].example = example
        owners[name].append(position)
        fields[name].kinds.add(kind)
        fields[name].slots.add(int(slots[position]))
    return owners


def _effects(
    model: Model, slots: Slots, values: Floats, owners: Ints, left_out: list[int]
) -> list[float]:
    champion = model.lineup.champion.pipeline
    kept = owners != np.array([*left_out, -1])[:, None]
    positions, size = kept.nonzero()[1], len(kept)
    rows = Rows(np.concatenate([[0], kept.sum(1).cumsum()]), slots[positions], values[positions])
    steps = Steps(np.full(size, PEEK, np.uint8), np.arange(size), np.zeros(size), np.zeros(size))
    served = Served.blank(size, model.labels.outputs, champion.notes)
    champion.run(rows, steps, served)
    *without, whole = explain.scores(champion, model.labels, served.outputs)
    return [abs(whole - rest) for rest in without]
