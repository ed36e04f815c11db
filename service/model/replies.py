"""What callers are told about a batch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from learners.compiled import Matrix
from learners.labels import Labels
from service.events.batch import Batch
from service.model.plan import Plan
from service.model.table import unpack_answer


def prediction(labels: Labels, outputs: list[float], probabilistic: bool) -> dict[str, Any]:
    predicted, chances = labels.decode(outputs, probabilistic)
    by_class = None if chances is None else dict(zip(labels.names, chances, strict=False))
    return {"prediction": predicted, "probabilities": by_class}


@dataclass
class Result:
    batch: Batch
    plan: Plan
    labels: Labels
    outputs: Matrix
    probabilistic: NDArray[np.bool_]

    def reply(self, i: int) -> dict[str, Any]:
        """The reply to one event, as if it had been sent alone."""
        verb, status = self.batch.verbs[i], self.plan.statuses[i]
        if status == "rejected":
            return {"error": self.plan.errors[i]}
        if verb == "label":
            return {"status": status}
        source = self.plan.answers.get(i, i)
        if isinstance(source, int):
            answer = self.outputs[source].tolist(), self.probabilistic.item(source)
        else:
            answer = unpack_answer(source)
        reply = prediction(self.labels, *answer)
        if verb == "learn":
            reply["status"] = status
        return reply
