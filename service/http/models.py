"""Routes that create, list, move and delete models."""

import asyncio
import hashlib
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response

from service.errors import Conflict, Invalid
from service.http.common import Json, Named, TheCatalog
from service.model import reports
from service.model.model import Model
from service.runner import Runner
from service.snapshots import archive, codec
from service.snapshots.keeper import restore
from service.spec import ModelSpec

router = APIRouter(tags=["Models"])

_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_SPECS = [
    {"task": "binary"},
    {
        "task": "binary",
        "classes": ["ham", "spam"],
        "learner": {"kind": "logistic", "optimizer": "sgd", "rate": 0.005},
        "features": {"types": {"zip": "category"}, "ignore": ["request_id"]},
        "labels": {"wait_seconds": 86400, "default": "ham"},
        "challengers": {"fast": "perceptron"},
    },
]


@router.get("/models")
async def list_models(catalog: TheCatalog) -> Json:
    """Every model, with its state and counts."""
    catalog.check_is_listed()
    return Json({"models": [_summary(runner) for _, runner in sorted(catalog.runners.items())]})


@router.put(
    "/models/{name}", status_code=201, responses={200: {"description": "It exists already"}}
)
async def create_model(
    name: str,
    spec: Annotated[ModelSpec, Body(examples=_SPECS)],
    request: Request,
    catalog: TheCatalog,
) -> Json:
    """Create a model. A repeat is 200 if the fields that it gives agree with the model's."""
    if name not in catalog.runners:
        model = await asyncio.to_thread(Model, spec)  # Its learners may have to import River.
        if runner := await catalog.create(name, model):
            return Json(_description(runner), 201)
    runner, given = await catalog.find(name), await request.json()
    model = runner.model
    if model.created_as.conflict_with(given) and (field := model.spec.conflict_with(given)):
        raise Conflict(
            f"{field}: {name} exists, and differs here; see GET /models/{name}, or delete it first"
        )
    return Json(_description(runner))


@router.get("/models/{name}")
async def describe_model(runner: Named) -> Json:
    """The resolved spec, counts and size."""
    return Json(_description(runner))


@router.delete("/models/{name}", status_code=204)
async def delete_model(name: str, catalog: TheCatalog) -> None:
    """Remove the model with its log and snapshots."""
    await catalog.delete(name)


@router.get("/models/{name}/export", response_class=Response, responses={200: {"content": _FILE}})
async def export_model(runner: Named, catalog: TheCatalog) -> Response:
    """The whole model as one file, with its recent events and waiting predictions."""
    async with runner.between_entries:
        saved = await asyncio.to_thread(runner.model.save)
    file = await asyncio.to_thread(lambda: archive.pack(codec.encode(saved, (), catalog.secret)))
    headers = {"content-disposition": f'attachment; filename="{runner.key.name}.headrace"'}
    return Response(file, headers=headers, media_type="application/octet-stream")


@router.put(
    "/models/{name}/import", status_code=201, openapi_extra={"requestBody": {"content": _FILE}}
)
async def import_model(name: str, request: Request, catalog: TheCatalog) -> Json:
    """Create a model from an export. One with a River learner needs the same secret."""
    file = await request.body()
    try:
        model = await asyncio.to_thread(lambda: restore(*archive.unpack(file), catalog.secret))
    except (codec.Damaged, codec.Unreadable) as error:
        raise Invalid(f"the file cannot be imported: {error}") from None
    if runner := await catalog.create(name, model):
        return Json(_description(runner), 201)
    raise Conflict(f"{name} exists; import under another name, or delete it first")


def _summary(runner: Runner) -> dict[str, Any]:
    if not runner.is_serving:
        state = "stopped" if runner.failure else "loading"
        return {"name": runner.key.name, "state": state, "detail": runner.failure}
    model = runner.model
    learner = model.lineup.champion.pipeline.spec.kind
    facts = {"task": model.labels.task, "learner": learner, **reports.counts(model)}
    return {"name": runner.key.name, "state": "serving", **facts, "lag": runner.lag}


def _description(runner: Runner) -> dict[str, Any]:
    if not runner.is_serving:
        return _summary(runner)
    return _summary(runner) | {
        # The generation itself would let a producer's entries pass for the server's own.
        "generation": hashlib.sha256(runner.key.generation.encode()).hexdigest()[:16],
        "gaps": runner.gaps,
        **reports.description(runner.model),
    }
