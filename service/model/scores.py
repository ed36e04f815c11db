"""How what was served has fared: metrics beside the baselines, and drift alarms."""

from collections import deque
from typing import Any

import numpy as np

from learners.compiled import Ints, Matrix, Saved
from learners.drift import Alarm, LossDrift
from learners.features.vocabulary import Vocabulary
from learners.labels import MAX_TARGET, Labels
from learners.metrics.outcomes import known_losses
from learners.metrics.scorecard import Scorecard
from learners.movement import Movement
from learners.pipeline import Pipeline, Steps
from service.model.lineup import Lineup
from service.model.table import Table

_KEPT_ALARMS = 100


class Scores:
    def __init__(self, lineup: Lineup, labels: Labels, vocabulary: Vocabulary, window: int) -> None:
        self._lineup, self._labels, self._vocabulary = lineup, labels, vocabulary
        self._window = window
        self.events = 0
        self.since = 0
        """The events that `served` does not cover."""
        self.served = self._scorecard(lineup.champion.pipeline.probabilistic)
        self.baselines = {
            name: self._scorecard(name != "last_label", curves=False) for name in lineup.baselines
        }
        self.without_id: Scorecard | None = None
        """What predictions without an id would have scored, if the champion's would differ."""
        self.movement = Movement()
        self.movement.reserve(vocabulary.size)
        self.alarms = deque[dict[str, Any]](maxlen=_KEPT_ALARMS)
        self.alarm_count = 0
        self.follow(lineup.champion.pipeline)

    def follow(self, champion: Pipeline) -> None:
        """Adjust to a new champion. Probabilities and bare scores cannot share a scorecard."""
        if champion.probabilistic != self.served.probabilistic:
            self.served, self.since = self._scorecard(champion.probabilistic), self.events
        if not champion.spec.uses_recent_labels:
            self.without_id = None
        elif self.without_id is None:
            self.without_id = self._scorecard(champion.probabilistic, curves=False)
        self._drift = LossDrift(regression=self._labels.task == "regression")

    def update(
        self, table: Table, steps: Steps, learning: Ints, answers: Matrix, now: float
    ) -> None:
        """Score the steps at the positions `learning`, and watch all that was served."""
        watched = 0
        if len(learning):
            outcomes = self._score(table, steps.at(learning), answers, now)
            known, losses = known_losses(outcomes)
            for alarm in self._drift.update(losses):
                # The features are reported as they stood at that very event.
                position = int(known[alarm.index])
                start, watched = watched, int(learning[position]) + 1
                self._watch(table, steps, start, watched)
                self._sound(alarm, self.events + position + 1, now)
            self.events += len(learning)
        self._watch(table, steps, watched, len(steps.rows))

    def date(self, now: float) -> None:
        """Give a time to what was scored without one."""
        challengers = [challenger.scorecard for challenger in self._lineup.challengers.values()]
        for scorecard in (self.served, self.without_id, *self.baselines.values(), *challengers):
            if scorecard:
                scorecard.date(now)

    def _score(self, table: Table, labelled: Steps, answers: Matrix, now: float) -> Matrix:
        _, rows, labels, weights = labelled
        outcomes = self.served.update(answers, rows, labels, weights, now)
        for name, serial in self._lineup.baseline_serials.items():
            self.baselines[name].update(table.served[serial].outputs, rows, labels, weights, now)
        if self.without_id:
            outputs, notes = table.served[self._lineup.champion.serial]
            plain = np.where(np.isnan(outputs), np.nan, notes[:, 0].astype(float))
            self.without_id.update(plain.clip(-MAX_TARGET, MAX_TARGET), rows, labels, weights, now)
        if self._lineup.challengers:
            fair = ~table.answered_earlier()[rows]
            for challenger in self._lineup.challengers.values():
                challenger.score(table, labelled, outcomes, fair, now)
        return outcomes

    def _watch(self, table: Table, steps: Steps, start: int, stop: int) -> None:
        actions, rows = steps.actions[start:stop], steps.rows[start:stop]
        self.movement.watch(self._vocabulary, *table.rows, actions, rows)

    def _sound(self, alarm: Alarm, events: int, now: float) -> None:
        self.alarm_count += 1
        self.alarms.append(
            {
                "events": events,
                "time": now or None,
                "began_at_events": max(events - alarm.events_ago, 0),
                "loss_before": alarm.before,
                "loss_after": alarm.after,
                "features": self.movement.most_moved(self._vocabulary, 5),
            }
        )

    def _scorecard(self, probabilistic: bool, curves: bool = True) -> Scorecard:
        return Scorecard(
            self._labels, probabilistic=probabilistic, window=self._window, curves=curves
        )

    def _parts(self) -> dict[str, Any]:
        parts = {"served": self.served, "without_id": self.without_id, **self.baselines}
        parts = {name: part for name, part in parts.items() if part}
        return {**parts, "drift": self._drift, "movement": self.movement}

    def save(self) -> Saved:
        counts = {"events": self.events, "since": self.since, "alarm_count": self.alarm_count}
        parts = {name: part.save() for name, part in self._parts().items()}
        return {**counts, "alarms": list(self.alarms), **parts}

    def load(self, saved: Saved) -> None:
        for name in ("events", "since", "alarm_count"):
            setattr(self, name, int(saved[name]))
        self.alarms.extend(saved["alarms"])
        for name, part in self._parts().items():
            part.load(saved[name])
