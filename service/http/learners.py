"""Routes that change who learns: challengers, promotion, versions and rollback."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Path
from pydantic import Field, ValidationError

from learners.features.spec import Spec
from learners.registry import parse_learner
from service.errors import Invalid, described
from service.http.common import Json, Named, TheCatalog, example
from service.snapshots import signing
from service.spec import NAME_PATTERN

router = APIRouter(prefix="/models/{name}", tags=["Challengers and versions"])


class Promotion(Spec):
    challenger: str = Field(pattern=NAME_PATTERN, examples=["fast"])


class Rollback(Spec):
    version: int = Field(strict=True, ge=0, le=2**62, examples=[1])


@router.put(
    "/challengers/{challenger}",
    status_code=201,
    responses={200: {"description": "It exists already"}},
)
async def add_challenger(
    runner: Named,
    challenger: Annotated[str, Path(pattern=NAME_PATTERN)],
    given: Annotated[Any, Body(examples=[{"kind": "logistic", "l2": 0.001}])],
    catalog: TheCatalog,
) -> Json:
    """Have another learner, given by its spec or just its kind, learn the same events."""
    try:
        learner = parse_learner(given)
        runner.model.created_as.check_learner("kind", learner)
    except ValidationError as error:
        raise Invalid(described(error.errors())) from None
    except ValueError as error:
        raise Invalid(str(error)) from None
    if learner.hosted:
        signing.required(catalog.secret)
    reply = await runner.command("add_challenger", name=challenger, learner=learner.model_dump())
    return Json(reply, 201 if reply["created"] else 200)


@router.delete("/challengers/{challenger}", status_code=204)
async def remove_challenger(runner: Named, challenger: str) -> None:
    await runner.command("remove_challenger", name=challenger)


@router.post("/promote")
async def promote(runner: Named, promotion: Promotion) -> Json:
    """Make a challenger the champion. The old champion is saved, and becomes a challenger."""
    return Json(await runner.command("promote", challenger=promotion.challenger))


@router.post("/versions", status_code=201, responses=example({"version": 1, "events": 1250}, 201))
async def save_version(runner: Named) -> Json:
    """Save the champion as it is now."""
    return Json(await runner.command("save_version"), 201)


@router.get("/versions")
async def list_versions(runner: Named) -> Json:
    """The versions that can be rolled back to, oldest first."""
    return Json({"versions": runner.model.controls.versions.listed})


@router.post("/rollback")
async def roll_back(runner: Named, rollback: Rollback) -> Json:
    """Restore a version's learner. Rolling back to the reply's `undo_version` undoes it."""
    return Json(await runner.command("rollback", version=rollback.version))
