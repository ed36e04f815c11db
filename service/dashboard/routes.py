"""Serves the dashboard and `/docs` from installed files, and the reports that the pages read."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, FastAPI, Query, Request, Response
from starlette.staticfiles import StaticFiles

from service.dashboard import fields, overview
from service.errors import Forbidden, NotFound, Unauthorized
from service.http.checks import TheChecks
from service.http.common import Json, Named, TheCatalog
from service.settings import Scope

router = APIRouter(tags=["Dashboard"])

_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    # Browsers ask whether a file has changed, so an upgrade never leaves them a stale mixture.
    "cache-control": "no-cache",
}


class _Files(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_HEADERS)
        return response


_OURS = _Files(directory=Path(__file__).with_name("static"))


def add_to(api: FastAPI) -> None:
    api.include_router(router)
    api.mount("/static/swagger", _Files(packages=[("fastapi_offline", "static")]))
    api.mount("/static", _OURS)


@router.get("/", include_in_schema=False)
async def dashboard(request: Request) -> Response:
    return await _OURS.get_response("index.html", request.scope)


@router.get("/docs", include_in_schema=False)
async def docs(request: Request) -> Response:
    return await _OURS.get_response("docs.html", request.scope)


@router.get("/access")
async def access(request: Request) -> Json:
    """Whether this request's token, or its lack of one, may read and may manage."""
    refusals: dict[str, str | None] = {}
    for name, scope in (("read", Scope.READ), ("manage", Scope.MANAGE)):
        try:
            request.app.state.guard.check(dict(request.scope["headers"]), scope)
        except Unauthorized:
            refusals[name] = None
        except Forbidden as refusal:
            refusals[name] = str(refusal)
    allowed = {name: name not in refusals for name in ("read", "manage")}
    return Json({**allowed, "detail": next(iter(refusals.values()), None)})


@router.get("/overview")
async def show_overview(
    catalog: TheCatalog,
    search: str = "",
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 25,
) -> Json:
    """The health of the models whose names contain `search`, those in trouble first."""
    return Json(await overview.overview(catalog, search, offset, limit))


@router.get("/models/{name}/health")
async def health(runner: Named, catalog: TheCatalog, checks: TheChecks) -> Json:
    """What is wrong with the model, in words, worst first; and how its batch check stands."""
    try:
        latest = checks.latest(runner.key)
    except NotFound:
        check = None
    else:
        check = {
            "done": latest.id if latest.status == "done" else None,
            "failure": latest.result.get("detail"),
            "pending": checks.pending(runner.key) is not None,
        }
    return Json(overview.health(runner) | {"degraded": catalog.degraded, "check": check})


@router.get("/models/{name}/fields")
async def top_fields(runner: Named, limit: Annotated[int, Query(ge=1, le=1000)] = 12) -> Json:
    """The fields that move recent predictions most, and how each is read. For any learner."""
    return Json(await fields.top_fields(runner.model, limit))
