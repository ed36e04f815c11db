"""A model on a running service. Rows are numbered, so a second run learns none of them again."""

import hashlib
import os
import shutil
import sys
import tempfile
from collections import deque
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import pyarrow as pa

import headrace
from service.errors import Conflict, Invalid
from service.replay.job import Job, Tally
from service.replay.rows import as_events
from service.tables import Batch, Table, open_table
from service.tables.source import reading


class Remote:
    def __init__(self, job: Job, resources: ExitStack) -> None:
        assert job.model is not None
        self._name, self._seq = job.model, 0
        try:
            self._client = resources.enter_context(headrace.Client(job.url, timeout=120))
            existing = self._spec()
        except ValueError as error:
            raise Invalid(str(error)) from None
        with reading(job.file):
            job = replace(job, file=_stored(job.file, resources))
            with open(job.file, "rb") as file:
                digest = hashlib.file_digest(file, "sha256")
        self.job = job = self._fitted(job, existing) if existing else job
        """With a file that can be read twice, and the task of the model if that exists."""
        with open_table(job.file, job.target, job.drop, job.options) as table:
            digest.update(_reading_of(table))
            # To its end before any is sent: once mended, a file counts as another one.
            deque(table, maxlen=0)
            if not existing:
                self._client.create(self._name, **job.spec(table))
        self._producer = f"replay-{digest.hexdigest()}"

    def learn(self, rows: Batch, tally: Tally) -> None:
        how: dict[str, Any] = {"producer": self._producer, "seq": self._seq}
        receipt: Any
        try:
            if isinstance(rows.x, list) or not rows.x.num_columns:
                receipt = self._client.learn_many(self._name, as_events(rows), **how)
            else:
                receipt = self._client.learn_many(
                    self._name, pa.table(rows.x), rows.y, id=None, **how
                )
        except headrace.Invalid as error:
            if "rejected" not in (receipt := error.reply):
                raise
        self._seq += len(rows)
        tally.events += receipt["learned"] + receipt.get("held", 0)
        tally.duplicates += receipt["duplicates"] + receipt.get("expired", 0)
        tally.refused += receipt.get("rejected_unlisted", 0)
        for rejection in receipt["rejected"]:
            tally.refuse(rows.lines[rejection["line"] - 1], rejection["error"])

    def finish(self, tally: Tally) -> None:
        """Nothing was held back."""

    def learner(self) -> str:
        return str(self._client.describe(self._name)["learner"])

    def metrics(self) -> dict[str, Any]:
        return self._client.metrics(self._name)

    def check(self) -> dict[str, Any]:
        return self._client.check(self._name)

    def _spec(self) -> dict[str, Any] | None:
        try:
            description = self._client.describe(self._name)
        except headrace.NotFound:
            return None
        if "spec" not in description:
            raise Conflict(
                f"the model {self._name} is {description['state']}; retry when it serves"
            )
        return dict(description["spec"])

    def _fitted(self, job: Job, spec: dict[str, Any]) -> Job:
        # Creating it again changes nothing, and is refused if the command says otherwise.
        told = {} if job.learner is None else {"learner": job.learner}
        self._client.create(self._name, job.options.task or spec["task"], **told)
        classes = spec["classes"] and tuple(map(str, spec["classes"]))
        options = replace(job.options, task=spec["task"], classes=job.options.classes or classes)
        return replace(job, options=options)


def _reading_of(table: Table) -> bytes:
    """What the options came to. Spelling one another way must not teach the rows again."""
    first = next(table)
    columns = first.x[0] if isinstance(first.x, list) else first.x.schema.names
    return ascii((table.target, sorted(columns), int(first.lines[0]))).encode()


def _stored(path: str, resources: ExitStack) -> str:
    """A pipe is kept in a temporary file, since all of it has a part in the producer's name."""
    if path != "-" and os.path.isfile(path):
        return path
    copy = resources.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
    with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as pipe:
        shutil.copyfileobj(pipe, copy)
    copy.flush()
    return copy.name
