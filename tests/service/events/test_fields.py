import json

from hypothesis import given, settings
from hypothesis import strategies as st

from service.events import entries
from service.model import reports
from service.model.model import Model
from service.spec import ModelSpec

NUMBERS = st.fixed_dictionaries({"a": st.floats(allow_nan=False), "b": st.integers()})
X = (NUMBERS | st.sampled_from([{"a": "red"}, {"a": float("nan")}, {}, [], None])).map(json.dumps)
OTHERS = {
    b"y": st.sampled_from([b"1", b"ham", b'"ham"', b"null", b"", b"\xff"]),
    b"id": st.sampled_from([b"7", b"", b"\xff"]),
    b"weight": st.sampled_from([b"2", b"-1", b"heavy"]),
}
USUAL = st.fixed_dictionaries(
    {b"x": NUMBERS.map(json.dumps).map(str.encode), b"y": st.sampled_from([b"0", b"1"])}
)
ODD = st.fixed_dictionaries({}, optional={b"x": X.map(str.encode), **OTHERS})


def learned(logged, size):
    model = Model(ModelSpec.model_validate({"task": "multiclass", "learner": "logistic"}))
    for item in entries.read(logged, "", model.reader, lambda: size):
        list(model.apply(item, lambda: size))
    return reports.metrics(model), list(model.rejects), model.predict({"a": 1, "b": 2})


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(USUAL, min_size=8, max_size=10), st.lists(ODD, max_size=2))
def test_entries_read_together_teach_what_they_would_alone(usual, odd):
    logged = usual[:4] + odd + usual[4:]
    assert learned(logged, 100) == learned(logged, 1)
