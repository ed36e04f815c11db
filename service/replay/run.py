"""Reads the table, feeds the model and gathers the report."""

from contextlib import ExitStack
from typing import Any

from service.errors import Invalid, Refusal
from service.replay.ahead import batches_ahead
from service.replay.job import MAX_EXAMPLES, Destination, Job, Tally
from service.replay.screen import Screen


def replay(job: Job, screen: Screen) -> dict[str, Any]:
    """The report, as `--json` prints it."""
    if (job.url is None) != (job.model is None):
        raise Invalid("--url and --model go together; give both, or neither")
    if job.url and job.delay:
        raise Invalid("--delay is for a trial in this process; leave it out, or leave out --url")
    with ExitStack() as resources:
        model = _destination(job, resources)
        report = _fed(model, screen)
        screen.learned(report)
        if job.check:
            try:
                with screen.waiting("Training the batch counterpart"):
                    report["check"] = model.check()
                screen.checked(report["check"])
            except Refusal as refusal:  # The rows are learned all the same.
                screen.warn(f"There is no batch check: {refusal}")
    return report


def _destination(job: Job, resources: ExitStack) -> Destination:
    if job.url is not None:
        from service.replay.remote import Remote

        return Remote(job, resources)
    # The reader gets under way while this process loads numba.
    pieces = resources.enter_context(batches_ahead(job))
    from service.replay.local import Local

    return Local(job, pieces)


def _fed(model: Destination, screen: Screen) -> dict[str, Any]:
    tally = Tally()
    with screen.progress() as advance:
        for reading in model.feed(tally):
            screen.note(reading.notes)
            advance(reading, tally.events + tally.duplicates)
    examples = [*reading.malformed_examples[: MAX_EXAMPLES // 2], *tally.examples][:MAX_EXAMPLES]
    if not tally.events and not tally.duplicates:
        raise Invalid(" ".join(["No row could be learned.", *tally.examples[:1]]))
    return {
        "events": tally.events,
        "rejected": reading.without_target + reading.malformed + tally.refused,
        "without_target": reading.without_target,
        "malformed": reading.malformed,
        "duplicates": tally.duplicates,
        "examples": examples,
        "task": reading.spec["task"],
        "learner": model.learner(),
        "notes": reading.notes,
        "warnings": reading.warnings,
        "metrics": model.metrics(),
        "check": None,
    }
