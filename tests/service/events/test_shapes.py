"""The shortcut for events of one shape must never be told from the full reading."""

import random

import numpy as np
import pytest

from learners.features.block import END
from learners.features.reader import Reader
from learners.features.spec import FeatureSpec
from service.events import ndjson

USUAL = [["1", "-2.5", "1e3", "0"], ['"red"', '"blue"'], ["true", "false"]]
ODD = [
    *["null", "NaN", "Infinity", "1e999", "-0", "-0.0", "1e308", "9007199254740993", "9" * 400],
    *["18446744073709551617", "0.1234567890123456789", "4e-324", "true", "7", "01", "[1, 2]", "{}"],
    *['""', '"3.5"', '"007"', '"two words"', '"2024-01-02"', '"\\u0000"', '"\\ud800"', '"é%s"'],
]
KEYS = ["a", "b", "c", "d.e", "é", "", "%s", 'q\\"', "\\u0061"]
SPECS = [{}, {"ignore": ["a"]}, {"types": {"a": "category"}, "transforms": {"c": "log"}}]


def some_lines(rng):
    columns = {key: rng.choice(USUAL[: rng.choice([1, 3])]) for key in rng.sample(KEYS[:5], 3)}
    if rng.random() < 0.2:
        columns[rng.choice(KEYS)] = USUAL[0]
    events = [({k: rng.choice(usual) for k, usual in columns.items()}, {"y": 1}) for _ in range(12)]
    for _ in range(rng.choice([0, 1, 1, 2])):
        x, rest = rng.choice(events)
        key = rng.choice([*columns, *columns, *columns, "new"])
        if rng.random() < 0.3:
            rest[rng.choice(["y", "id", "weight", "other"])] = rng.choice(ODD)
        elif (value := x.pop(key, "1")) and rng.random() < 0.9:
            x[key] = rng.choice([value, *ODD])

    def members(fields):
        return ", ".join(f'"{key}": {value}' for key, value in fields.items())

    return [f'{{"x": {{{members(x)}}}, {members(rest)}}}\n'.encode() for x, rest in events]


def contents(batches):
    """Each event as it was read, whatever the order of its features."""
    for batch in batches:
        names = iter(bytes(batch.block.names).decode().split(END))
        values = iter(np.frombuffer(batch.block.values).tolist())
        for i, verb in enumerate(batch.verbs):
            pairs = zip(iter(names.__next__, ""), values, strict=False)
            features = sorted((name, value) for name, value in pairs if value == value)
            keys = batch.labels[i], batch.ids[i], batch.weights[i]
            yield (verb, features, repr(keys)) if verb else batch.errors[i]


@pytest.mark.parametrize("spec", SPECS)
def test_lines_read_together_equal_lines_read_alone(spec):
    reader, rng = Reader(FeatureSpec(**spec)), random.Random(0)
    for _ in range(400):
        body = b"".join(some_lines(rng))
        together = ndjson.batches(reader, "learn", body, lambda: 100)
        alone = ndjson.batches(reader, "learn", body, lambda: 1)
        assert list(contents(together)) == list(contents(alone)), body
