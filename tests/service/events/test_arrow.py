import json
import math
import random
import struct
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from learners.features.block import listed
from learners.features.reader import Reader
from learners.features.spec import FeatureSpec
from service.errors import Invalid, Refusal, TooLarge
from service.events import arrow, ndjson

ARROW = {"content-type": "application/vnd.apache.arrow.stream"}
TEXTS = ["red", "", "3.5", "007", "1e999", "2024-02-29", "12:30", "two words", "é", "好瓜", "a\0b"]
TEXTS += ["-", "5%s", "68fd1e64", "3\n", "2024-13-45"]
MOMENTS = [datetime(2024, 3, 31, 1, 30, 5, 7), datetime(1969, 12, 31, 23, 59)]
INDIA = timezone(timedelta(hours=5, minutes=30))
COLUMNS = [
    (pa.float64(), [1.5, -2.0, 1e308, math.nan] * 9 + [math.inf]),
    (pa.float32(), [0.5, 3.0]),
    (pa.int64(), [0, -7, 2**62 + 1]),
    (pa.uint8(), [0, 200]),
    (pa.bool_(), [True, False]),
    (pa.null(), [None]),
    (pa.string(), TEXTS),
    (pa.large_string(), ["a", "b", "c1"]),
    (pa.string_view(), [*TEXTS, "longer-than-twelve-bytes"]),
    (pa.dictionary(pa.int8(), pa.string()), TEXTS),
    (pa.dictionary(pa.int32(), pa.int64()), [1, 20]),
    (pa.decimal128(20, 9), [Decimal("0.100000000"), Decimal("12345678901.123456789")]),
    (pa.date32(), [date(2024, 2, 29), date(1950, 1, 1)]),
    (pa.time64("us"), [time(0, 0), time(23, 5, 1)]),
    (pa.timestamp("ns"), MOMENTS),
    (pa.timestamp("us", "+05:30"), [moment.replace(tzinfo=INDIA) for moment in MOMENTS]),
    (pa.list_(pa.string()), [[], ["b", "a", "b"], ["", None]]),
    (pa.large_list(pa.float64()), [[1.0], [], [2.0, None, math.inf]]),
    (pa.list_(pa.float32(), 12), [[0.5] * 12, [*range(11), None]]),
    (pa.list_(pa.struct({"n": pa.int8(), "d": pa.date32()})), [[{"n": 1, "d": date.min}], []]),
    (pa.map_(pa.string(), pa.int8()), [{"k": 1, "j": 2}, {}]),
    (
        pa.struct({"z": pa.int8(), "s": pa.string(), "in": pa.struct({"b": pa.bool_()})}),
        [{"z": 1, "s": "x y", "in": {"b": True}}, {"z": None, "s": "q", "in": None}],
    ),
]


def stream(table, rows=None, **options):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows)
    return sink.getvalue().to_pybytes()


def as_json(value):
    return float(value) if isinstance(value, Decimal) else value.isoformat()


def events_of(batches):
    """Each event's error, or else its features and its keys."""
    for batch in batches:
        for i, features in enumerate(batch.block.split()):
            keys = batch.labels[i], batch.ids[i], batch.weights[i]
            yield batch.lines[i], batch.errors.get(i) or (sorted(listed(features)), keys)


def read(table, size=1000, **spec):
    arrow.check(body := stream(table))
    batches = arrow.batches(Reader(FeatureSpec(**spec)), "predict", body, lambda: size)
    return [event for _, event in events_of(batches)]


def random_spec(rng, names):
    def some():
        return rng.sample(names, rng.choice([0, 0, 1, 2]))

    return FeatureSpec(
        types={name: rng.choice(["number", "category", "text", "datetime"]) for name in some()},
        ignore=[name + rng.choice(["", ".z", ".1"]) for name in some()],
        transforms={name: rng.choice(["log", "sqrt", "reciprocal"]) for name in some()},
        ordered={name: ["a", "b", 1] for name in some()[1:]},
        crosses=[[name, rng.choice(names) + rng.choice(["", ".s"])] for name in some()],
    )


