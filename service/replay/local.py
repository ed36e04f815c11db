"""The server's own model, in this process and without a log."""

import logging
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from learners.compiled import CACHE_FOLDER
from service.errors import Invalid, described
from service.events import arrow, ndjson
from service.events.batch import Batch
from service.model import reports
from service.model.model import Model
from service.model.replies import Result
from service.replay.delay import Delay
from service.replay.job import Job, Tally
from service.replay.rows import as_events
from service.spec import ModelSpec
from service.tables import Batch as Rows
from service.tables import Table

logger = logging.getLogger("headrace")


class Local:
    def __init__(self, job: Job, table: Table, first: Rows) -> None:
        spec = job.spec(table) | {"labels": {"max_waiting": job.delay + 1}}
        if not job.check:
            spec["check"] = {"events": 0}
        if first.ids is None:
            spec["max_ids"] = 1
        try:
            resolved = ModelSpec.model_validate(spec)
        except ValidationError as error:
            raise Invalid(described(error.errors())) from None
        if not any(CACHE_FOLDER.rglob("*.nbi")):
            logger.info("compiling the learner; this takes a minute or so, the first time only")
        self._model = Model(resolved)
        self._delay = Delay(job.delay) if job.delay else None

    def learn(self, rows: Rows, tally: Tally) -> None:
        start = 0
        for batch in self._batches(rows):
            batch.lines = rows.lines[start : start + len(batch)].tolist()
            start += len(batch)
            self._apply(self._delay.interleaved(batch) if self._delay else batch, tally)

    def finish(self, tally: Tally) -> None:
        for batch in self._delay.rest() if self._delay else ():
            self._apply(batch, tally)

    def learner(self) -> str:
        return self._model.spec.learner.kind

    def metrics(self) -> dict[str, Any]:
        return reports.metrics(self._model)

    def check(self) -> dict[str, Any]:
        from learners.check import CheckOptions, check
        from service.checker import Dossier

        return check(Dossier.of(self._model, CheckOptions()).subject())

    def _batches(self, rows: Rows) -> Iterator[Batch]:
        reader = self._model.reader
        if isinstance(rows.x, list):
            yield ndjson.read_events(reader, "learn", as_events(rows), ndjson.checked, lambda _: "")
        else:
            columns = arrow.Columns(rows.x, rows.y)
            yield from arrow.batches_of(reader, "learn", columns, rows.__len__)

    def _apply(self, batch: Batch, tally: Tally) -> None:
        (result,) = self._model.apply(batch, batch.__len__)
        assert isinstance(result, Result)
        statuses = result.plan.statuses
        tally.events += statuses.count("learned")
        if not batch.only_learns:
            pairs = zip(statuses, batch.verbs, strict=True)
            tally.duplicates += sum(s == "duplicate" and verb != "predict" for s, verb in pairs)
        for i, reason in sorted(result.plan.errors.items()):
            tally.refuse(batch.lines[i], reason)
