import numpy as np
import pytest

from learners.features.block import Block
from learners.features.reader import Reader
from learners.features.spec import FeatureSpec
from learners.features.vocabulary import Vocabulary


def slots(vocabulary, x, adding=True):
    block = Block.of([Reader(FeatureSpec()).read(x)])
    return vocabulary.locate(*block, np.array([adding], np.uint8))[1].tolist()


def test_names_keep_their_slots_as_the_table_grows_and_after_loading():
    vocabulary, x = Vocabulary.empty(10_000), {f"n{i:04}": 1.0 for i in range(3000)}
    assert slots(vocabulary, x) == list(range(1, 3001))
    loaded = Vocabulary.empty(10_000).load(vocabulary.save())
    assert slots(loaded, x, adding=False) == list(range(1, 3001))
    assert sorted(loaded.names(list(range(1, 3001)))) == list(x)


def test_only_adding_gives_a_name_a_slot_and_a_missing_value_never_does():
    vocabulary = Vocabulary.empty(16)
    assert slots(vocabulary, {"a": 1.0}, adding=False) == slots(vocabulary, {"a": np.nan}) == []
    assert vocabulary.size == 1


def test_past_the_limit_names_share_as_many_slots_again():
    vocabulary, ids = Vocabulary.empty(16), {"user": [f"u{i}" for i in range(2000)]}
    found = slots(vocabulary, ids)
    assert (len(found), vocabulary.size) == (2000, 32)
    assert np.bincount(found)[16:].min() > 2000 / 16 / 2
    assert slots(vocabulary, ids, adding=False) == found
    first, last = vocabulary.names([1, 31])
    assert (first.removeprefix("user=") in ids["user"], last) == (True, "(hashed) #31")


def test_a_flood_of_categories_leaves_numbers_their_own_slots():
    vocabulary = Vocabulary.empty(16)
    categories = slots(vocabulary, {"user": [f"u{i}" for i in range(2000)]})
    assert vocabulary.names(slots(vocabulary, {"price": 1.0})) == ["price"]
    numbers = slots(vocabulary, {"v": [1.0] * 2000})
    assert not set(numbers) & set(categories)
    assert vocabulary.numbers == 32


def test_long_names_are_shortened_but_stay_distinct():
    vocabulary = Vocabulary.empty(16)
    names = vocabulary.names(slots(vocabulary, {"url": ["é" * 500 + "a", "é" * 500 + "b"]}))
    assert len(set(names)) == 2
    assert max(map(len, names)) < 210


@pytest.mark.parametrize("damage", [{"size": 99}, {"numbers": 5}, {"text": np.zeros(0, np.uint8)}])
def test_an_inconsistent_save_is_refused(damage):
    vocabulary = Vocabulary.empty(16)
    slots(vocabulary, {"a": 1.0, "b": "red"})
    with pytest.raises(ValueError, match="inconsistent"):
        Vocabulary.empty(16).load(vocabulary.save() | damage)
