"""Reads the table, feeds the model and gathers the report."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain
from typing import Any

import headrace
from service.errors import Invalid, Refusal
from service.replay.job import MAX_EXAMPLES, Destination, Job, Tally
from service.replay.leaks import Leaks
from service.replay.local import Local
from service.replay.remote import Remote
from service.replay.rows import read_ahead, with_target
from service.replay.screen import Screen
from service.tables import TableError, open_table


def replay(job: Job, screen: Screen) -> dict[str, Any]:
    """The report, as `--json` prints it."""
    if (job.url is None) != (job.model is None):
        raise Invalid("--url and --model go together; give both, or neither")
    if job.url and job.delay:
        raise Invalid("--delay is for a trial in this process; leave it out, or leave out --url")
    try:
        with ExitStack() as resources:
            return _replay(job, screen, resources)
    except TableError as error:
        raise Invalid(str(error)) from None
    except headrace.Unavailable as error:
        raise Refusal(f"{error}. Run the same command again: no row is learned twice.") from None
    except headrace.HeadraceError as error:
        raise Refusal(str(error)) from None


def _replay(job: Job, screen: Screen, resources: ExitStack) -> dict[str, Any]:
    remote = Remote(job, resources) if job.url is not None else None
    job = remote.job if remote else job
    table = resources.enter_context(open_table(job.file, job.target, job.drop, job.options))
    batches = read_ahead(table, resources.enter_context(ThreadPoolExecutor(1)))
    first = next(batches)
    screen.note(table.notes)
    model: Destination = remote or Local(job, table, first)

    tally, leaks = Tally(), Leaks(table.task == "regression")
    with screen.progress(table.total_bytes) as advance:
        for batch in chain([first], batches):
            rows = with_target(batch)
            tally.without_target += len(batch) - len(rows)
            if len(rows):
                leaks.watch(rows)
                model.learn(rows, tally)
            screen.note(table.notes)
            advance(batch.bytes_read, tally.events + tally.duplicates)
        model.finish(tally)
    tally.malformed = table.malformed
    examples = [*table.malformed_examples[: MAX_EXAMPLES // 2], *tally.examples][:MAX_EXAMPLES]
    if not tally.events and not tally.duplicates:
        raise Invalid(" ".join(["No row could be learned.", *examples[:1]]))

    report = {
        "events": tally.events,
        "rejected": tally.rejected,
        "without_target": tally.without_target,
        "malformed": tally.malformed,
        "duplicates": tally.duplicates,
        "examples": examples,
        "task": table.task,
        "classes": table.classes,
        "learner": model.learner(),
        "notes": table.notes,
        "warnings": leaks.warnings(),
        "metrics": model.metrics(),
        "check": None,
    }
    screen.learned(report)
    if job.check:
        with screen.waiting("Training the batch counterpart"):
            report["check"] = check = _checked(model, screen)
        if check:
            screen.checked(check)
    return report


def _checked(model: Destination, screen: Screen) -> dict[str, Any] | None:
    """A server that cannot check has still learned the rows, so that is no failure."""
    try:
        return model.check()
    except headrace.HeadraceError as error:
        screen.warn(f"There is no batch check: {error}")
        return None
