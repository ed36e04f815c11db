"""A table in pieces, as rows or as batches for a model, with what is known of it by then."""

from collections.abc import Iterator
from typing import Any

from learners.features.reader import Reader
from learners.features.spec import FeatureSpec
from service import tables
from service.errors import Invalid
from service.events import arrow, ndjson
from service.events.batch import Batch
from service.replay.delay import Delay
from service.replay.job import Job, Reading
from service.replay.leaks import Leaks
from service.replay.rows import as_events, with_target
from service.tables.base import quote


def rows_of(job: Job) -> Iterator[tuple[Reading, tables.Batch]]:
    """The rows that have a target. The warnings are there once all have been taken."""
    try:
        options = tables.Options(**job.options)
        with tables.open_table(job.file, job.target, job.drop, options) as table:
            reading = Reading(
                table.target,
                _spec(job, table),
                table.notes,
                table.malformed_examples,
                table.total_bytes,
            )
            leaks = Leaks(table.task == "regression")
            for batch in table:
                rows = with_target(batch)
                reading.without_target += len(batch) - len(rows)
                reading.bytes_read = table.bytes_read
                if len(rows):
                    leaks.watch(rows)
                    yield reading, rows
            if not leaks.rows:
                raise Invalid(f"No row has a value for {quote(table.target)}. Check --target.")
            reading.malformed, reading.warnings = table.malformed, leaks.warnings()
    except tables.TableError as error:
        raise Invalid(str(error)) from None


def batches_of(job: Job) -> Iterator[tuple[Reading, Batch | None]]:
    """Ready for `Model.apply`, and fit to be pickled. The last comes without a batch."""
    reading, reader, delay = None, None, Delay(job.delay)
    for reading, rows in rows_of(job):
        if reader is None:
            reader = Reader(FeatureSpec(**reading.spec["features"]))
            # Ids that the delay makes up never come again, and need not be remembered.
            reading.spec |= {"max_ids": 1} if rows.ids is None else {}
        start = 0
        for batch in _decoded(reader, rows):
            batch.source, batch.lines = str, rows.lines[start : start + len(batch)].tolist()
            start += len(batch)
            yield reading, delay.interleaved(batch) if job.delay else batch
    assert reading is not None
    for batch in delay.rest():
        yield reading, batch
    yield reading, None


def _decoded(reader: Reader, rows: tables.Batch) -> Iterator[Batch]:
    if isinstance(rows.x, list):
        yield ndjson.read_events(reader, "learn", as_events(rows), ndjson.checked, str)
    else:
        yield from arrow.batches_of(reader, "learn", arrow.Columns(rows.x, rows.y), rows.__len__)


def _spec(job: Job, table: tables.Table) -> dict[str, Any]:
    spec: dict[str, Any] = {"task": table.task}
    if table.classes not in (None, ("false", "true")):
        spec["classes"] = table.classes
    if job.learner is not None:
        spec["learner"] = job.learner
    scale = {"scale": job.scale} if job.scale else {}
    return spec | {"features": {"types": dict.fromkeys(table.categories, "category"), **scale}}
