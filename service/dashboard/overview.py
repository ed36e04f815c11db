"""Every model at a glance, at a small and bounded cost to the event loop."""

import time
from typing import Any
from weakref import WeakKeyDictionary

from service.catalog import Catalog
from service.dashboard.health import LEVELS, Finding, findings
from service.dashboard.standing import Standing, standing
from service.model import reports
from service.model.model import Model
from service.pace import Pace
from service.runner import Runner

_RATE_SECONDS = 10
_TREND_POINTS = 40
_SECONDS_A_MODEL = 0.01
"""The more models there are, the longer the overview makes do with what it knows of each."""

_standings = WeakKeyDictionary[Model, tuple[int, float, Standing | None]]()


async def overview(catalog: Catalog, search: str, offset: int, limit: int) -> dict[str, Any]:
    """A page of the models whose names contain `search`, those in trouble first."""
    pace, patience = Pace(), len(catalog.runners) * _SECONDS_A_MODEL
    levels, rate = dict.fromkeys(LEVELS, 0), 0.0
    matches = []
    for name, runner in list(catalog.runners.items()):
        level = _findings(runner, patience)[0].level
        levels[level] += 1
        rate += _rate(runner) if runner.is_serving else 0
        if search.lower() in name.lower():
            matches.append((min(LEVELS.index(level), LEVELS.index("quiet")), name, runner))
        await pace.rest()
    rows = []
    for *_, runner in sorted(matches)[offset : offset + limit]:
        row = health(runner, patience)
        known = row.get("standing")
        rows.append(row | {"trend": known and _trend(runner.model, known)})
        await pace.rest()
    totals = {"levels": levels, "events_per_second": rate, "degraded": catalog.degraded}
    return totals | {"matches": len(matches), "models": rows}


def health(runner: Runner, patience: float = 0.0) -> dict[str, Any]:
    """One model's findings and vital signs. Its standing may be `patience` seconds old."""
    found = [finding._asdict() for finding in _findings(runner, patience)]
    report = {"name": runner.key.name, "serving": runner.is_serving, "findings": found}
    if not runner.is_serving:
        return report
    model = runner.model
    return report | {
        "task": model.labels.task,
        "learner": model.lineup.champion.pipeline.spec.kind,
        "standing": _standing(model, patience),
        "events_per_second": _rate(runner),
        "lag": runner.lag,
        **reports.counts(model),
    }


def _findings(runner: Runner, patience: float) -> list[Finding]:
    known = _standing(runner.model, patience) if runner.is_serving else None
    return findings(runner, known, time.time())


def _standing(model: Model, patience: float) -> Standing | None:
    events, now = model.scores.events, time.monotonic()
    known = _standings.get(model)
    if not known or (known[0] != events and now - known[1] >= patience):
        known = _standings[model] = events, now, standing(model)
    return known[2]


def _rate(runner: Runner) -> float:
    recent = runner.pulse.within(runner.model, _RATE_SECONDS)
    return recent.events / max(recent.seconds, 1)


def _trend(model: Model, known: Standing) -> dict[str, list[float | None]]:
    """The loss and the baseline's over the model's life, in a few points each."""
    scores = model.scores
    ours = scores.served.history()
    theirs = [p for p in scores.baselines[known.baseline].history() if p["events"] > scores.since]
    if known.metric == "error_rate":
        theirs = [{"loss": None if p["accuracy"] is None else 1 - p["accuracy"]} for p in theirs]
    size = min(len(ours), len(theirs), _TREND_POINTS)
    return {"loss": _thinned(ours, size), "baseline": _thinned(theirs, size)}


def _thinned(points: list[dict[str, Any]], size: int) -> list[float | None]:
    groups = (points[len(points) * i // size : len(points) * (i + 1) // size] for i in range(size))
    losses = ([point["loss"] for point in group if point["loss"] is not None] for group in groups)
    return [sum(known) / len(known) if known else None for known in losses]