@pytest.mark.parametrize("seed", range(150))
def test_columns_are_read_just_as_their_rows_would_be_in_json(seed):
    rng = random.Random(seed)
    rows = rng.choice([1, 9, 40, 300])
    names = rng.sample(["a", "b", "B", "a.b", "ü", "10", "9", "%s", "x"], rng.randint(2, 6))
    kinds = {name: rng.choice(COLUMNS) for name in names}
    kinds["y"] = rng.choice(COLUMNS[2:13])
    kinds |= rng.choice([{}, {"id": COLUMNS[6]}, {"id": COLUMNS[2], "weight": COLUMNS[1]}])
    cells = {
        name: rng.choices(pool + [None] * rng.randint(0, 1), k=rows)
        for name, (_, pool) in kinds.items()
    }
    table = pa.table({name: pa.array(cells[name], kinds[name][0]) for name in kinds})
    lines = []
    for i in range(rows):
        event = {name: column[i] for name, column in cells.items() if name not in names}
        event["x"] = {name: cells[name][i] for name in names}
        lines.append(json.dumps(event, default=as_json).encode())
    reader, size = Reader(random_spec(rng, names)), rng.choice([1, 7, 1000])

    arrow.check(body := stream(table, rng.choice([None, 13])))
    batches = list(arrow.batches(reader, "learn", body, lambda: size))

    singly = ndjson.batches(reader, "learn", b"\n".join(lines), lambda: 1)
    assert list(events_of(batches)) == list(events_of(singly))
    assert max(map(len, batches)) <= size


def test_numbers_and_bare_categories_take_no_call_for_each_row(monkeypatch):
    calls, read_fields = [], Reader.read_fields
    monkeypatch.setattr(Reader, "read_fields", lambda r, xs: calls.extend(xs) or read_fields(r, xs))
    rows = range(1000)
    hour = [datetime(2024, 1, 1) + timedelta(seconds=i) for i in rows]
    columns = {"n": rows, "u": [f"u{i}" for i in rows], "v": [[i, 1] for i in rows], "t": hour}
    read(pa.table(columns))
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        (pa.array([None, b"\xff"]), "x.a: a bytes has no reading"),
        (pa.array([0, 2**31 - 1], pa.date32()), "cannot be read"),
        (pa.array(["a", "b" * (1 << 20)]), "over 1 MiB"),
        (pa.array([[], [0.5] * 20_001]), "over 20,000 features"),
    ],
)
def test_a_cell_that_cannot_be_read_rejects_its_row_alone(column, reason):
    first, second, third = read(pa.table({"a": column.take([0, 1, 0]), "n": [1, 1, 1]}))
    assert reason in second
    assert first == third and ("#n", 1.0) in first[0]


def test_a_table_without_features_has_events_without_features():
    assert read(pa.table({"id": ["a", "b"]})) == [([], (None, id, None)) for id in "ab"]


def test_the_schema_can_say_which_columns_are_not_features():
    table = pa.table({"y": [1.5], "weight": [70], "sick": [True]})
    told = table.replace_schema_metadata({"headrace.y": "sick", "headrace.weight": ""})
    assert read(told) == [([("#weight", 70), ("#y", 1.5)], (True, None, None))]
    with pytest.raises(Invalid, match="no column"):
        read(table.replace_schema_metadata({"headrace.y": "ill"}))


def shared_views(rows):
    text = pa.array(["a" * 500_000], pa.string_view())
    _, view, data = text.buffers()
    views = pa.py_buffer(view.to_pybytes()[:16] * rows)
    return pa.Array.from_buffers(pa.string_view(), rows, [None, views, data])


