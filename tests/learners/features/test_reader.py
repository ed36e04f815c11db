import math
import random
import tracemalloc
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pytest

from learners.errors import BadEvent
from learners.features.block import END, Block, listed
from learners.features.fields import Fields
from learners.features.reader import Reader
from learners.features.spec import FeatureSpec


def read(x, **options):
    """Names with their marks: # is a number, and = is used as it is."""
    return dict(listed(Reader(FeatureSpec(**options)).read(x)))


def ones(*names):
    return {f"={name}": 1 for name in names}


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        *((number, {"#a": 3.5}) for number in (3.5, "3.5", "35e-1", Decimal("3.5"))),
        *((number, {"#a": -2}) for number in (-2, "-2", np.int8(-2), np.longdouble(-2))),
        *((code, ones(f"a={code}")) for code in ("007", "1e999", "+1", "1.", "1,5", "NaN", "٣")),
        (True, {"=a": 1}),
        (np.False_, {"=a": 0}),
        *((missing, {}) for missing in (None, "", math.nan, [], {}, np.datetime64("NaT", "s"))),
        ("2024-02-29T23:10:00+09:00", ones("a.hour=23", "a.weekday=thu", "a.month=2")),
        (datetime(2024, 2, 29, 23), ones("a.hour=23", "a.weekday=thu", "a.month=2")),
        ("2024-03-03", ones("a.weekday=sun", "a.month=3")),
        (date(2024, 3, 3), ones("a.weekday=sun", "a.month=3")),
        ("07:45", ones("a.hour=7")),
        ("2023-02-29", ones("a=2023-02-29")),
        ("red", ones("a=red")),
        ("100%s", ones("a=100%s")),
        ("cafe\u0301", ones("a=café")),
        ("a\0b", ones("a=a\N{SYMBOL FOR NULL}b")),
        ("Free, FREE gift", ones("a=Free, FREE gift", "a:free", "a:gift")),
        ("Привет мир", ones("a=Привет мир", "a:привет", "a:мир")),
        ("नमस्ते दुनिया", ones("a=नमस्ते दुनिया", "a:नमस्ते", "a:दुनिया")),
        ("免费礼品", ones("a=免费礼品", "a:免费", "a:费礼", "a:礼品")),
        ({"b": {"c": 2}, "d": "x"}, {"#a.b.c": 2, "=a.d=x": 1}),
        (["x", "y", "x", ""], ones("a=x", "a=y")),
        ([4, None, 6], {"#a.0": 4, "#a.2": 6}),
        (np.array([4.0, 6.0]), {"#a.0": 4, "#a.1": 6}),
        ([{"b": 1}, "x"], {"#a.0.b": 1, "=a=x": 1}),
    ],
    ids=ascii,
)
def test_a_value_is_read_by_its_looks(value, expected):
    assert read({"a": value}) == expected
    assert read({"z": "plain", "a": value, "n": 1}) == expected | {"=z=plain": 1, "#n": 1}


@pytest.mark.parametrize(
    ("options", "value", "expected"),
    [
        ({"types": {"a": "category"}}, 75001, ones("a=75001")),
        ({"types": {"a": "category"}}, 75001.0, ones("a=75001")),
        ({"types": {"a": "category"}}, [3, "3", 4, math.nan], ones("a=3", "a=4")),
        ({"types": {"a": "category"}}, "New York", ones("a=New York")),
        ({"types": {"a": "number"}}, "007", {"#a": 7}),
        ({"types": {"a": "text"}}, "Hello", ones("a:hello")),
        ({"types": {"a": "text"}}, ["Hi there", None, "hi"], ones("a:hi", "a:there")),
        ({"types": {"a": "datetime"}}, 7200, ones("a.hour=2", "a.weekday=thu", "a.month=1")),
        ({"ignore": ["a"]}, {"b": math.inf}, {}),
        ({"ignore": ["a.b"]}, {"b": 1, "c": 2}, {"#a.c": 2}),
        ({"transforms": {"a": "log"}}, 1 - math.e, {"#a": pytest.approx(-1)}),
        ({"transforms": {"a": "sqrt"}}, "9", {"#a": 3}),
        ({"transforms": {"a": "reciprocal"}}, 4, {"#a": 0.25}),
        ({"transforms": {"a": "reciprocal"}}, 0, {}),
        ({"ordered": {"a": ["S", "M", "L"]}}, "L", {"#a": 2}),
        ({"ordered": {"a": ["S", "M", "L"]}}, None, {}),
    ],
    ids=str,
)
def test_the_spec_overrides_the_looks(options, value, expected):
    assert read({"a": value}, **options) == expected


