"""What a learner makes of things: its weights, and the part each field plays in a prediction."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from learners.compiled import Floats, Matrix
from learners.errors import BadEvent
from learners.features.block import END, NUMBER, Block, Features, joined, listed
from learners.features.reader import Reader
from learners.features.vocabulary import Vocabulary
from learners.labels import Labels
from learners.pipeline import Pipeline

_MAX_WORK_BYTES = 40_000_000


def weights(pipeline: Pipeline, labels: Labels, offset: int, limit: int) -> dict[str, Any] | None:
    """A page of the weights, largest first, or None if the learner is not linear."""
    table = pipeline.learner.coefficients()
    if table is None:
        return None
    slots = pipeline.scaler.learned.nonzero()[0]
    sizes = np.abs(table[slots]).max(1, initial=0)
    if len(slots) > offset + limit:
        wanted = sizes >= np.partition(sizes, -offset - limit)[-offset - limit]
        candidates, sizes = slots[wanted], sizes[wanted]
    else:
        candidates = slots
    page = candidates[np.argsort(-sizes, kind="stable")][offset : offset + limit].tolist()
    return {**named_weights(pipeline.vocabulary, labels, table, page), "total": len(slots)}


def named_weights(
    vocabulary: Vocabulary, labels: Labels, table: Matrix, slots: list[int]
) -> dict[str, Any]:
    """The intercept, and these slots' weights by name; in multiclass, one for each class."""

    def shown(row: Floats) -> Any:
        by_class = dict(zip(labels.names, row.tolist(), strict=False))
        return by_class if labels.task == "multiclass" else float(row[0])

    named: dict[str, Any] = {}
    for slot, name in zip(slots, vocabulary.names(slots), strict=True):
        # A field that is sometimes a boolean and sometimes a number has two weights.
        named[f"{name} #{slot}" if name in named else name] = shown(table[slot])
    return {"intercept": shown(table[0]), "weights": named}


def explain(pipeline: Pipeline, reader: Reader, labels: Labels, x: Mapping[Any, Any]) -> Any:
    """How each field was read, and how far the prediction moves when that field is left out.

    For a linear learner with one output that is the field's term in the sum. It is measured in
    the target's unit, in the log odds of the positive (multiclass: the predicted) class, or in
    the score of a learner without probabilities.
    """
    reader.read(x)
    each = reader.read_fields([{key: value} for key, value in x.items()])[0].split()
    fields = dict(zip(map(str, x), each, strict=True))
    for paths in reader.spec.crosses:
        fields[" * ".join(paths)] = next(reader.read_cross([x], paths, {}))
    parts = list(fields.values())
    size = sum(len(names) + max(len(values), 8) for names, values in parts)
    if len(parts) * size > _MAX_WORK_BYTES:
        raise BadEvent("x: too large to explain; leave some fields out")
    events = [joined(parts[:i] + parts[i + 1 :]) for i in range(len(parts))]
    *without, whole = scores(pipeline, labels, pipeline.predict(Block.of([*events, joined(parts)])))
    explained = [
        {"field": name, "contribution": whole - rest, "features": _described(pipeline, features)}
        for (name, features), rest in zip(fields.items(), without, strict=True)
    ]
    return sorted(explained, key=lambda field: -abs(field["contribution"]))


def scores(pipeline: Pipeline, labels: Labels, outputs: Matrix) -> list[float]:
    """Each row's output for what the last row predicts, on a scale where effects add up."""
    outputs = np.nan_to_num(outputs, nan=-1e300)
    scores = outputs[:, outputs[-1].argmax()]
    if labels.task != "regression" and pipeline.probabilistic:
        chances = scores.clip(1e-15, 1 - 1e-15)
        scores = np.log(chances / (1 - chances))
    return list(map(float, scores))


def _described(pipeline: Pipeline, features: Features) -> list[dict[str, Any]]:
    """Each feature with its value as read, and as scaled; None if it has never been learned."""
    vocabulary, scaler = pipeline.vocabulary, pipeline.scaler
    named = listed(features)
    block = Block.of([(name + END, np.float64(value).tobytes()) for name, value in named])
    starts, slots, _ = vocabulary.locate(*block, np.zeros(block.events, np.uint8))
    learned, number_of = scaler.learned, vocabulary.number_of
    described = []
    for (name, value), start, end in zip(named, starts, starts[1:], strict=False):
        scaled = None
        if end > start and learned[slots[start]]:
            number = int(number_of[slots[start]])
            scaled = scaler.scaled(number, value) if number >= 0 else value
        kind = "number" if name[0] == NUMBER else "indicator"
        described.append({"name": name[1:], "kind": kind, "value": value, "scaled": scaled})
    return described
