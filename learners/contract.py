"""What a learner is: a spec that builds it, and three compiled methods."""

from typing import Any, ClassVar

from learners.compiled import Floats, Matrix, Matrix32, Setting, State
from learners.features.scaler import Row
from learners.features.spec import FeatureSpec, Spec
from learners.labels import Task


class Pickled(bytes):
    """Saved state that runs code when it is loaded.

    Make one only from bytes known to be this program's own: `load` opens nothing else.
    """


class Learner(State):
    """Gives `outputs` numbers for a row.

    Regression: the target. Binary: the positive class's probability, or else a score whose sign
    decides. Multiclass: each class's probability, or else its score.

    A label may come long after its prediction. What a learner must remember of the prediction
    until then, it writes in `notes`: as many rows as its spec asks for, a column an output,
    zero where it wrote nothing.
    """

    regression: Setting[bool]
    multiclass: Setting[bool]
    outputs: int
    """1 or, in multiclass, the classes learned so far. It is raised before `learn` is called."""

    def reserve(self, features: int, numbers: int, outputs: int) -> None:
        """Make room for so many slots, numbers and outputs. A `@kernel`, called on every block.

        Room must depend on these sizes alone, and having room must change no result.
        """
        raise NotImplementedError

    def predict(self, row: Row, out: Floats, notes: Matrix32, logged: bool) -> None:
        """Write `out[: self.outputs]`. An `@inner`. Unless `logged`, it changes no state."""
        raise NotImplementedError

    def learn(self, row: Row, label: float, weight: float, notes: Matrix32) -> None:
        """Learn one event, given the notes of its logged prediction. An `@inner`."""
        raise NotImplementedError

    def coefficients(self) -> Matrix | None:
        """Each slot's weight for each output, if the learner is linear in the scaled features."""
        return None

    def describe(self) -> dict[str, Any] | None:
        """What the learner has to say about itself, as JSON, to be shown with the metrics."""
        return None

    def margin(self, row: Row) -> float | None:
        """Half the width of a 95% predictive interval, if the spec says that it `has_interval`."""
        return None

    def is_sound(self, features: int) -> bool:
        """Whether the indices in state just loaded, with so many slots, are safe for kernels."""
        return True


class LearnerSpec(Spec):
    kind: str = ""

    tasks: ClassVar[tuple[Task, ...]]
    probabilistic: ClassVar[bool] = True
    """Whether a classifier's outputs are probabilities."""
    notes: ClassVar[int] = 0
    uses_recent_labels: ClassVar[bool] = False
    """If so, a logged prediction's first note is what an unlogged one would have given."""
    has_interval: ClassVar[bool] = False
    hosted: ClassVar[bool] = False
    """If so, the learner is plain Python, and what it saves holds `Pickled` bytes."""

    def prepare(self) -> None:
        """Do the slow imports that `build` would do. Any thread may call it."""

    def build(self, task: Task, features: FeatureSpec) -> Learner:
        raise NotImplementedError


def task_fields(task: Task) -> dict[str, bool | int]:
    """The fields that every new learner starts with."""
    multiclass = task == "multiclass"
    return {"regression": task == "regression", "multiclass": multiclass, "outputs": not multiclass}
