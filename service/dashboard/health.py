"""A model's health in words: what is wrong, worst first, and what to do about it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from service.dashboard.standing import Standing, figure
from service.model.model import Model
from service.pulse import KEPT_SECONDS, Counts
from service.runner import Runner

Level = Literal["critical", "warning", "quiet", "healthy"]
LEVELS: tuple[Level, ...] = ("critical", "warning", "quiet", "healthy")

_FIRST_EVENTS = 200
_REJECTED_SHARE = 0.01
_LEAST_GAIN = 0.02
_ALARM_WINDOWS = 20
"""After so many windows of events, a higher loss is the new normal."""
_IDLE_SECONDS = 900
_GAP_SECONDS = 86400
_MOST_LAG = 10_000
_CAUSES = {
    "flushed": "its log in Redis was emptied",
    "lost_tail": "Redis lost the end of its log",
    "trimmed": "its log in Redis was trimmed before it had been read",
}


class Finding(NamedTuple):
    level: Level
    title: str
    detail: str


def findings(runner: Runner, standing: Standing | None, now: float) -> list[Finding]:
    """There is always at least one."""
    if runner.failure:
        return [Finding("critical", "Stopped", runner.failure)]
    if not runner.is_serving:
        return [Finding("quiet", "Loading", "It is catching up with its log.")]
    model = runner.model
    found = [
        *_log(runner, now),
        *_intake(model, runner.pulse.within(model, KEPT_SECONDS)),
        *_drift(model, standing),
        *_idleness(model, now),
        _quality(model, standing),
    ]
    return sorted(found, key=lambda finding: LEVELS.index(finding.level))


def _log(runner: Runner, now: float) -> Iterator[Finding]:
    if runner.gaps and now - (gap := runner.gaps[-1])["time"] < _GAP_SECONDS:
        count = "" if gap["entries"] is None else f" Entries missing: {gap['entries']:,}."
        detail = f"Near event {gap['events']:,}, {_CAUSES[gap['cause']]}.{count}"
        yield Finding("critical", "Gap in the log", detail)
    if runner.lag >= _MOST_LAG:
        detail = f"{runner.lag:,} entries in its log have yet to be applied."
        yield Finding("warning", "Falling behind", detail)


def _intake(model: Model, recent: Counts) -> Iterator[Finding]:
    share = recent.rejected / max(recent.rejected + recent.events, 1)
    if share >= _REJECTED_SHARE:
        detail = (
            f"{share:.0%} of the last minute's events. The latest: {model.rejects[-1]['error']}"
        )
        yield Finding("critical" if share > 0.5 else "warning", "Rejecting events", detail)
    if recent.dropped:
        detail = (
            f"{recent.dropped:,} waits were cut short in the last minute. "
            "Send labels sooner, or give the spec a larger labels.max_waiting."
        )
        yield Finding("warning", "Waiting room full", detail)


def _drift(model: Model, standing: Standing | None) -> Iterator[Finding]:
    if not (standing and model.scores.alarms):
        return
    alarm, window = model.scores.alarms[-1], model.created_as.window
    before, after = alarm["loss_before"], alarm["loss_after"]
    since = model.scores.events - alarm["events"]
    if since < window or (since < _ALARM_WINDOWS * window and standing.loss > (before + after) / 2):
        detail = (
            f"From {figure(before)} to {figure(after)}, near event {alarm['began_at_events']:,}."
        )
        if moved := [f["feature"] for f in alarm["features"] if f["shift"] >= 0.5][:3]:
            detail += f" What moved: {', '.join(moved)}."
        yield Finding("warning", "Loss has risen", detail)


def _idleness(model: Model, now: float) -> Iterator[Finding]:
    seconds = now - model.desk.clock
    if model.scores.events and model.desk.clock and seconds > _IDLE_SECONDS:
        yield Finding("quiet", "Idle", f"It has learned nothing for {_duration(seconds)}.")


def _quality(model: Model, standing: Standing | None) -> Finding:
    events = model.scores.events - model.scores.since
    if not model.scores.events:
        if waiting := len(model.desk.waiting):
            return Finding("quiet", "No labels yet", f"Predictions waiting for one: {waiting:,}.")
        return Finding("quiet", "No events yet", "It learns from the first one that it is sent.")
    if not standing or events < _FIRST_EVENTS:
        return Finding("quiet", "Warming up", f"It is judged after {_FIRST_EVENTS} events.")
    gain, least = standing.baseline_loss - standing.loss, _LEAST_GAIN * standing.baseline_loss
    if gain + standing.margin < -least:
        return Finding("warning", "Worse than baseline", standing.in_words)
    if gain + standing.margin < least:
        return Finding("warning", "No better than baseline", standing.in_words)
    if gain <= least:
        detail = f"{standing.in_words} The difference could be chance."
        return Finding("quiet", "Level with baseline", detail)
    return Finding("healthy", "Healthy", standing.in_words)


def _duration(seconds: float) -> str:
    unit, size = next(
        u for u in (("days", 86400), ("hours", 3600), ("minutes", 60)) if seconds >= 2 * u[1]
    )
    return f"{seconds // size:.0f} {unit}"
