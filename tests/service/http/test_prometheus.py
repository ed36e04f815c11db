import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.servers import ndjson


def scrape(server):
    response = server.get("/metrics")
    assert response.headers["content-type"].startswith("text/plain; version=0.0.4")
    return [s for family in text_string_to_metric_families(response.text) for s in family.samples]


def values(samples, name, **labels):
    return [
        s.value
        for s in samples
        if s.name == f"headrace_{name}" and labels.items() <= s.labels.items()
    ]


def test_a_scrape_agrees_with_the_models_own_metrics(server, name):
    server.create(name, challengers={"fast": "perceptron"})
    events = [{"x": {"a": i % 7}, "y": i % 7 > 3, "id": i} for i in range(300)]
    server.many(name, "learn", [*events, *events[:2], {"x": {}, "y": "perhaps"}])
    server.one(name, "predict", x={"a": 1}, id="open")
    samples, metrics = scrape(server), server.show(name)
    counts = {"events_total": 300, "duplicates_total": 2, "rejects_total": 1, "waiting_labels": 1}
    for series, count in {**counts, "model_up": 1, "drift_alarms_total": 0}.items():
        assert values(samples, series, model=name) == [count]
    assert values(samples, "snapshot_age_seconds", model=name)[0] > 0
    for series, report, metric in [
        ("window", metrics, "auc"),
        ("baseline_window", metrics["baselines"]["majority"], "log_loss"),
        ("challenger_window", metrics["challengers"]["fast"], "accuracy"),
    ]:
        expected = pytest.approx(report["window"][metric])
        assert values(samples, series, model=name, metric=metric) == [expected]


def test_undefined_metrics_are_left_out_until_they_are_defined(server, name):
    server.create(name, "regression")
    assert values(scrape(server), "window", model=name) == []
    server.one(name, "learn", x={"a": 1}, y=3)
    assert values(scrape(server), "window", model=name, metric="mae") == [3]


def test_requests_are_counted_by_route_size_and_status_never_by_path(server, name):
    def counts():
        samples = scrape(server)
        kinds = [("predict", "one", "200"), ("learn", "many", "200"), ("label", "one", "404")]
        labels = [dict(zip(("route", "events", "status"), kind, strict=True)) for kind in kinds]
        timed = [s for s in samples if s.name.startswith("headrace_request")]
        assert not any(name in value for s in timed for value in s.labels.values())
        series = "request_duration_seconds_bucket"
        return [sum(values(samples, series, le="+Inf", **each)) for each in labels]

    server.create(name)
    before = counts()
    for _ in range(3):
        server.one(name, "predict", x={"a": 1})
    server.many(name, "learn", [{"x": {}, "y": 1}] * 2)
    server.post(f"/models/{name}-unknown/label", content=ndjson([{"id": 1, "y": 1}]))
    assert [new - old for new, old in zip(counts(), before, strict=True)] == [3, 1, 1]
