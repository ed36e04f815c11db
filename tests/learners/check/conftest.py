import numpy as np
import pytest


@pytest.fixture
def stream():
    """Makes (x, y) events from one fixed linear model, whose first weights flip every `period`."""

    def make(task, size, *, features=4, period=None, seed=0):
        random = np.random.default_rng(seed)
        xs = random.normal(size=(size, features))
        weights = random.normal(size=(features, 3)) + 0.5
        signs = (-1.0) ** (np.arange(size) // (period or size))
        scores = signs[:, None] * (xs @ weights)
        if task == "regression":
            ys = scores[:, 0] + 10 + random.normal(size=size)
        elif task == "binary":
            ys = scores[:, 0] + random.logistic(size=size) > 0
        else:
            ys = (scores + random.gumbel(size=scores.shape)).argmax(1)
        rows = [{f"x{j}": value for j, value in enumerate(x)} for x in xs.tolist()]
        return list(zip(rows, ys.tolist(), strict=True))

    return make
