from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from learners import Classifier
from learners.check import CheckOptions, Subject, check, check_events, rolling
from learners.check.counterparts import counterparts_of
from learners.spec import LearningSpec

SPEC = {"task": "binary", "learner": "logistic", "features": {"scale": "standard"}}


def subject_of(events, spec=SPEC):
    return Subject.replaying(LearningSpec.model_validate(spec), events)


@pytest.mark.parametrize("scale", ["robust", "standard", "minmax"])
def test_no_later_event_reaches_the_batch_fit_or_the_frozen_learner(stream, scale):
    """All but one of the events after the cut change beyond recognition. Its outputs must not."""
    events = stream("binary", 600, features=8)
    changed = [({"x0": 1e6, "x1": -x["x1"], "new": "a"}, not y) for x, y in events]
    spec = SPEC | {"features": {"scale": scale}}

    def outputs_for_event_400(events):
        subject, edges = subject_of(events, spec), [300, 600]
        models = counterparts_of(subject, CheckOptions())
        contenders = [rolling.batch(model, subject, edges, 0) for model in models]
        return np.array([c.outputs[100, 0] for c in (*contenders, rolling.frozen(subject, edges))])

    clean = outputs_for_event_400(events)
    later = [*events[:300], *changed[300:400], (events[400][0], changed[400][1]), *changed[401:]]
    assert (outputs_for_event_400(later) == clean).all()
    earlier = [*events[:299], changed[299], *events[300:]]
    assert (outputs_for_event_400(earlier) != clean).all()


def test_each_cut_equals_a_plain_scikit_learn_pipeline_on_the_events_before_it(stream):
    events = stream("binary", 800, period=300)
    x, y = np.array([list(x.values()) for x, _ in events]), np.array([y for _, y in events])
    report = check_events(SPEC, events, cuts=4)
    assert [cut["at"] for cut in report["cuts"]] == [400, 500, 600, 700]
    for cut in report["cuts"]:
        earlier, later = slice(cut["at"]), slice(cut["at"], cut["at"] + 100)
        model = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10))
        chances = model.fit(x[earlier], y[earlier]).predict_proba(x[later])
        assert cut["loss"]["batch"] == pytest.approx(log_loss(y[later], chances), rel=1e-6)


def test_online_is_scored_as_it_ran_and_frozen_as_it_stood_at_the_cut(stream):
    events = stream("binary", 400, period=250)
    model = Classifier("logistic", SPEC["features"])
    model.learn_block(*zip(*events[:200], strict=True))
    frozen = [model.predict_proba_one(x)[True] for x, _ in events[200:]]
    online = []
    for x, y in events[200:]:
        online.append(model.predict_proba_one(x)[True])
        model.learn_one(x, y)

    report, labels = check_events(SPEC, events, cuts=1), [y for _, y in events[200:]]
    assert report["online"]["log_loss"] == pytest.approx(log_loss(labels, online))
    assert report["frozen"]["log_loss"] == pytest.approx(log_loss(labels, frozen))


def test_events_without_a_served_output_or_a_weight_count_for_nobody(stream):
    subject = subject_of(stream("binary", 400))
    subject.served[390:], subject.weights[380:390] = np.nan, 0
    report = check(subject)
    assert report["events"]["scored"] == 180
    for name in ("online", "batch", "frozen", "ceiling"):
        assert sum(sum(row.values()) for row in report[name]["confusion"].values()) == 180


def test_the_report_says_what_history_each_had(stream):
    subject = replace(subject_of(stream("binary", 600)), learned=10_000)
    report = check(subject, CheckOptions(events=400, cuts=2))
    assert report["events"] == {"learned": 10_000, "kept": 600, "used": 400, "scored": 200}
    assert "9,800 to 9,999 events" in report["online"]["history"]
    assert "200 to 300 events" in report["batch"]["history"]
    assert "fresh copy" in report["frozen"]["history"]


def test_a_class_that_first_comes_after_the_cut_costs_much_but_not_without_bound(stream):
    events = stream("multiclass", 400)
    events[300:] = [(x, "late" if i % 2 else y) for i, (x, y) in enumerate(events[300:])]
    report = check_events({"task": "multiclass", "learner": "logistic"}, events, cuts=1)
    for name in ("batch", "frozen", "ceiling"):
        assert report["online"]["loss"] < report[name]["loss"] < 4