GOOD = pa.table({"a": ["abc", "def"], "y": [0, 1]})
ZEROS = pa.array(np.zeros(3000, np.int16))
REFUSED = {
    "empty": (Invalid, lambda: b""),
    "json": (Invalid, lambda: b'{"x": {}}'),
    "cut short": (Invalid, lambda: stream(GOOD)[:-20]),
    "two streams": (Invalid, lambda: stream(GOOD) * 2),
    "bad text": (Invalid, lambda: stream(GOOD).replace(b"abc", b"\xff\xff\xff")),
    "bad offsets": (
        Invalid,
        lambda: stream(GOOD).replace(struct.pack("3i", 0, 3, 6), struct.pack("3i", 0, 99, 6)),
    ),
    "one name twice": (Invalid, lambda: stream(GOOD.rename_columns(["a", "a"]))),
    "run ends": (
        Invalid,
        lambda: stream(pa.table({"a": pa.RunEndEncodedArray.from_arrays([9], [1])})),
    ),
    "compressed": (
        TooLarge,
        lambda: stream(pa.table({c: np.zeros(1 << 20) for c in "abcdefghi"}), compression="zstd"),
    ),
    "cells without bytes": (
        TooLarge,
        lambda: stream(pa.table({"a": pa.Array.from_buffers(pa.null(), 1 << 30, [None])})),
    ),
    "dictionary": (
        TooLarge,
        lambda: stream(pa.table({"a": pa.DictionaryArray.from_arrays(ZEROS, ["a" * 500_000])})),
    ),
    "views": (TooLarge, lambda: stream(pa.table({"a": shared_views(3000)}))),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_body_is_refused_before_it_is_logged(case, server, name):
    refusal, body = REFUSED[case]
    server.create(name, learner="logistic")
    response = server.post(f"/models/{name}/learn", content=body(), headers=ARROW)
    assert response.status_code == refusal.status, response.text
    metrics = server.show(name)
    assert metrics["events"] == metrics["rejected"] == 0


def test_a_damaged_body_is_refused_or_else_read_to_its_end():
    rng, reader, accepted = random.Random(0), Reader(FeatureSpec()), 0
    for _ in range(1000):
        kind, pool = rng.choice(COLUMNS)
        table = pa.table({rng.choice("aay"): pa.array([*pool[:3], None], kind)})
        body = bytearray(stream(table, compression=rng.choice([None, None, "lz4"])))
        body[rng.randrange(len(body))] = rng.choice([0, 1, 127, 255, rng.randrange(256)])
        try:
            arrow.check(bytes(body))
        except Refusal:
            continue
        for batch in arrow.batches(reader, "learn", bytes(body), lambda: 100):
            assert batch.block.names.count(0) == len(batch.block.values) // 8 + len(batch)
            assert isinstance(batch.source(0), str)
        accepted += 1
    assert 100 < accepted < 900


@pytest.mark.parametrize("compression", [None, "zstd"])
def test_a_served_model_learns_from_arrow_what_it_does_from_json(server, name, compression):
    rng = random.Random(1)
    xs = [{"n": rng.gauss(0, 1), "c": rng.choice(TEXTS)} for _ in range(600)]
    xs[5]["n"] = math.inf
    events = [{"x": x, "y": x["n"] > 0, "id": i % 590} for i, x in enumerate(xs)]
    table = pa.Table.from_pylist([{**e["x"], "y": e["y"], "id": e["id"]} for e in events])
    query = {"predictions": "true"}
    for model in (name, f"{name}-json"):
        server.create(model, learner="logistic")

    def send(verb, table):
        body = stream(table, compression=compression)
        return server.call(
            "POST", f"/models/{name}/{verb}", content=body, headers=ARROW, params=query
        )

    reply = send("learn", table)
    assert reply == server.many(f"{name}-json", "learn", events, **query)
    assert (reply["learned"], reply["duplicates"], reply["rejected"][0]["line"]) == (590, 9, 6)
    assert server.show(name, "weights") == server.show(f"{name}-json", "weights")
    assert '"c":' in server.show(name, "rejects")["rejects"][0]["event"]
    asked = server.many(name, "predict", [{"x": x} for x in xs])
    assert send("predict", table.select(["n", "c"])) == asked
