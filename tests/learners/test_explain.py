import json

import numpy as np
import pytest

from learners.errors import BadEvent
from learners.explain import explain, weights
from tests.learners.support import Model, fingerprint, stream

X = {"a": 0.7, "size": {"b": 430.0}, "colour": "red", "new": True}


def trained(task, learner, **features):
    model = Model(task, learner=learner, features=features)
    model.learn(*zip(*stream(task, 200), strict=True))
    return model


def explained(model, x):
    return explain(model.pipeline, model.reader, model.labels, x)


def page(model, offset=0, limit=1000):
    return weights(model.pipeline, model.labels, offset, limit)


@pytest.mark.parametrize(
    ("task", "learner"),
    [
        ("regression", "linear"),
        ("binary", "logistic"),
        ("binary", {"kind": "perceptron", "average": True}),
    ],
)
def test_weights_times_scaled_values_are_the_contributions_and_the_score(task, learner):
    model = trained(task, learner, crosses=[["a", "colour"]])
    table, fields = page(model), explained(model, X)
    assert {field["field"] for field in fields} == {*X, "a * colour"}
    for field in fields:
        term = sum(table["weights"][f["name"]] * f["scaled"] for f in field["features"])
        assert field["contribution"] == pytest.approx(term)
    output = model.predict([X]).item()
    score = np.log(output / (1 - output)) if learner == "logistic" else output
    assert table["intercept"] + sum(f["contribution"] for f in fields) == pytest.approx(score)


def test_multiclass_weights_give_the_probabilities():
    model = trained("multiclass", "logistic")
    table = page(model)
    odds = np.exp([b + table["weights"]["colour=red"][c] for c, b in table["intercept"].items()])
    assert model.predict([{"colour": "red"}])[0] == pytest.approx(odds / odds.sum())


def test_weights_come_largest_first_in_pages():
    model = trained("binary", "logistic")
    whole = page(model)
    sizes = np.abs(list(whole["weights"].values())).tolist()
    assert sizes == sorted(sizes, reverse=True)
    assert whole["total"] == len(sizes) > 20
    paged = [name for start in range(0, 100, 7) for name in page(model, start, 7)["weights"]]
    assert paged == list(whole["weights"])


def test_an_unknown_or_missing_field_adds_nothing_and_leaves_no_trace():
    model = trained("binary", "logistic")
    before = fingerprint(model.save())
    assert explained(model, {"unseen": "3.5", "a": None}) == [
        {
            "field": "unseen",
            "contribution": 0,
            "features": [{"name": "unseen", "kind": "number", "value": 3.5, "scaled": None}],
        },
        {"field": "a", "contribution": 0, "features": []},
    ]
    assert fingerprint(model.save()) == before


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("x", [{}, X, {"a": 1e308, "tiny": 5e-324}])
def test_a_new_model_and_odd_values_explain_as_plain_json(task, x):
    model = Model(task, features={"crosses": [["a", "a"]], "transforms": {"tiny": "reciprocal"}})
    json.dumps([explained(model, x), page(model)], allow_nan=False)


@pytest.mark.parametrize(
    "x",
    [
        dict.fromkeys(range(5000), 1.0),
        dict.fromkeys(range(5000)),
        {"long": "x" * 500_000, **dict.fromkeys(range(500), 1.0)},
    ],
)
def test_an_event_too_large_to_explain_is_refused(x):
    with pytest.raises(BadEvent, match="too large to explain"):
        explained(Model("binary"), x)
