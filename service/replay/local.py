"""The server's own model, in this process and without a log."""

import logging
from collections.abc import Iterator
from itertools import chain
from typing import Any

from pydantic import ValidationError

from learners.compiled import CACHE_FOLDER
from learners.features.vocabulary import Vocabulary
from service.errors import Invalid, described
from service.events.batch import Batch
from service.model import reports
from service.model.model import Model
from service.model.replies import Result
from service.replay.job import Job, Reading, Tally
from service.spec import ModelSpec

logger = logging.getLogger("headrace")


class Local:
    def __init__(self, job: Job, pieces: Iterator[tuple[Reading, Batch | None]]) -> None:
        if not CACHE_FOLDER.is_dir():
            logger.info("compiling the learner; this takes a minute or so, the first time only")
        # numba starts up with the first kernel that is called, and the reader needs as long.
        Vocabulary.empty(1).index(1)
        first = next(pieces)
        self._pieces = chain([first], pieces)
        spec = first[0].spec | {"labels": {"max_waiting": job.delay + 1}}
        try:
            resolved = ModelSpec.model_validate(
                spec | ({} if job.check else {"check": {"events": 0}})
            )
        except ValidationError as error:
            raise Invalid(described(error.errors())) from None
        self._model = Model(resolved)

    def feed(self, tally: Tally) -> Iterator[Reading]:
        for reading, batch in self._pieces:
            if batch is not None:
                self._apply(batch, tally)
            yield reading

    def learner(self) -> str:
        return self._model.spec.learner.kind

    def metrics(self) -> dict[str, Any]:
        return reports.metrics(self._model)

    def check(self) -> dict[str, Any]:
        from learners.check import CheckOptions, check
        from service.checker import Dossier

        return check(Dossier.of(self._model, CheckOptions()).subject())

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
