"""The front desk of a model: catches repeats, and pairs predictions with their late labels.

It decides what is learned and when, and leaves the learning to whoever takes the plan.
"""

import struct
from collections import Counter
from itertools import chain

import numpy as np

from learners.compiled import Saved
from learners.errors import BadEvent
from learners.labels import MAX_WEIGHT, Labels
from learners.pipeline import LEARN, PEEK, SERVE, Steps
from service.events.batch import Batch
from service.model.delays import Delays
from service.model.ledger import Ledger
from service.model.plan import Plan, Wait
from service.model.table import HEADER_BYTES, cast_number
from service.spec import ModelSpec

MAX_PRODUCERS = 100_000

# How a remembered id ended. After it comes the answer that was served for it, if one was.
_LEARNED, _EXPIRED, _DEFAULTED = b"L", b"E", b"D"
_LABEL = struct.Struct("<dd")


class Desk:
    def __init__(self, spec: ModelSpec, labels: Labels) -> None:
        self._spec, self._max_ids, self._labels = spec.labels, spec.max_ids, labels
        self._default = None if spec.labels.default is None else labels.encode(spec.labels.default)
        self.clock = 0.0
        self.is_undated = False
        """Whether producers' events have come since the clock was set, who knows how long after."""
        self.counts = Counter[str]()
        self.delays = Delays()
        self.waiting = Ledger()
        """Predictions without a label, or with one that is held."""
        self.waiting_bytes = 0
        self._headers = Counter[bytes]()
        """How many waiting records begin with each header."""
        self.held = Ledger()
        self.early = Ledger()
        """Labels without a prediction."""
        self.seen = Ledger()
        self.producers = Ledger()

    def plan(self, batch: Batch) -> Plan:
        plan = Plan(len(batch), errors=dict(batch.errors))
        repeats = self._count_repeats(batch)
        if batch.only_learns and not repeats:
            try:
                labels = np.array(self._labels.encode_all(batch.labels), np.float64)
            except BadEvent:
                pass
            else:
                plan.ready = Steps.learning(labels, np.ones(len(batch)))
                plan.statuses = ["learned"] * len(batch)
                return plan

        for i, (verb, id) in enumerate(zip(batch.verbs, batch.ids, strict=True)):
            try:
                if verb is None:
                    status = "rejected"
                elif verb == "predict":
                    status = self._predict(plan, i, id, repeat=i < repeats)
                elif i < repeats:
                    status = self._repeat(plan, i, id)
                else:
                    status = self._label(plan, i, id, batch, learn=verb == "learn")
            except BadEvent as error:
                status, plan.errors[i] = "rejected", str(error)
            plan.statuses.append(status)
        self.counts["duplicates"] += plan.statuses.count("duplicate")
        return plan

    def is_overdue(self, now: float) -> bool:
        deadline = now - self._spec.wait_seconds
        return (
            self.waiting.oldest_is_before(deadline)
            or self.early.oldest_is_before(deadline)
            or self.waiting_bytes > self._spec.max_waiting_bytes
        )

    def plan_overdue(self, most: int) -> Plan:
        """Close up to `most` of the waits that are over, or that the room has no bytes for."""
        plan, deadline = Plan(0), self.clock - self._spec.wait_seconds
        for _ in range(most):
            if self.waiting.oldest_is_before(deadline):
                self._close_oldest(plan, "expired")
            elif self.waiting_bytes > self._spec.max_waiting_bytes:
                self._close_oldest(plan, "evicted")
            elif self.early.oldest_is_before(deadline):
                self.early.pop(self.early.oldest())
                self.counts["early_expired"] += 1
            else:
                break
        return plan

    def file(self, plan: Plan, records: list[bytes], answers: list[bytes]) -> None:
        """Put what the plan's predictions turned out to be in place of their row numbers."""
        for (id, row, _), record in zip(plan.opened, records, strict=True):
            if self.waiting.get(id) == row:
                self.waiting.replace(id, record)
                self.waiting_bytes += len(record)
                self._headers[record[:HEADER_BYTES]] += 1
        for (id, ending, row), answer in zip(plan.closed, answers, strict=True):
            if self.seen.get(id) == (ending, row):
                self.seen.replace(id, ending + answer)

    def casts_waiting(self) -> set[int]:
        """The numbers of the casts that served the waiting predictions."""
        self._headers = +self._headers
        return set(map(cast_number, self._headers))

    def stamp(self) -> None:
        self.waiting.stamp(self.clock)
        self.early.stamp(self.clock)

    def _count_repeats(self, batch: Batch) -> int:
        """How many of the batch's first events its producer has sent before."""
        if batch.producer is None or not len(batch):
            return 0
        # Numbered apart, so that a right to predict is no right to have labels skipped.
        producer = ("predict " if batch.verb == "predict" else "learn ") + batch.producer
        following = self.producers.pop(producer) if self.producers.has(producer) else 0
        self.producers.add(producer, max(following, batch.seq + len(batch)))
        if len(self.producers) > MAX_PRODUCERS:
            self.producers.pop(self.producers.oldest())
        return max(following - batch.seq, 0)

    def _predict(self, plan: Plan, i: int, id: str | None, repeat: bool) -> str:
        if id is None:
            plan.step(PEEK, i)
            return "predicted"
        if repeat or self.waiting.has(id) or self.seen.has(id):
            return self._repeat(plan, i, id)
        early = self.early.pop(id) if self.early.has(id) else None
        if early and self._default is None:
            plan.step(SERVE | LEARN, i, *_LABEL.unpack(early))
            self._remember(plan, id, _LEARNED, i)
            return "predicted"
        plan.step(SERVE, i)
        plan.opened.append((id, i, self._labels.outputs))
        self.waiting.add(id, i)
        if early:
            self.held.add(id, early)
        if len(self.waiting) > self._spec.max_waiting:
            self._close_oldest(plan, "evicted")
        return "predicted"

    def _repeat(self, plan: Plan, i: int, id: str | None) -> str:
        """Answer as was served for this id or, if that is not known, as the model would now."""
        wait, ended = (None, None) if id is None else (self.waiting.get(id), self.seen.get(id))
        if wait is not None:
            plan.answers[i] = plan.row(wait)
        elif isinstance(ended, tuple):
            plan.answers[i] = ended[1]
        elif ended and ended[1:]:
            plan.answers[i] = ended[1:]
        else:
            plan.step(PEEK, i)
        return "duplicate"

    def _label(self, plan: Plan, i: int, id: str | None, batch: Batch, learn: bool) -> str:
        """A label, with features of its own if `learn`."""
        if id is not None:
            ended = self.seen.get(id)
            ending = ended and (ended[0] if isinstance(ended, tuple) else ended[:1])
            if ending and not (learn and ending == _EXPIRED):
                status = self._repeat(plan, i, id)
                self.counts["late_labels"] += ending != _LEARNED
                return status if ending == _LEARNED else "expired"
            if self.held.has(id) or (self.early.has(id) and not learn):
                return self._repeat(plan, i, id)

        label, weight = self._labels.encode(batch.labels[i]), batch.weights[i]
        weight = 1.0 if weight is None else weight
        if id is not None and self.waiting.has(id):
            return self._meet(plan, i, id, label, weight)
        if learn:
            plan.step(SERVE | LEARN, i, label, weight)
            if id is not None:
                if self.early.has(id):
                    self.early.pop(id)
                    self.counts["duplicates"] += 1
                if ended:
                    self.seen.pop(id)
                self._remember(plan, id, _LEARNED, None)
            return "learned"
        assert id is not None
        self.early.add(id, _LABEL.pack(label, weight))
        if len(self.early) > self._spec.max_waiting:
            self.early.pop(self.early.oldest())
            self.counts["early_evicted"] += 1
        return "waiting"

    def _meet(self, plan: Plan, i: int, id: str, label: float, weight: float) -> str:
        """A label finds its prediction waiting."""
        if (since := self.waiting.time(id)) and self.is_undated:
            self.delays.undated[since] += 1
        else:
            self.delays.add(self.clock - (since or self.clock))
        if self._default is not None:
            plan.answers[i] = plan.row(self.waiting.get(id))
            self.held.add(id, _LABEL.pack(label, weight))
            return "held"
        plan.answers[i] = row = self._leave(plan, id)
        plan.learn(row, label, weight)
        self._remember(plan, id, _LEARNED, row)
        return "learned"

    def _close_oldest(self, plan: Plan, cause: str) -> None:
        id = self.waiting.oldest()
        row, ending = self._leave(plan, id), _EXPIRED
        if self.held.has(id):
            plan.learn(row, *_LABEL.unpack(self.held.pop(id)))
            ending = _LEARNED
        elif self._default is not None:
            plan.learn(row, self._default, 1.0)
            ending = _DEFAULTED
            self.counts["defaulted"] += 1
        self.counts[cause] += cause == "evicted" or ending != _LEARNED
        self._remember(plan, id, ending, row)

    def _leave(self, plan: Plan, id: str) -> int:
        wait: Wait = self.waiting.pop(id)
        if isinstance(wait, bytes):
            self.waiting_bytes -= len(wait)
            self._headers[wait[:HEADER_BYTES]] -= 1
        return plan.row(wait)

    def _remember(self, plan: Plan, id: str, ending: bytes, served_row: int | None) -> None:
        if served_row is None:
            self.seen.add(id, ending)
        else:
            self.seen.add(id, (ending, served_row))
            plan.closed.append((id, ending, served_row))
        if len(self.seen) > self._max_ids:
            self.seen.pop(self.seen.oldest())

    def _ledgers(self) -> dict[str, Ledger]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Ledger)}

    def save(self) -> Saved:
        return {
            "clock": self.clock,
            "is_undated": self.is_undated,
            "counts": dict(sorted((+self.counts).items())),
            "delays": self.delays.save(),
            **{name: ledger.save() for name, ledger in self._ledgers().items()},
        }

    def load(self, saved: Saved) -> None:
        self.clock = float(saved["clock"])
        self.counts.update({name: int(count) for name, count in saved["counts"].items()})
        self.is_undated = bool(saved["is_undated"])
        self.delays.load(saved["delays"])
        for name, ledger in self._ledgers().items():
            ledger.load(saved[name])
        self.waiting_bytes = sum(map(len, self.waiting.payloads()))
        self._headers.update(record[:HEADER_BYTES] for record in self.waiting.payloads())
        # Kernels index by a label, and check no bounds.
        unused = chain(self.held.payloads(), self.early.payloads())
        labels, weights = np.fromiter(map(_LABEL.unpack, unused), (float, 2)).T
        if not (self._labels.are_codes(labels) and all((weights >= 0) & (weights <= MAX_WEIGHT))):
            raise ValueError("a waiting label is not one that the model can learn")
