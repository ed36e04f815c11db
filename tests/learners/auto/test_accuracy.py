"""What `auto` learns that a linear model cannot, and what it does not lose by that."""

import math

import numpy as np
import pytest

from learners.spec import LearningSpec
from tests.learners.support import Model


def numbers(rng, size, width):
    table = rng.normal(size=(size, width))
    return table, [dict(enumerate(row)) for row in table.tolist()]


def loss(task, learner, xs, ys):
    """On the second half of the stream."""
    ys = np.array(ys)
    outputs = Model(task, learner=learner).learn(xs, ys.tolist())[:, 0]
    if task == "regression":
        return np.abs(outputs - ys)[len(ys) // 2 :].mean()
    return -np.log(np.where(ys, outputs, 1 - outputs))[len(ys) // 2 :].mean()


def test_it_is_the_default_unless_options_are_a_linear_learners():
    assert LearningSpec(task="regression").learner.kind == "auto"
    assert LearningSpec(task="binary", learner={}).learner.kind == "auto"
    assert LearningSpec(task="binary", learner={"rate": 0.1}).learner.kind == "logistic"


@pytest.mark.parametrize("learner", ["auto", "mlp"])
def test_it_learns_an_interaction_of_numbers_among_noise(learner):
    table, xs = numbers(np.random.default_rng(0), 3000, 6)
    assert loss("binary", learner, xs, table[:, 0] * table[:, 1] > 0) < 0.25


@pytest.mark.parametrize("learner", ["auto", "mlp"])
def test_it_learns_an_interaction_of_categories(learner):
    pairs = np.random.default_rng(1).integers(5, size=(3000, 2))
    xs = [{"ad": f"a{a}", "site": f"s{b}"} for a, b in pairs]
    assert loss("binary", learner, xs, pairs.sum(1) % 2 == 0) < 0.05


def test_a_number_that_is_a_code_acts_as_a_category():
    rng = np.random.default_rng(2)
    levels, shops = rng.normal(100, 30, 50), rng.integers(50, size=2000)
    xs = [{"shop": 1000 + shop} for shop in shops.tolist()]
    assert loss("regression", "mlp", xs, levels[shops]) < 3


@pytest.mark.parametrize("width", [10, 50, 150])
def test_it_keeps_up_with_logistic_where_that_is_the_true_model(width):
    rng = np.random.default_rng(3)
    table, xs = numbers(rng, 4000, width)
    ys = table @ rng.normal(size=width) * 2 / math.sqrt(width) + rng.logistic(size=4000) > 0
    assert loss("binary", "auto", xs, ys) < 1.04 * loss("binary", "logistic", xs, ys)


def test_it_finds_nothing_in_noise():
    rng = np.random.default_rng(4)
    assert loss("binary", "auto", numbers(rng, 4000, 20)[1], rng.random(4000) < 0.5) < 0.7


def test_probabilities_are_calibrated():
    rng = np.random.default_rng(5)
    table, xs = numbers(rng, 12_000, 4)
    ys = 2 * table[:, 0] * table[:, 1] + table[:, 2] - 1 + rng.logistic(size=len(xs)) > 0
    said = Model("binary").learn(xs, ys.tolist())[:, 0]
    for fifth in np.array_split(np.argsort(said), 5):
        assert said[fifth].mean() == pytest.approx(ys[fifth].mean(), abs=0.03)


def test_weights_count_as_repeats():
    ys = np.random.default_rng(6).random(4000) < 0.5
    model = Model("binary")
    model.learn([{"a": "b"}] * len(ys), ys.tolist(), np.where(ys, 100, 400))
    assert model.predict([{"a": "b"}])[0, 0] == pytest.approx(0.2, abs=0.04)


def test_the_squared_loss_aims_at_the_mean_and_hubers_at_the_typical_target():
    rng = np.random.default_rng(7)
    xs, ys = numbers(rng, 6000, 2)[1], 50.0 * (rng.random(6000) < 0.1)

    def level(name):
        model = Model("regression", learner={"kind": "auto", "loss": name})
        return model.learn(xs, ys.tolist())[3000:].mean()

    assert level("squared") == pytest.approx(5, rel=0.15)
    assert level("huber") < 2.5


def test_a_large_offset_costs_the_target_no_precision():
    table, xs = numbers(np.random.default_rng(8), 1500, 3)
    ys = table[:, 0] + np.abs(table[:, 1])
    assert loss("regression", "auto", xs, ys + 1e10) < 1.2 * loss("regression", "auto", xs, ys)


def test_the_shares_name_the_experts_that_do_the_work():
    table, xs = numbers(np.random.default_rng(9), 4000, 2)
    model = Model("binary")
    model.learn(xs, (np.sin(4 * table[:, 0] * table[:, 1]) > 0).tolist())
    shares = model.pipeline.learner.describe()["experts"]
    assert sum(shares.values()) == pytest.approx(1)
    assert shares["nearest"] + shares["nearby"] + shares["network"] > 0.6
