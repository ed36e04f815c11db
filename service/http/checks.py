"""Routes that check a model against its batch counterpart."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Query, Request

from learners.check import CheckOptions
from service.checks import Check, Checks
from service.http.common import Error, Json, Named, example

router = APIRouter(prefix="/models/{name}/check", tags=["Batch check"])

_STATUSES = {"queued": 202, "running": 202, "done": 200, "failed": 500}
_ABOUT = {"id": "5f3a9c0e71b2", "url": "/models/clicks/check/5f3a9c0e71b2"}
_REPORT = {
    "verdict": "The two are on a par, with log loss 0.319 online against 0.3146 in batch on "
    "16,281 later events; keep it as it is, since retraining in batch would gain little.",
    "outcome": "on a par",
    "online": {"loss": 0.319, "accuracy": 0.852},
    "batch": {"loss": 0.3146, "accuracy": 0.854},
    "hindsight": {"intercept": -3.1, "weights": {"price": -0.8}},
    "regret": {"total": 351.7, "average": 0.0108},
}
_RESPONSES = {
    **example({**_ABOUT, "status": "done", **_REPORT}),
    **example({**_ABOUT, "status": "running"}, 202),
    500: {"model": Error, "description": "The check failed"},
}


async def _checks(request: Request) -> Checks:
    checks: Checks = request.app.state.checks
    return checks


TheChecks = Annotated[Checks, Depends(_checks)]


@router.post("", status_code=202, responses=_RESPONSES)
async def start_check(
    runner: Named,
    checks: TheChecks,
    options: Annotated[CheckOptions | None, Body(examples=[{}])] = None,
    wait: Annotated[bool, Query(description="Reply with the report, once there is one.")] = False,
) -> Json:
    """Train the model's batch counterpart on its recent events, and compare the two."""
    check = checks.ask(runner, options or CheckOptions())
    if wait:
        await check.ended.wait()
    return _reply(check)


@router.get("", responses=_RESPONSES)
async def latest_check(runner: Named, checks: TheChecks) -> Json:
    """The last check that ended. `pending` is the address of one that has not."""
    pending = checks.pending(runner.key)
    return _reply(checks.latest(runner.key), pending=pending and _address(pending))


@router.get("/{check}", responses=_RESPONSES)
async def one_check(runner: Named, checks: TheChecks, check: str) -> Json:
    """202 until it has ended, and then its report."""
    return _reply(checks.find(runner.key, check))


def _reply(check: Check, **more: Any) -> Json:
    about = {"id": check.id, "url": _address(check), "status": check.status}
    return Json(about | more | check.result, _STATUSES[check.status], {"location": about["url"]})


def _address(check: Check) -> str:
    return f"/models/{check.key.name}/check/{check.id}"
