"""Products of the features of several fields."""

import itertools
import math
import struct
import sys
from collections.abc import Mapping
from operator import itemgetter
from typing import Any

from learners.errors import BadEvent
from learners.features.block import END, NUMBER, PLAIN, Features, listed
from learners.features.flattener import MAX_FEATURES, TOO_MANY


def crossed(fields: list[Features]) -> Features:
    """Every product of one feature from each field. It is a number if any factor is."""
    factors = list(map(listed, fields))
    if math.prod(map(len, factors)) > MAX_FEATURES:
        raise BadEvent(TOO_MANY)
    names, values = [], []
    for product in itertools.product(*factors):
        mark = NUMBER if any(name[0] == NUMBER for name, _ in product) else PLAIN
        names.append(mark + " * ".join(name[1:200] for name, _ in product) + END)
        value = math.prod(map(itemgetter(1), product))
        values.append(min(max(value, -sys.float_info.max), sys.float_info.max))
    return "".join(names), struct.pack(f"{len(values)}d", *values)


def value_at(x: Any, path: str) -> Any:
    """The value at a dotted path, or None. Keys may have dots of their own."""
    if isinstance(x, list):
        x = {str(position): item for position, item in enumerate(x)}
    if not isinstance(x, Mapping):
        return None
    if path in x:
        return x[path]
    for dot in (i for i, letter in enumerate(path) if letter == "."):
        if (value := value_at(x.get(path[:dot]), path[dot + 1 :])) is not None:
            return value
    return None
