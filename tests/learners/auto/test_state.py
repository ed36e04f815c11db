"""How much `auto` holds, and what it refuses to load."""

import numpy as np
import pytest

from tests.learners.support import Model, fingerprint, leaves, schedule, stream


def size(model):
    return sum(leaf.nbytes for _, leaf in leaves(model.save()) if isinstance(leaf, np.ndarray))


def test_a_small_model_is_small():
    assert size(Model("binary").run(stream("binary", 20), schedule(20))) < 80_000


def test_many_classes_cost_only_the_features_seen():
    model = Model("multiclass")
    model.learn([{"kind": f"k{i % 10}"} for i in range(1000)], list(range(1000)))
    assert size(model) < 1_000_000


def test_resuming_after_the_memory_has_gone_round_changes_nothing():
    rng = np.random.default_rng(0)
    xs = [dict(enumerate(row)) for row in rng.normal(size=(1400, 70)).tolist()]
    ys = [x[0] * x[69] for x in xs]
    whole = Model("regression")
    whole.learn(xs[:1200], ys[:1200])
    resumed = Model("regression").load(whole.save())
    assert np.array_equal(whole.learn(xs[1200:], ys[1200:]), resumed.learn(xs[1200:], ys[1200:]))
    assert fingerprint(whole.save()) == fingerprint(resumed.save())


@pytest.mark.parametrize("learner", ["auto", "mlp"])
@pytest.mark.parametrize(
    "path",
    [
        *(f"encoder.{name}" for name in ("terms", "columns", "term_of", "line_of", "cell_terms")),
        *(f"memory.{name}" for name in ("size", "breadth", "exact", "terms", "labels")),
    ],
)
def test_an_index_out_of_range_is_refused(learner, path):
    saved = Model("multiclass", learner=learner).run(stream("multiclass", 50), schedule(50)).save()
    part, name = path.split(".")
    saved["pipeline"]["learner"][part][name] += 10**9
    with pytest.raises(ValueError, match="the learner"):
        Model("multiclass", learner=learner).load(saved)
