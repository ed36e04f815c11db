import random
from datetime import datetime, timedelta

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from headrace import Client

rng = random.Random(0)
ROWS = [
    {
        "price": rng.choice([None, rng.random()]),
        "weight": rng.randint(50, 90),
        "y": rng.random(),
        "country": rng.choice(["FR", "JP", "two words", None]),
        "at": datetime(2024, 1, 1) + timedelta(minutes=37 * i),
        "new": i % 3 == 0,
    }
    for i in range(700)
]
LABELS = [row["weight"] > 70 for row in ROWS]
FRAMES = {
    "pandas": lambda rows: pd.DataFrame(rows, index=range(5, 705)).astype({"country": "category"}),
    "pandas, mixed": lambda rows: pd.DataFrame(rows).assign(
        weight=[str(row["weight"]) if row["new"] else row["weight"] for row in rows]
    ),
    "polars": lambda rows: pl.DataFrame(rows).cast({"country": pl.Categorical}),
    "arrow": pa.Table.from_pylist,
}


@pytest.fixture
def client(server):
    with Client(server.url, "") as client:
        yield client


@pytest.mark.parametrize("kind", FRAMES)
def test_a_frame_teaches_what_its_rows_do(kind, client, name):
    rows, named, given = (f"{name}-{way}" for way in ("rows", "named", "given"))
    for model in (rows, named, given):
        client.create(model, "binary", learner="logistic")
    client.learn_many(rows, zip(ROWS, LABELS, strict=True))
    labelled = [row | {"clicked": y} for row, y in zip(ROWS, LABELS, strict=True)]
    client.learn_many(named, FRAMES[kind](labelled), y="clicked")
    client.learn_many(given, FRAMES[kind](ROWS), LABELS)

    weights = client.weights(rows)["weights"]
    assert {"weight", "y", "at.hour=3"} < weights.keys()
    for model in (named, given):
        assert client.weights(model)["weights"] == pytest.approx(weights)
    asked = [client.predict_many(rows, xs)["predictions"] for xs in (FRAMES[kind](ROWS), ROWS)]
    chances = [[answer["probabilities"]["true"] for answer in answers] for answers in asked]
    assert chances[0] == pytest.approx(chances[1])


def test_a_frames_ids_pair_predictions_with_labels(client, name):
    client.create(name, "binary", learner="logistic")
    client.predict_many(name, pl.DataFrame({"id": [1, 2], "a": [0.5, 1.5]}))
    labels = pd.DataFrame({"order": ["2", "1"], "paid": [True, False]})
    assert client.label_many(name, labels, y="paid", id="order")["learned"] == 2
    assert client.weights(name)["weights"].keys() == {"a"}


@pytest.mark.parametrize(
    ("y", "reason"),
    [("y", "no column y"), ("sold", "no column 'sold'"), ([1], "has 1 values"), (None, "too")],
)
def test_labels_that_do_not_fit_the_frame_are_refused(client, y, reason):
    frame = pd.DataFrame({"a": [1, 2], "paid": [0, 1]})
    with pytest.raises(ValueError, match=reason):
        client.learn_many("any", frame, y or frame["paid"])
