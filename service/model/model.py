"""A model is a fold over its log, and this is the step.

`apply` is deterministic: its result depends on the items and their order alone, not on the wall
clock and not on where one batch ends and the next begins.
"""

import functools
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from learners.compiled import Saved
from learners.features.block import Block, Rows
from learners.features.reader import Reader
from learners.features.spec import FeatureSpec
from learners.features.vocabulary import Vocabulary
from learners.labels import Labels
from learners.pipeline import LEARN
from service.errors import Refusal
from service.events.batch import Batch
from service.events.entries import Clock, Command, Item
from service.model.controls import Controls
from service.model.desk import Desk
from service.model.lineup import Lineup
from service.model.plan import Plan
from service.model.recent import Recent
from service.model.replies import Result, prediction
from service.model.scores import Scores
from service.model.table import Table, pack_answers
from service.spec import ModelSpec

Outcome = Result | dict[str, Any] | Refusal | None
"""Of a batch; of a command, or its refusal; or of a piece of work that nobody waits for."""

_KEPT_REJECTS = 100
_NO_EVENTS = Block.of([])


class Model:
    def __init__(self, spec: ModelSpec, saved: Saved | None = None) -> None:
        self.created_as = spec
        self.reader = _shared_reader(spec.features.model_dump_json())
        self.labels = Labels(spec.task, spec.classes)
        self.vocabulary = Vocabulary.empty(spec.max_names)
        self.desk = Desk(spec, self.labels)
        self.lineup = Lineup(spec, self.vocabulary, self.labels)
        if saved:
            self.labels.encode_all(saved["classes"])
            self.vocabulary.load(saved["vocabulary"])
            self.lineup.load(saved["lineup"])
        self.scores = Scores(self.lineup, self.labels, self.vocabulary, spec.window)
        self.controls = Controls(spec, self.lineup, self.scores, self.desk)
        self.recent = Recent(spec.check.events)
        self.rejects = deque[dict[str, Any]](saved["rejects"] if saved else (), _KEPT_REJECTS)
        if saved:
            for name in ("desk", "scores", "controls", "recent"):
                getattr(self, name).load(saved[name])
            for events in self.recent.pieces():
                events.check(self.vocabulary.size, self.labels)

    @classmethod
    def restored(cls, saved: Saved) -> Self:
        return cls(ModelSpec.model_validate(saved["spec"]), saved)

    def save(self) -> Saved:
        parts = ("vocabulary", "lineup", "desk", "scores", "controls", "recent")
        return {
            "spec": self.created_as.model_dump(),
            "classes": self.labels.classes[:],
            "rejects": list(self.rejects),
            **{name: getattr(self, name).save() for name in parts},
        }

    @property
    def spec(self) -> ModelSpec:
        """The spec, with the champion and challengers of today."""
        challengers = {name: c.pipeline.spec for name, c in self.lineup.challengers.items()}
        today = {"learner": self.lineup.champion.pipeline.spec, "challengers": challengers}
        return self.created_as.model_copy(update=today)

    def apply(self, item: Item, size: Callable[[], int]) -> Iterator[Outcome]:
        """Apply one item, pausing after each piece of work of at most `size()` events."""
        if isinstance(item, Batch):
            yield self._take(item)
        elif isinstance(item, Command):
            yield self.controls.obey(item)
        else:
            if isinstance(item, Clock):
                self._set_clock(item.time)
            else:
                self.desk.stamp()
                self.controls.act_unasked()
            while self.desk.is_overdue(self.desk.clock):
                self._carry_out(self.desk.plan_overdue(size()), _NO_EVENTS)
                yield None

    def needs_tick(self, now: float) -> bool:
        """Whether anything waits on the clock."""
        desk = self.desk
        return (
            desk.is_undated
            or desk.waiting.unstamped
            or desk.early.unstamped
            or desk.is_overdue(now)
            or self.controls.is_due(now)
        )

    def predict(self, x: dict[str, Any]) -> dict[str, Any]:
        """Answer one prediction that has no id. Nothing changes."""
        champion = self.lineup.champion.pipeline
        outputs = champion.predict_one(self.reader, x)
        reply = prediction(self.labels, outputs, champion.probabilistic)
        return self.with_interval(reply, x) if champion.spec.has_interval else reply

    def with_interval(self, reply: dict[str, Any], x: dict[str, Any]) -> dict[str, Any]:
        champion, block = self.lineup.champion.pipeline, self.reader.read_all([x])
        return reply | {"interval": champion.interval(block, reply["prediction"])}

    def peek(self, batch: Batch) -> Result:
        """Answer predictions that have no ids. Nothing changes."""
        champion = self.lineup.champion.pipeline
        statuses = ["predicted" if verb else "rejected" for verb in batch.verbs]
        plan = Plan(len(batch), statuses, batch.errors)
        flags = np.full(len(batch), champion.probabilistic)
        return Result(batch, plan, self.labels, champion.predict(batch.block), flags)

    @property
    def _now(self) -> float:
        """0 for producers' events, which get their time when the clock is next set."""
        return 0.0 if self.desk.is_undated else self.desk.clock

    def _set_clock(self, time: float) -> None:
        now = self.desk.clock = max(self.desk.clock, time)
        if self.desk.is_undated:
            self.desk.is_undated = False
            self.desk.delays.date(now)
            self.scores.date(now)
            for notes in (self.rejects, self.scores.alarms):
                for i, note in enumerate(list(notes)):
                    if not note["time"]:  # A snapshot being written may share the old one.
                        notes[i] = note | {"time": now}

    def _take(self, batch: Batch) -> Result:
        self.desk.is_undated |= bool(batch.entries)
        plan = self.desk.plan(batch)
        self.desk.counts["rejected"] += len(plan.errors)
        for i in sorted(plan.errors)[-_KEPT_REJECTS:]:
            time = self._now or None
            self.rejects.append({"time": time, "error": plan.errors[i], "event": batch.source(i)})
        return Result(batch, plan, self.labels, *self._carry_out(plan, batch.block))

    def _carry_out(self, plan: Plan, block: Block) -> tuple[Any, Any]:
        """Take the plan's steps, and return the answer for each row as `Table.answers` does."""
        steps = plan.steps()
        rows = Rows(*self.vocabulary.locate(*block, steps.served(block.events)))
        outputs = self.labels.outputs
        table = Table(rows, plan.recalled, self.lineup.casts, self.lineup.today, outputs)
        if plan.recalled:
            table.check_slots(self.vocabulary.size)
        self.lineup.run(table, steps)

        answers, probabilistic = table.answers()
        learning = (steps.actions & LEARN).nonzero()[0]
        scored = table.in_champions_terms(answers, probabilistic)
        self.scores.update(table, steps, learning, scored, self._now)
        if len(learning):
            _, learned, labels, weights = steps.at(learning)
            self.recent.add(table.rows, learned, labels, weights, scored)
        if plan.opened or plan.closed:
            closed = [row for _, _, row in plan.closed]
            records = table.records([o[1] for o in plan.opened], [o[2] for o in plan.opened])
            self.desk.file(plan, records, pack_answers(answers[closed], probabilistic[closed]))
        return answers, probabilistic


@functools.lru_cache(256)
def _shared_reader(features: str) -> Reader:
    """Models that read alike share what their reader has worked out."""
    return Reader(FeatureSpec.model_validate_json(features))
