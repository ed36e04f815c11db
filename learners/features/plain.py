"""Python's values as they would arrive in JSON."""

import math
import sys
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

from learners.errors import BadEvent
from learners.features.flattener import MAX_NESTING


def as_json(value: Any, path: str = "x", depth: int = 0) -> Any:
    """Too deep a value is cut off, one level below where it will be refused."""
    if value is None or isinstance(value, bool) or depth > MAX_NESTING:
        return value if depth <= MAX_NESTING else None
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, int):
        if abs(value) > sys.float_info.max:
            return math.inf
        # Its digits are read as the number that it is, and keep a long code whole.
        return int(value) if abs(value) < 2**63 else str(value)
    if isinstance(value, Decimal | float | np.floating):
        return float(value)
    if isinstance(value, np.datetime64 | date | time):
        text = str(value) if isinstance(value, np.datetime64) else value.isoformat()
        return text if value == value else None
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, np.generic | np.ndarray):
        return as_json(value.tolist(), path, depth)
    if isinstance(value, Mapping):
        return {as_json(str(k)): as_json(v, f"{path}.{k}", depth + 1) for k, v in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [as_json(item, path, depth + 1) for item in value]
    raise BadEvent(f"{path}: a {type(value).__name__} has no reading as a feature")
