"""What a model says about itself, as JSON. Reading changes nothing."""

import heapq
from dataclasses import asdict
from typing import Any

import numpy as np

from learners.compiled import Floats
from learners.metrics.scorecard import Scorecard
from service.model.model import Model
from service.model.replies import prediction
from service.model.table import Cast, unpack

Report = dict[str, Any]


def counts(model: Model) -> Report:
    counted = model.desk.counts
    return {
        "events": model.scores.events,
        "duplicates": counted["duplicates"],
        "rejected": counted["rejected"],
        "waiting": len(model.desk.waiting),
        "alarms": model.scores.alarm_count,
    }


def description(model: Model) -> Report:
    return {
        "spec": model.spec.model_dump(serialize_as_any=True),
        "champion": model.lineup.champion.name,
        "classes": model.labels.classes if model.labels.task != "regression" else None,
        "features": model.vocabulary.size - 1,
        "remembered_ids": len(model.desk.seen),
        "waiting_bytes": model.desk.waiting_bytes,
        "size_bytes": _size(model),
    }


def _size(model: Model) -> int:
    """Of its names, learners, versions, waiting predictions and recent events."""
    pipelines = [c.pipeline for c in (model.lineup.champion, *model.lineup.challengers.values())]
    return (
        model.vocabulary.nbytes()
        + sum(p.scaler.nbytes() + p.learner.nbytes() for p in pipelines)
        + sum(int(version["bytes"]) for version in model.controls.versions.listed)
        + model.desk.waiting_bytes
        + sum(array.nbytes for events in model.recent.pieces() for array in events)
    )


def metrics(model: Model) -> Report:
    scores, desk = model.scores, model.desk
    tallies = ("expired", "evicted", "defaulted", "late_labels", "early_expired", "early_evicted")
    return {
        **counts(model),
        **scores.served.report(),
        "learner": model.lineup.champion.pipeline.learner.describe(),
        "without_id": scores.without_id and scores.without_id.report(),
        "baselines": {name: scorecard.report() for name, scorecard in scores.baselines.items()},
        "challengers": {
            name: {
                "learner": challenger.pipeline.spec.kind,
                "events": scores.events - challenger.since,
                **challenger.scorecard.report(),
                "comparison": asdict(challenger.test.report()),
            }
            for name, challenger in model.lineup.challengers.items()
        },
        "labels": {
            "waiting": len(desk.waiting),
            "held": len(desk.held),
            "early": len(desk.early),
            **{name: desk.counts[name] for name in tallies},
            "delay_seconds": desk.delays.report(),
        },
    }


def history(model: Model) -> Report:
    def series(scorecard: Scorecard, since: int = 0) -> list[Report]:
        return [point | {"events": since + point["events"]} for point in scorecard.history()]

    scores, challengers = model.scores, model.lineup.challengers
    alarms = [{"kind": "drift", "events": a["events"], "time": a["time"]} for a in scores.alarms]
    return {
        "points": series(scores.served, scores.since),
        "baselines": {name: series(scorecard) for name, scorecard in scores.baselines.items()},
        "challengers": {name: series(c.scorecard, c.since) for name, c in challengers.items()},
        "marks": sorted([*alarms, *model.controls.changes], key=lambda mark: mark["events"]),
    }


def drift(model: Model) -> Report:
    moved = model.scores.movement.most_moved(model.vocabulary)
    return {"alarms": list(model.scores.alarms), "features": moved}


def most_in_doubt(
    model: Model, page: list[tuple[str, bytes]], best: list[Report], limit: int
) -> list[Report]:
    """The `best` queries so far, with any better ones from a page of waiting predictions."""
    unlabelled = [(id, record) for id, record in page if not model.desk.held.has(id)]
    least = best[-1]["uncertainty"] if len(best) == limit else -np.inf
    found = []
    for positions, cast, served in unpack([r for _, r in unlabelled], model.lineup.casts):
        doubts = _doubts(model, cast, served)
        for i in np.argsort(-doubts, kind="stable")[: min(limit, (doubts > least).sum())]:
            outputs = served[f"outputs {cast[0].serial}"][i].tolist()
            answer = prediction(model.labels, outputs, cast[0].probabilistic)
            id = unlabelled[positions[i]][0]
            found.append((positions[i], {"id": id, **answer, "uncertainty": float(doubts[i])}))
    oldest_first = best + [query for _, query in sorted(found)]
    return heapq.nlargest(limit, oldest_first, key=lambda query: query["uncertainty"])


def _doubts(model: Model, cast: Cast, served: Any) -> Floats:
    """1 when the two likeliest classes tie. In regression, the distance from the mean label."""
    outputs = served[f"outputs {cast[0].serial}"]
    if model.labels.task == "regression":
        means = served[f"outputs {model.lineup.baseline_serials['mean']}"]
        return np.asarray(abs(outputs - means)[:, 0])
    if model.labels.task == "binary":
        margins = abs(2 * outputs[:, 0] - 1 if cast[0].probabilistic else outputs[:, 0])
    else:
        ranked = -np.sort(-np.pad(outputs, ((0, 0), (0, 2)), constant_values=np.nan))
        margins = np.nan_to_num(ranked[:, 0] - ranked[:, 1])
    return np.asarray(1 - margins if cast[0].probabilistic else 1 / (1 + margins))
