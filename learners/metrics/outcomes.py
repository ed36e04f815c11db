"""Sets each prediction against its label. All metrics are sums over these outcomes."""

import math

import numpy as np

from learners.compiled import Floats, Ints, Matrix, inner, kernel

# The columns of a table of outcomes.
LABEL = 0
GUESS = 1
"""The predicted class or value; NaN if there was no prediction."""
WEIGHT = 2
SCORE = 3
"""Binary: the output. Multiclass: the output for the predicted class."""
LOSS = 4
"""Absolute error, log loss, or 0/1 error without probabilities. NaN for a class not yet known."""
SQUARE = 5
"""Squared error, or the Brier score."""
COLUMNS = 6

_LEAST_PROBABILITY = 1e-15


@kernel
def judge(
    outputs: Matrix,
    rows: Ints,
    labels: Floats,
    weights: Floats,
    regression: bool,
    multiclass: bool,
    probabilistic: bool,
) -> Matrix:
    """An outcome for each label, whose prediction is in that row of `outputs`."""
    outcomes = np.empty((len(rows), COLUMNS))
    for i in range(len(rows)):
        outcome, output, label = outcomes[i], outputs[rows[i], 0], labels[i]
        outcome[LABEL], outcome[WEIGHT], outcome[SCORE] = label, weights[i], output
        if np.isnan(output):
            outcome[GUESS] = outcome[LOSS] = outcome[SQUARE] = np.nan
        elif regression:
            outcome[GUESS] = output
            outcome[LOSS], outcome[SQUARE] = abs(output - label), (output - label) ** 2
        else:
            if multiclass:
                chance = _judge_classes(outputs[rows[i]], int(label), outcome)
            else:
                outcome[GUESS] = output > (0.5 if probabilistic else 0.0)
                outcome[SQUARE] = (output - label) ** 2
                chance = output if label else 1 - output
            if not probabilistic:
                outcome[LOSS] = outcome[GUESS] != label
            else:
                outcome[LOSS] = -math.log(
                    _LEAST_PROBABILITY if chance < _LEAST_PROBABILITY else chance
                )
    return outcomes


@kernel
def known_losses(outcomes: Matrix) -> tuple[Ints, Floats]:
    """The positions of the outcomes that have a loss and a weight, and those losses."""
    positions, losses, size = np.empty(len(outcomes), np.int64), np.empty(len(outcomes)), 0
    for i in range(len(outcomes)):
        if outcomes[i, LOSS] >= 0 and outcomes[i, WEIGHT] > 0:
            positions[size], losses[size] = i, outcomes[i, LOSS]
            size += 1
    return positions[:size], losses[:size]


@inner
def _judge_classes(outputs: Floats, label: int, outcome: Floats) -> float:
    """Fill in the guess and the Brier score, and return the output for the true class."""
    best, square = 0, 1.0
    for k in range(len(outputs)):
        if not np.isnan(outputs[k]):
            best = k if outputs[k] > outputs[best] else best
            square += outputs[k] * (outputs[k] - 2 * (k == label))
    outcome[GUESS], outcome[SCORE], outcome[SQUARE] = best, outputs[best], square
    return float(outputs[label])
