"""A model fed in process, with entries whose times the test chooses."""

import msgspec
import numpy as np

from service.errors import Refusal
from service.events import entries
from service.model import reports
from service.model.model import Model
from service.model.replies import Result
from service.snapshots import codec
from service.spec import ModelSpec
from tests.servers import ndjson


class Fold:
    def __init__(self, task="binary", **spec):
        self.model = Model(ModelSpec.model_validate({"task": task, **spec}))
        self.time, self.size = 1000.0, 4096

    def apply(self, entry):
        signed, outcomes = entries.signed(entry, "g", self.time), []
        for item in entries.read([signed], "g", self.model.reader, lambda: self.size):
            outcomes += self.model.apply(item, lambda: self.size)
        return [outcome for outcome in outcomes if outcome is not None]

    def send(self, events):
        """The reply to each event. As on a stream, its keys say what it asks for."""
        return replies(self.apply({b"batch": ndjson(events)}))

    def feed(self, events):
        self.apply({b"batch": msgspec.json.Encoder().encode_lines(events)})

    def command(self, command, **arguments):
        (outcome,) = self.apply(entries.command(command, **arguments))
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    def wait(self, seconds):
        self.time += seconds
        self.apply({})

    def saved(self):
        snapshot = codec.encode(self.model.save(), (), b"secret")
        return codec.decode(snapshot.head, snapshot.parts, b"secret")

    def restart(self):
        self.model = Model.restored(self.saved())

    def metrics(self):
        return reports.metrics(self.model)

    def queries(self, limit=20):
        best = []
        for page in self.model.desk.waiting.pages():
            best = reports.most_in_doubt(self.model, page, best, limit)
        return best


def replies(results: list[Result]):
    return [result.reply(i) for result in results for i in range(len(result.batch))]


def stream(size, seed=0, flipped=0.0):
    """Events whose label is the sign of a - b, but for a share of them."""
    rng = np.random.default_rng(seed)
    rows = zip(rng.normal(size=(size, 2)).tolist(), rng.random(size).tolist(), strict=True)
    return [{"x": {"a": a, "b": b}, "y": (a > b) != (luck < flipped)} for (a, b), luck in rows]


def asked(events):
    return [{"x": event["x"], "id": i} for i, event in enumerate(events)]


def answered(events):
    return [{"id": i, "y": event["y"]} for i, event in enumerate(events)]