@pytest.mark.parametrize(
    ("x", "cross", "expected"),
    [
        ({"a": 2, "b": 3}, ["a", "b"], {"#a * b": 6}),
        ({"a": 2}, ["a", "a"], {"#a * a": 4}),
        ({"a": 2, "b": "x"}, ["a", "b"], {"#a * b=x": 2}),
        ({"a": ["p", "q"], "b": "x"}, ["a", "b"], ones("a=p * b=x", "a=q * b=x")),
        ({"a.b": {"c": 2}, "v": [5, 7]}, ["a.b.c", "v.1"], {"#a.b.c * v.1": 14}),
        ({"a": 2}, ["a", "b"], {}),
    ],
)
def test_a_cross_adds_every_product(x, cross, expected):
    assert read(x, crosses=[cross]) == read(x) | expected


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ({"a": 1, "b": -math.inf}, {}, r"x\.b: is infinite"),
        ({"a": {"b": [1, math.inf]}}, {}, r"x\.a\.b\.1: is infinite"),
        ({"a": 10**400}, {}, r"x\.a: is infinite"),
        ({"a": [math.inf]}, {"types": {"a": "category"}}, r"x\.a: is infinite"),
        ({"a": math.inf}, {"types": {"a": "text"}}, r"x\.a: is infinite"),
        ({"a": "many"}, {"types": {"a": "number"}}, "wants a finite number here, not 'many'"),
        ({"a": "soon"}, {"types": {"a": "datetime"}}, "wants ISO 8601"),
        ({"a": "XL"}, {"ordered": {"a": ["S"]}}, "'XL' is not a level"),
        ({"a": b"bytes"}, {}, r"x\.a: a bytes has no reading"),
        ({"a" * 257: 1}, {}, "over 256 characters"),
        (nested(33), {}, "nested more than 32"),
        ([1, 2], {}, "is not an object"),
    ],
)
def test_a_bad_event_is_refused_with_its_field(x, options, message):
    with pytest.raises(BadEvent, match=message):
        read(x, **options)


def test_events_at_the_limits_are_read():
    assert len(read({"a": [1.0] * 20_000})) == 20_000
    assert len(read(nested(32))) == 1
    assert read({"a": 1e308, "b": 1e308}) == {"#a": 1e308, "#b": 1e308}


@pytest.mark.parametrize(
    ("x", "crosses"),
    [
        ({str(i): 1 for i in range(20_001)}, []),
        ({"a": [1] * 20_001}, []),
        ({"a": " ".join(f"w{i}" for i in range(20_001))}, []),
        ({"a" * 200: [[1] * 700] * 700}, []),
        ({"a": [1] * 1000}, [["a"] * 4]),
        ({"a" * 150: [1] * 100}, [["a" * 150] * 2] * 100),
    ],
    ids=["keys", "array", "words", "nested arrays", "a large cross", "many crosses"],
)
def test_too_many_features_are_refused_before_they_are_built(x, crosses):
    tracemalloc.start()
    try:
        with pytest.raises(BadEvent, match="over 20,000 features"):
            read(x, crosses=crosses)
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_the_compiled_reading_of_strings_agrees_with_the_rules():
    rng, fields, reader = random.Random(0), Fields(FeatureSpec()), Reader(FeatureSpec())
    alphabets = ["".join(map(chr, range(128))), "0123456789-.:eE+ T", "aB_ $\t\x1f,"]
    texts = ["".join(rng.choices(a, k=rng.randrange(12))) for a in alphabets for _ in range(3000)]
    found = reader.read_all({"a": text} for text in texts).split()
    assert list(map(listed, found)) == [listed(fields.read("a", text)) for text in texts]


@pytest.mark.parametrize("size", [3, 15, 16, 31, 32, 255, 256, 70_000])
def test_every_width_of_number_string_and_collection_is_read(size):
    numbers = [
        sign * 2**bits + step
        for bits in (5, 7, 8, 15, 16, 31, 32, 62)
        for sign in (1, -1)
        for step in (-1, 0)
    ]
    x = {
        "n": numbers,
        "s": "x" * size,
        "skipped": {str(i): [i] for i in range(size)},
        "z": 2**64 - 1,
    }
    expected = {f"#n.{i}": float(n) for i, n in enumerate(numbers)} | {"#z": 2.0**64}
    assert read(x, ignore=["skipped"]) == expected | ones("s=" + "x" * size)


KEYS = ["a", "b", "c", "d", "e", "f", "", "a.b", "%s", "\0", "é", "\ud800"]
SCALARS = [
    *(None, True, False, 0, -1, 10**30, 10**400, 2.5, 1e308, 5e-324, math.nan, math.inf),
    *(
        *KEYS,
        " ",
        "3.5",
        "1e999",
        "nan",
        "12:30",
        "99:99",
        "2024-01-01",
        "2024-01-01T",
        "a b",
        "😀",
    ),
]
EVERY_OPTION = FeatureSpec(
    types={"a": "category", "b": "text", "c": "datetime", "a.b": "number"},
    transforms={"d": "reciprocal", "e": "log"},
    ordered={"f.a": ["a", 0]},
    crosses=[["a", "b"], ["d", "f.0", "e.a"]],
)


def any_object(rng, depth=3):
    def value():
        if not depth or rng.random() < 0.7:
            return rng.choice(SCALARS)
        inner = any_object(rng, depth - 1)
        return rng.choice([inner, list(inner.values())])

    return {key: value() for key in rng.sample(KEYS, rng.randrange(5))}


@pytest.mark.parametrize("spec", [FeatureSpec(), EVERY_OPTION])
def test_any_json_is_read_soundly_or_refused(spec):
    rng, reader, refused = random.Random(0), Reader(spec), 0
    for _ in range(4000):
        x = any_object(rng)
        try:
            features = reader.read(x)
        except BadEvent:
            refused += 1
            continue
        # The kernels trust a block: one marked name for each value, then an empty name.
        *names, closing, rest = Block.of([features]).names.decode().split(END)
        assert (closing, rest, 8 * len(names)) == ("", "", len(features[1]))
        assert all(name[0] in "#=" for name in names)
        assert sorted(listed(reader.read(dict(reversed(x.items()))))) == sorted(listed(features))
    assert 400 < refused < 2000
