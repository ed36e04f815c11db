"""The `auto` learner: experts, a steady mix of them, and a correction from recent labels."""

from typing import Any

import numpy as np

from learners.auto.additive import Additive
from learners.auto.counts import Counts
from learners.auto.line import Line
from learners.auto.mixer import Mixer
from learners.auto.mlp import Mlp
from learners.auto.neighbours import Neighbours
from learners.auto.opinions import (
    ADDITIVE,
    BASE,
    BIAS,
    COUNTS,
    EVENTS_NOTE,
    EXPERTS,
    LINE,
    NEARBY,
    NEAREST,
    NETWORK,
    NOTE_OF_OPINION,
    OPINIONS,
    QUICK,
    STEADY,
    TICKET_NOTE,
    UNLOGGED_NOTE,
)
from learners.auto.recent import Recent
from learners.auto.target import clipped
from learners.compiled import (
    Floats,
    Matrix,
    Matrix32,
    Scratch,
    Setting,
    grown,
    grown_matrix,
    inner,
    kernel,
)
from learners.features.scaler import Row
from learners.linear.losses import to_probabilities

_BIAS = 0.5
_SECOND_THOUGHTS = 0.4
_LARGEST_SCORE = 40.0
_LARGEST_NOTE = 1e38


class Auto(Mlp):
    """The mixers learn from the opinions as they were served, the experts from the event anew."""

    additive: Additive
    quick: Additive
    """Its weights wander fast, so it mostly reflects recent labels."""
    counts: Counts
    line: Line
    neighbours: Neighbours
    start: Setting[Floats]
    """Each steady opinion's share before anything is learned."""
    mixer: Mixer
    recent: Recent
    opinions: Scratch[Matrix]
    centre: Scratch[Floats]
    """The starting mix of the experts' scores."""
    spare: Scratch[Floats]

    @kernel
    def make_more_room(self) -> None:
        terms, columns, outputs = self.encoder.terms + 1, self.encoder.columns, self.outputs
        self.additive.reserve(terms, outputs)
        self.quick.reserve(terms, outputs)
        self.counts.reserve(terms, outputs)
        self.line.reserve(columns, outputs)
        self.neighbours.reserve(columns)
        self.mixer.reserve(STEADY)
        self.recent.reserve(outputs)
        self.opinions = grown_matrix(self.opinions, OPINIONS, outputs)
        self.centre, self.spare = grown(self.centre, outputs), grown(self.spare, outputs)

    @inner
    def answer(self, row: Row, out: Floats, notes: Matrix32, logged: bool) -> None:
        self.encoder.read(row, self.event)
        scores = out[: self.outputs]
        self.consult_sums(logged)
        self.consult_others()
        self.mix(scores)
        if logged:
            self.note_unlogged(scores, notes)
        if logged and self.target.events:
            ticket = self.recent.take_ticket()
            self.recent.opine(self.target, scores, self.opinions)
            self.write_notes(ticket, notes)
            self.set_against(scores)
            self.recent.correct(ticket, self.opinions, scores)
        self.target.finish(scores)

    @inner
    def teach(self, label: float, weight: float, notes: Matrix32) -> None:
        weight = self.target.add(label, weight)
        self.teach_mixers(label, weight, notes)

        event, opinions, outputs = self.event, self.opinions, self.outputs
        standard = self.target.standard(label)
        self.consult_sums(True)
        self.additive.learn(event, opinions[ADDITIVE, :outputs], standard, weight)
        self.quick.learn(event, opinions[QUICK, :outputs], standard, weight)
        self.line.learn(opinions[LINE, :outputs], standard, weight)
        self.counts.learn(event, outputs, standard, weight)
        self.neighbours.learn(event, self.encoder.columns, self.memory, self.target, standard)
        self.train(label, weight)

    @inner
    def consult_sums(self, with_quick: bool) -> None:
        """Start every expert at the base rate, and ask those that are weighted sums."""
        event, opinions, outputs = self.event, self.opinions, self.outputs
        self.target.start(opinions[BASE, :outputs])
        for j in range(BASE + 1, QUICK + 1):
            for k in range(outputs):
                opinions[j, k] = opinions[BASE, k]
        self.additive.add_scores(event, opinions[ADDITIVE, :outputs])
        if with_quick:
            self.quick.add_scores(event, opinions[QUICK, :outputs])
        hint = 0.0 if self.multiclass else opinions[ADDITIVE, 0] - opinions[BASE, 0]
        self.line.add_scores(event, self.encoder.columns, hint, opinions[LINE, :outputs])

    @inner
    def consult_others(self) -> None:
        event, opinions, outputs = self.event, self.opinions, self.outputs
        usual = self.spare[:outputs]
        self.target.start(usual)
        if not self.regression:
            to_probabilities(usual, self.multiclass)
        self.counts.add_scores(event, usual, opinions[COUNTS, :outputs])
        self.network.add_scores(event, opinions[NETWORK, :outputs])
        self.neighbours.search(event, self.encoder.columns, self.memory)
        self.neighbours.vote(self.memory, self.target, usual, opinions[NEAREST], opinions[NEARBY])
        for j in range(BASE, QUICK + 1):
            for k in range(outputs):
                opinions[j, k] = clipped(opinions[j, k], _LARGEST_SCORE)

    @inner
    def mix(self, scores: Floats) -> None:
        """The steady scores. Each expert's opinion becomes its distance from the starting mix."""
        opinions = self.opinions
        for k in range(len(scores)):
            centre = 0.0
            for j in range(BASE, STEADY):
                centre += self.start[j] * opinions[j, k]
            # A constant means nothing to a softmax, but the base rates may count more or less.
            bias = opinions[BASE, k] if self.multiclass else self.mixer.loss.noise()
            scores[k], opinions[BIAS, k] = centre, _BIAS * bias
            for j in range(BASE, QUICK + 1):
                opinions[j, k] -= centre
            self.centre[k] = centre
        self.mixer.add_scores(0, opinions[:STEADY], scores)

    @inner
    def set_against(self, steady: Floats) -> None:
        """Prepare the opinions for the correction, which mostly leaves the steady mix alone."""
        for k in range(len(steady)):
            for j in range(STEADY):
                self.opinions[j, k] *= _SECOND_THOUGHTS
            self.opinions[QUICK, k] = self.opinions[QUICK, k] + self.centre[k] - steady[k]

    @inner
    def note_unlogged(self, steady: Floats, notes: Matrix32) -> None:
        unlogged = self.spare[: len(steady)]
        for k in range(len(steady)):
            unlogged[k] = steady[k]
        self.target.finish(unlogged)
        for k in range(len(steady)):
            notes[UNLOGGED_NOTE, k] = clipped(unlogged[k], _LARGEST_NOTE)

    @inner
    def write_notes(self, ticket: int, notes: Matrix32) -> None:
        """In regression, scores are noted in the target's own unit, since the standard one moves.

        They are counted from the unlogged prediction, so that a float32 keeps their digits.
        """
        origin, length = self.target.unit()
        for k in range(self.outputs):
            notes[TICKET_NOTE, k], notes[EVENTS_NOTE, k] = ticket, self.target.events
            offset = origin - notes[UNLOGGED_NOTE, k] if self.regression else 0.0
            for j in range(BASE, OPINIONS):
                note = self.opinions[j, k]
                if j <= QUICK:
                    note = offset + length * (self.centre[k] + note)
                notes[NOTE_OF_OPINION + j, k] = clipped(note, _LARGEST_NOTE)

    @inner
    def read_notes(self, notes: Matrix32) -> int:
        """Put back the opinions as served. Return how many outputs there were then."""
        origin, length = self.target.unit()
        for k in range(self.outputs):
            if not notes[TICKET_NOTE, k] > 0:
                return k
            offset = origin - notes[UNLOGGED_NOTE, k] if self.regression else 0.0
            for j in range(BASE, OPINIONS):
                note = float(notes[NOTE_OF_OPINION + j, k])
                note = (note - offset) / length if j <= QUICK else note
                self.opinions[j, k] = clipped(note, _LARGEST_SCORE)
        return self.outputs

    @inner
    def teach_mixers(self, label: float, weight: float, notes: Matrix32) -> None:
        outputs = self.read_notes(notes)
        if outputs == 0 or (self.multiclass and label >= outputs):
            return
        ticket, standard = int(notes[TICKET_NOTE, 0]), self.target.standard(label)
        # Experts that knew far less when they spoke say little about the experts of today.
        maturity = min((notes[EVENTS_NOTE, 0] + 1) / self.target.events, 1.0)
        weight *= maturity * maturity
        steady, gradient = self.scores[:outputs], self.spare[:outputs]
        self.mix(steady)
        for k in range(outputs):
            gradient[k] = steady[k]
        self.mixer.learn(0, self.opinions[:STEADY], gradient, standard, weight)
        self.set_against(steady)
        self.recent.learn(ticket, self.opinions, steady, standard, weight)
        self.recent.remember(ticket, self.target, steady, label)

    def describe(self) -> dict[str, Any]:
        """Each expert's share of the steady mix, by the size of its weight."""
        learned = self.mixer.weights[0, BASE:STEADY].astype(float)
        sizes = np.abs(learned + (1 - learned.sum()) * self.start[BASE:])
        return {"experts": dict(zip(EXPERTS, (sizes / sizes.sum()).tolist(), strict=True))}
