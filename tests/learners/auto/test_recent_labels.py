"""Recent labels count only for logged predictions, and only as far as they are fresh."""

import numpy as np
import pytest

from learners.pipeline import SERVE
from tests.learners.support import Model, schedule, stream


def runs(size):
    """Labels that change once in ten events, beside a feature that says nothing."""
    rng = np.random.default_rng(0)
    ys = np.cumsum(rng.random(size) < 0.1) % 2 == 1
    return [({"noise": rng.normal()}, y, 1.0) for y in ys.tolist()]


def log_loss(events, chances, span):
    return -np.mean([np.log(chances[i] if events[i][1] else 1 - chances[i]) for i in span])


def served(model):
    return {i: outputs[0] for i, (outputs, _) in model.served.items()}


def test_only_logged_predictions_use_the_last_label():
    events, span = runs(3000), range(1000, 3000)
    model = Model("binary").run(events, schedule(3000))
    unlogged = {i: notes[0, 0] for i, (_, notes) in model.served.items()}
    assert log_loss(events, served(model), span) < 0.36
    assert log_loss(events, unlogged, span) > 0.55


def test_a_model_warmed_on_prompt_labels_adjusts_at_once_to_late_ones():
    events = runs(3500)
    late = [(action, 3000 + i) for action, i in schedule(500, delay=100)]
    model = Model("binary").run(events, schedule(3000) + late)
    assert log_loss(events, served(model), range(3000, 3500)) < 0.8


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
@pytest.mark.parametrize("learned", [0, 150])
def test_the_first_note_is_the_unlogged_prediction(task, learned):
    events = stream(task, 151)
    model = Model(task, classes=sorted({e[1] for e in events}) if task == "multiclass" else None)
    if learned:
        model.run(events, schedule(learned))
    unlogged = model.predict([events[150][0]])[0]
    model.run(events, [(SERVE, 150)])
    assert model.served[150][1][0] == pytest.approx(unlogged, rel=1e-6)


def test_guesses_made_before_any_label_do_not_mislead_the_mixers():
    rng = np.random.default_rng(1)
    events = [({"a": a}, 1000 + a, 1.0) for a in rng.normal(size=600).tolist()]
    answers = served(Model("regression").run(events, schedule(600, delay=200)))
    assert np.mean([abs(answers[i] - events[i][1]) for i in range(300, 600)]) < 0.1
