"""Puts the HTTP application together."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Match

from learners.errors import BadEvent, quoted
from service.catalog import Catalog
from service.checks import Checks
from service.dashboard import routes as dashboard
from service.errors import Invalid, Refusal, Unavailable, described
from service.http import checks, documented, insight, learners, models, prometheus
from service.http.common import Error, Json, TheCatalog
from service.http.door import VERBS, Door
from service.http.guard import Guard
from service.http.latency import Latencies
from service.settings import Scope, Settings

_REFUSED = {"model": Error, "description": "Refused"}


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        schema = super().openapi()
        schema["paths"] = documented.paths() | schema["paths"]
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}, {}]
        return schema


def create_app(settings: Settings, catalog: Catalog) -> Door:
    @contextlib.asynccontextmanager
    async def lifespan(api: FastAPI) -> AsyncIterator[None]:
        await catalog.start()
        api.state.checks.start()
        yield
        api.state.checks.stop()
        await catalog.stop()

    api = _Api(
        title="Headrace",
        summary="Models that learn one event at a time.",
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        responses={"4XX": _REFUSED, 503: _REFUSED},
        exception_handlers={
            Refusal: _refused,
            BadEvent: _bad_event,
            RequestValidationError: _invalid,
            HTTPException: _unrouted,
        },
    )
    api.state.catalog = catalog
    api.state.checks = Checks(catalog)
    api.state.guard, api.state.latencies = Guard(settings.tokens), Latencies()
    for routes in (models, insight, learners, checks, prometheus):
        api.include_router(routes.router)
    dashboard.add_to(api)
    api.get("/healthz", tags=["Health"])(alive)
    api.get("/readyz", tags=["Health"])(ready)
    return Door(catalog, api.state.guard, api.state.latencies, api)


async def alive() -> Json:
    """The process is running."""
    return Json({"status": "ok"})


async def ready(request: Request, catalog: TheCatalog) -> Json:
    """Every model has been loaded and has caught up with its log.

    With the store in trouble or a model stopped, it is `degraded`: the rest goes on, so still 200.
    The detail names hosts and models, so it is given only to a caller who may read.
    """
    if detail := catalog.degraded or catalog.stopped:
        try:
            request.app.state.guard.check(dict(request.headers.raw), Scope.READ)
        except Refusal:
            detail = "the store or a model is in trouble; send a token to see how"
    if not catalog.ready:
        raise Unavailable(f"{detail or 'models are still loading'}; retry shortly")
    return Json({"status": "degraded", "detail": detail} if detail else {"status": "ready"})


async def _refused(request: Request, refusal: Refusal) -> Json:
    return Json({"detail": str(refusal)}, refusal.status)


async def _bad_event(request: Request, error: BadEvent) -> Json:
    return await _refused(request, Invalid(str(error)))


async def _invalid(request: Request, error: RequestValidationError) -> Json:
    return await _refused(request, Invalid(described(error.errors())))


async def _unrouted(request: Request, error: HTTPException) -> Json:
    """FastAPI's own refusals name no remedy."""
    if error.status_code == 400:
        return await _refused(request, Invalid("the body is not JSON in UTF-8"))
    path, allowed = quoted(request.scope["path"]), ", ".join(_methods(request))
    if allowed:
        detail = f"{path} takes {allowed}, not {request.method}; see /docs"
        return Json({"detail": detail}, 405, {"allow": allowed})
    detail = f"there is no route {request.method} {path}; see /docs"
    return Json({"detail": detail}, error.status_code, error.headers)


def _methods(request: Request) -> list[str]:
    """Those that the path takes. The router names one route's, and knows none of the door's."""
    match request.scope["path"].split("/"):
        case ["", "models", _, verb] if verb in VERBS:
            return ["POST"]
        case ["", "static", *_]:
            return []
    return [
        method
        for method in ("GET", "POST", "PUT", "DELETE")
        for scope in [{**request.scope, "method": method}]
        if any(route.matches(scope)[0] is Match.FULL for route in request.app.routes)
    ]
