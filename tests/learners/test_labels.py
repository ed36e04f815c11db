import math

import numpy as np
import pytest

from learners.errors import BadEvent
from learners.labels import Labels, checked_weight


@pytest.mark.parametrize(
    ("code", "spellings"),
    [
        (1, [True, 1, 1.0, "1", "1.0", "true", "TRUE", "Yes", " yes ", np.True_, np.int64(1)]),
        (0, [False, 0, 0.0, -1, -1.0, "0", "0.0", "-1", "False", "NO", np.float32(0)]),
    ],
)
def test_binary_labels_have_many_spellings(code, spellings):
    assert {Labels("binary").encode(y) for y in spellings} == {code}


@pytest.mark.parametrize("y", [2, 0.5, "maybe", "", None, math.nan, math.inf, [1], {"y": 1}])
def test_any_other_binary_label_is_refused(y):
    with pytest.raises(BadEvent, match=r"^y: "):
        Labels("binary").encode(y)


def test_named_classes_also_take_the_usual_spellings_unless_those_contradict_them():
    assert Labels("binary", ["ham", "spam"]).encode_all(["SPAM", "ham", 1, "no"]) == [1, 0, 1, 0]
    numbered = Labels("binary", [1, 2])
    assert numbered.encode_all([1, "2"]) == [0, 1]
    with pytest.raises(BadEvent, match="classes: '1', '2'"):
        numbered.encode(True)


def test_multiclass_grows_and_a_number_is_one_class_with_its_string():
    labels = Labels("multiclass")
    assert labels.encode_all([3, "3", 3.0, "cat", "Cat"]) == [0, 0, 0, 1, 2]
    assert labels.classes == [3, "cat", "Cat"]


def test_a_closed_list_does_not_grow():
    with pytest.raises(BadEvent, match="'c' is not one of this model's classes: 'a', 'b'"):
        Labels("multiclass", ["a", "b"]).encode("c")


@pytest.mark.parametrize(
    ("ys", "message"), [(range(1001), "class 1,001, past the limit"), ([1, "x" * 257], "over 256")]
)
def test_a_label_past_a_limit_adds_no_class(ys, message):
    labels = Labels("multiclass")
    with pytest.raises(BadEvent, match=message):
        labels.encode_all(ys)
    assert labels.classes == []
    assert labels.encode(7) == 0


def test_a_target_is_a_number_or_a_string_of_one():
    assert Labels("regression").encode_all([2, "-3.5", np.float32(1), True]) == [2, -3.5, 1, 1]


@pytest.mark.parametrize("y", [None, "", "many", "nan", math.nan, math.inf, 1e101, 10**400, [1]])
def test_any_other_target_is_refused(y):
    with pytest.raises(BadEvent, match="is not a number between"):
        Labels("regression").encode(y)


@pytest.mark.parametrize("weight", [-1, math.nan, math.inf, 1e13, "1", None])
def test_a_bad_weight_is_refused(weight):
    with pytest.raises(BadEvent, match=r"^weight: "):
        checked_weight(weight)


def test_outputs_decode_to_the_models_own_classes():
    binary, many = Labels("binary", ["ham", "spam"]), Labels("multiclass", ["a", "b", "c"])
    assert binary.decode([0.25], probabilistic=True) == ("ham", [0.75, 0.25])
    assert binary.decode([0.25], probabilistic=False) == ("spam", None)
    assert many.decode([0.4, 0.6, math.nan], probabilistic=True) == ("b", [0.4, 0.6])
    assert many.decode([math.nan], probabilistic=True) == (None, [])
