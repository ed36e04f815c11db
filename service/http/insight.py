"""Routes that look into a model."""

import asyncio
import codecs
from typing import Annotated

from fastapi import APIRouter, Query, Request

from learners import explain
from service.errors import Conflict
from service.events import ndjson
from service.http import documented
from service.http.common import Json, Named, example
from service.model import reports

router = APIRouter(prefix="/models/{name}", tags=["Insight"])

_MOST_CLASSES_AT_ONCE = 200
"""The confusion matrices of more take long enough to hold up other requests."""
_SCORES = {"accuracy": 0.91, "f1": 0.88, "auc": 0.96, "log_loss": 0.24}
_BOTH = {"lifetime": _SCORES, "window": _SCORES}


@router.get(
    "/metrics", responses=example({"events": 1250, **_BOTH, "baselines": {"majority": _BOTH}})
)
async def metrics(runner: Named) -> Json:
    """Prequential metrics over the lifetime and the recent window. Undefined is null."""
    if len(runner.model.labels.classes) <= _MOST_CLASSES_AT_ONCE:
        report = reports.metrics(runner.model)
    else:
        async with runner.between_entries:
            report = await asyncio.to_thread(reports.metrics, runner.model)
    return Json(report | {"lag": runner.lag, "gaps": runner.gaps})


@router.get("/curves")
async def curves(runner: Named) -> Json:
    """ROC and calibration; for regression, recent predictions against their labels."""
    return Json(runner.model.scores.served.curves())


@router.get("/history")
async def history(runner: Named) -> Json:
    """Loss and accuracy over the model's life, with alarms, promotions and rollbacks marked."""
    return Json(reports.history(runner.model))


@router.get("/rejects")
async def rejects(runner: Named) -> Json:
    """The latest rejected events with their reasons, newest first."""
    model = runner.model
    return Json({"total": model.desk.counts["rejected"], "rejects": list(reversed(model.rejects))})


@router.get("/drift")
async def drift(runner: Named) -> Json:
    """Alarms for rises in the loss, and the features that are moving now."""
    return Json(reports.drift(runner.model))


@router.get(
    "/weights", responses=example({"intercept": -3, "weights": {"a": 1, "b": 1}, "total": 2})
)
async def weights(
    runner: Named,
    offset: Annotated[int, Query(ge=0, le=10**8)] = 0,
    limit: Annotated[int, Query(ge=1, le=100_000)] = 1000,
) -> Json:
    """A linear learner's weights on the scaled features, largest first."""
    champion = runner.model.lineup.champion.pipeline
    if page := explain.weights(champion, runner.model.labels, offset, limit):
        return Json(page)
    raise Conflict(
        f"{champion.spec.kind} has no weight for each feature here; use /fields for the fields "
        "that matter most, or /explain for one prediction"
    )


@router.post("/explain", openapi_extra=documented.body({"x": documented.X}))
async def explain_prediction(runner: Named, request: Request) -> Json:
    """How each field is read, and what it adds to the prediction."""
    event = ndjson.parse((await request.body()).removeprefix(codecs.BOM_UTF8))
    x, model = ndjson.features_of(event), runner.model
    fields = explain.explain(model.lineup.champion.pipeline, model.reader, model.labels, x)
    return Json(model.predict(x) | {"fields": fields})


@router.get("/queries")
async def queries(runner: Named, limit: Annotated[int, Query(ge=1, le=1000)] = 20) -> Json:
    """The waiting predictions that are most worth labelling."""
    best: list[reports.Report] = []
    for page in runner.model.desk.waiting.pages():
        best = reports.most_in_doubt(runner.model, page, best, limit)
        await asyncio.sleep(0)
    return Json({"queries": best})
