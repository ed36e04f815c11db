"""Loads every kernel before the first request, compiling those that are not cached."""

import logging

import numpy as np

from learners import explain
from learners.check import Subject
from learners.compiled import CACHE_FOLDER
from learners.registry import KINDS
from service.events import entries
from service.model import reports
from service.model.model import Model
from service.snapshots import codec
from service.snapshots.keeper import restore
from service.spec import ModelSpec

logger = logging.getLogger("headrace")

_SECRET = b"signs nothing that is kept"
_X = {"a": 1.5, "b": "c"}
_EVENTS = b'{"x": {"a": 1.5, "b": "c"}, "y": 1}\n{"x": {"a": 2}, "id": 1}\n{"id": 1, "y": 0}'


def warm_up() -> None:
    done = CACHE_FOLDER / "complete"
    if not done.exists():
        logger.info("compiling the learners; this takes a minute or two, the first time only")
    for kind, learner in KINDS.items():
        # River is slow to import, so its learners come here only to have their kernels compiled.
        if not (learner.hosted and done.exists()):
            spec = ModelSpec.model_validate({"task": learner.tasks[-1], "learner": kind})
            _exercise(Model(spec))
    if not done.exists() and CACHE_FOLDER.is_dir():
        _compile_check()
        done.touch()


def _compile_check() -> None:
    """Checks run in another process, which finds their kernel in the cache."""
    from learners.check.design import Design

    subject = Subject.replaying(ModelSpec(task="binary"), [(_X, 1)])
    Design(subject, np.arange(1), 1, scaled=True, dense=True)


def _exercise(model: Model) -> None:
    """Go down every path that has a kernel on it."""
    entry = entries.signed({b"batch": _EVENTS}, "", 1.0)
    for item in entries.read([entry], "", model.reader, lambda: 1):
        list(model.apply(item, lambda: 1))
    model.predict(_X)
    champion = model.lineup.champion.pipeline
    explain.weights(champion, model.labels, 0, 1)
    explain.explain(champion, model.reader, model.labels, _X)
    for report in (reports.description, reports.metrics, reports.history, reports.drift):
        report(model)
    model.scores.served.curves()
    snapshot = codec.encode(model.save(), (), _SECRET)
    restore(snapshot.head, snapshot.parts, _SECRET)
