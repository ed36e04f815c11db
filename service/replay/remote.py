"""A model on a running service. Rows are numbered, so a second run learns none of them again."""

import hashlib
import os
import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa

import headrace
from service.errors import Conflict, Invalid, Refusal
from service.replay.job import Job, Reading, Tally
from service.replay.pieces import rows_of
from service.replay.rows import as_events
from service.tables import Batch


@contextmanager
def _as_refusals() -> Iterator[None]:
    try:
        yield
    except headrace.Unavailable as error:
        raise Refusal(f"{error}. Run the same command again: no row is learned twice.") from None
    except (headrace.HeadraceError, OSError, ValueError) as error:
        raise Invalid(str(error)) from None


class Remote:
    @_as_refusals()
    def __init__(self, job: Job, resources: ExitStack) -> None:
        assert job.model is not None
        self._name = job.model
        self._client = resources.enter_context(headrace.Client(job.url, timeout=120))
        existing = self._existing_spec()
        job = replace(job, file=_stored(job.file, resources))
        self._job = self._fitted(job, existing) if existing else job
        pieces = rows_of(self._job)
        reading, first = next(pieces)
        # To its end before any is sent: once mended, a file counts as another one.
        deque(pieces, maxlen=0)
        self._producer = _producer(job.file, reading.target, first)
        if not existing:
            self._client.create(self._name, **reading.spec)

    def feed(self, tally: Tally) -> Iterator[Reading]:
        seq = 0
        for reading, rows in rows_of(self._job):
            receipt = self._send(rows, seq)
            seq += len(rows)
            tally.events += receipt["learned"] + receipt.get("held", 0)
            tally.duplicates += receipt["duplicates"] + receipt.get("expired", 0)
            tally.refused += receipt.get("rejected_unlisted", 0)
            for rejection in receipt["rejected"]:
                tally.refuse(rows.lines[rejection["line"] - 1], rejection["error"])
            yield reading

    @_as_refusals()
    def learner(self) -> str:
        return str(self._client.describe(self._name)["learner"])

    @_as_refusals()
    def metrics(self) -> dict[str, Any]:
        return self._client.metrics(self._name)

    @_as_refusals()
    def check(self) -> dict[str, Any]:
        return self._client.check(self._name)

    @_as_refusals()
    def _send(self, rows: Batch, seq: int) -> Any:
        how: dict[str, Any] = {"producer": self._producer, "seq": seq}
        try:
            if isinstance(rows.x, list):
                return self._client.learn_many(self._name, as_events(rows), **how)
            return self._client.learn_many(self._name, pa.table(rows.x), rows.y, id=None, **how)
        except headrace.Invalid as error:
            if "rejected" not in error.reply:
                raise
            return error.reply

    def _existing_spec(self) -> dict[str, Any] | None:
        try:
            about = self._client.describe(self._name)
        except headrace.NotFound:
            return None
        if "spec" not in about:
            raise Conflict(f"the model {self._name} is {about['state']}; retry when it serves")
        return dict(about["spec"])

    def _fitted(self, job: Job, spec: dict[str, Any]) -> Job:
        """The job, with the task and classes of the model that exists."""
        # Creating it again changes nothing, and is refused if the command says otherwise.
        told = {} if job.learner is None else {"learner": job.learner}
        if job.scale:
            told["features"] = {"scale": job.scale}
        self._client.create(self._name, job.options["task"] or spec["task"], **told)
        classes = job.options["classes"] or (spec["classes"] and tuple(map(str, spec["classes"])))
        return replace(job, options=job.options | {"task": spec["task"], "classes": classes})


def _producer(path: str, target: str, first: Batch) -> str:
    """By the content, and by what the options came to, however they were spelled."""
    with open(path, "rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    features = first.x[0] if isinstance(first.x, list) else first.x.schema.names
    digest.update(ascii((target, sorted(features), int(first.lines[0]))).encode())
    return f"replay-{digest.hexdigest()}"


def _stored(path: str, resources: ExitStack) -> str:
    """A pipe is kept in a temporary file, since all of it has a part in the producer's name."""
    if path != "-" and os.path.isfile(path):
        return path
    copy = resources.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
    with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as pipe:
        shutil.copyfileobj(pipe, copy)
    copy.flush()
    return copy.name
