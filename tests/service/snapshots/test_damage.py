"""Whatever happens to a file's bytes, it gives the same model or a refusal."""

import contextlib
import random

import pytest

from service.snapshots import archive, codec
from service.snapshots.keeper import restore
from tests.service.model.support import Fold, stream

REFUSALS = codec.Damaged, codec.Unreadable


@pytest.fixture(scope="module")
def snapshot():
    fold = Fold("binary", learner="logistic")
    fold.send(stream(30))
    fold.send([{"id": "waiting", "x": {"a": 1}}])
    return codec.encode(fold.model.save())


def damaged(content, count):
    rng = random.Random(0)
    for _ in range(count):
        at = rng.randrange(len(content))
        rest = rng.choice([content[at + 1 :], content[at + 1 :], content[at + 9 :], b""])
        yield content[:at] + rng.randbytes(rng.choice([0, 1, 1, 4])) + rest


def test_a_damaged_export_never_passes_for_another_model(snapshot):
    whole = restore(snapshot.head, snapshot.parts)
    expected, refused = codec.encode(whole.save()).head, 0
    for file in damaged(archive.pack(snapshot), 500):
        try:
            assert codec.encode(restore(*archive.unpack(file)).save()).head == expected
        except REFUSALS:
            refused += 1
    assert refused > 400


def test_nonsense_under_a_right_checksum_is_refused_or_loads(snapshot):
    body, loaded = snapshot.head.partition(b"\n")[2], 0
    for content in damaged(body, 500):
        title = b"headrace snapshot %d %b\n" % (codec.FORMAT, codec._name(content).encode())
        with contextlib.suppress(*REFUSALS):
            restore(title + content, snapshot.parts)
            loaded += 1
    assert 0 < loaded < 250
