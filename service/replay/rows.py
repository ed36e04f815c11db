"""The rows of a table that have a target, as events."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from service.events.arrow import cells
from service.tables import Batch


def chosen(rows: Batch, mask: Any) -> Batch:
    def among(items: list[Any] | None) -> Any:
        return items and list(compress(items, mask))

    x = among(rows.x) if isinstance(rows.x, list) else rows.x.filter(mask)
    keys = {"ids": among(rows.ids), "weights": among(rows.weights)}
    return replace(rows, x=x, y=rows.y.filter(mask), lines=rows.lines[mask], **keys)


def with_target(rows: Batch) -> Batch:
    return chosen(rows, np.asarray(rows.y.is_valid())) if rows.y.null_count else rows


def as_events(rows: Batch) -> list[dict[str, Any]]:
    x, absent = rows.x, [None] * len(rows)
    xs = x if isinstance(x, list) else cells.objects(x.schema.names, x.columns, len(rows))
    keys = zip(xs, rows.y.to_pylist(), rows.ids or absent, rows.weights or absent, strict=True)
    return [{"x": x, "y": y, "id": id, "weight": weight} for x, y, id, weight in keys]
