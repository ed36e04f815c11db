"""`/metrics`, in Prometheus's text format."""

import asyncio
import itertools
import time
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, ProcessCollector, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from learners.metrics.scorecard import Scorecard
from service.http.common import TheCatalog
from service.http.latency import BOUNDS, Latencies
from service.model import reports
from service.model.model import Model
from service.pace import Pace
from service.runner import Runner

router = APIRouter(tags=["Health"])

Sample = tuple[str, dict[str, str], float]
"""A family's name, labels besides the model's, and the value."""

_COUNTERS = {
    "events": "Events learned.",
    "rejects": "Events rejected.",
    "duplicates": "Events skipped as repeats.",
    "drift_alarms": "Alarms for a rise in the loss.",
    "expired_predictions": "Predictions whose wait for a label ran out.",
    "evicted_predictions": "Predictions pushed out of a full waiting room.",
}
_GAUGES = {
    "model_up": "1 if the model is serving, 0 if it is loading or has stopped.",
    "lag_entries": "Entries in the log that have not been applied yet.",
    "log_gaps": "Recent losses of entries from the log.",
    "waiting_labels": "Predictions that wait for their label.",
    "snapshot_age_seconds": "The age of the newest snapshot; 0 if it holds everything.",
    "window": "A metric of the served predictions, over the recent window.",
    "baseline_window": "The same metric for a predictor that sees no features.",
    "challenger_window": "The same metric for a challenger.",
}

_PROCESS = ProcessCollector(registry=None)
_windows = WeakKeyDictionary[Scorecard, tuple[int, dict[str, float]]]()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def prometheus(request: Request, catalog: TheCatalog) -> Response:
    """Counts, window metrics and request latency, for Prometheus to scrape."""
    families: dict[str, Metric] = {
        **{name: CounterMetricFamily(f"headrace_{name}", text) for name, text in _COUNTERS.items()},
        **{name: GaugeMetricFamily(f"headrace_{name}", text) for name, text in _GAUGES.items()},
    }
    pace = Pace()
    for model, runner in sorted(catalog.runners.items()):
        for name, labels, value in _samples(runner):
            suffix = "_total" if name in _COUNTERS else ""
            families[name].add_sample(f"headrace_{name}{suffix}", {"model": model, **labels}, value)
        await pace.rest()
    degraded = GaugeMetricFamily(
        "headrace_store_degraded", "1 if the store is in trouble.", catalog.degraded is not None
    )
    scrape = _Scrape([*families.values(), degraded, _histogram(request.app.state.latencies)])
    text = await asyncio.to_thread(generate_latest, scrape)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


class _Scrape:
    """A collector of what has been read on the event loop, so that a thread can write it out."""

    def __init__(self, families: list[Metric]) -> None:
        self._families = families

    def collect(self) -> list[Metric]:
        return [*self._families, *_PROCESS.collect()]


def _samples(runner: Runner) -> Iterator[Sample]:
    yield "model_up", {}, runner.is_serving
    if not runner.is_serving:
        return
    model, keeper = runner.model, runner.keeper
    counts = reports.counts(model)
    values = {
        "events": counts["events"],
        "rejects": counts["rejected"],
        "duplicates": counts["duplicates"],
        "drift_alarms": counts["alarms"],
        "expired_predictions": model.desk.counts["expired"],
        "evicted_predictions": model.desk.counts["evicted"],
        "lag_entries": runner.lag,
        "log_gaps": len(runner.gaps),
        "waiting_labels": counts["waiting"],
        "snapshot_age_seconds": (runner.place.position != keeper.position)
        * (time.time() - keeper.saved_at),
    }
    yield from ((name, {}, value) for name, value in values.items())
    for name, labels, scorecard in _scorecards(model):
        for metric, value in _window(scorecard, counts["events"]).items():
            yield name, {**labels, "metric": metric}, value


def _scorecards(model: Model) -> Iterator[tuple[str, dict[str, str], Scorecard]]:
    yield "window", {}, model.scores.served
    for name, scorecard in model.scores.baselines.items():
        yield "baseline_window", {"baseline": name}, scorecard
    for name, challenger in model.lineup.challengers.items():
        yield "challenger_window", {"challenger": name}, challenger.scorecard


def _window(scorecard: Scorecard, events: int) -> dict[str, float]:
    """The metrics that are defined, worked out again only if the model has learned since."""
    if scorecard not in _windows or _windows[scorecard][0] != events:
        metrics: dict[str, Any] = scorecard.window()
        _windows[scorecard] = events, {k: v for k, v in metrics.items() if isinstance(v, float)}
    return _windows[scorecard][1]


def _histogram(latencies: Latencies) -> Metric:
    family = HistogramMetricFamily(
        "headrace_request_duration_seconds",
        "From a request's arrival until its reply is ready.",
        labels=["route", "events", "status"],
    )
    for (route, many, status), (*counts, seconds) in latencies.tallies.items():
        buckets = zip([*map(str, BOUNDS), "+Inf"], itertools.accumulate(counts), strict=True)
        family.add_metric([route, "many" if many else "one", str(status)], list(buckets), seconds)
    return family
