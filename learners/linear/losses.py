"""Losses, each as its gradient with respect to the scores."""

import math
from enum import IntEnum

from learners.compiled import Floats, inner


class Loss(IntEnum):
    LOG = 0
    MARGIN = 1
    HUBER = 2
    ABSOLUTE = 3


@inner
def sigmoid(score: float) -> float:
    return 1 / (1 + math.exp(-max(score, -700.0)))


@inner
def to_probabilities(scores: Floats, multiclass: bool) -> None:
    """The softmax of the scores, or the sigmoid of the one score, in place."""
    if not multiclass:
        scores[0] = sigmoid(scores[0])
        return
    top, total = -math.inf, 0.0
    for score in scores:
        top = max(top, score)
    for k in range(len(scores)):
        scores[k] = math.exp(scores[k] - top)
        total += scores[k]
    for k in range(len(scores)):
        scores[k] /= total


@inner
def log_loss_gradient(scores: Floats, label: int, multiclass: bool) -> float:
    """Replace the scores by the gradient p - y, and return the curvature along it."""
    to_probabilities(scores, multiclass)
    p = scores[label if multiclass else 0]
    if multiclass:
        scores[label] -= 1
    else:
        scores[0] -= label
    return float(p * (1 - p))


@inner
def margin_gradient(scores: Floats, label: int, multiclass: bool, margin: float) -> None:
    """Replace the scores by the gradient of the hinge at `margin`; 0 is the perceptron's rule.

    In multiclass the label is held against its strongest rival (Crammer and Singer, 2001).
    """
    if not multiclass:
        sign = 2.0 * label - 1
        scores[0] = -sign if sign * scores[0] <= margin else 0.0
        return
    rival = -1
    for k in range(len(scores)):
        if k != label and (rival < 0 or scores[k] > scores[rival]):
            rival = k
    violated = rival >= 0 and scores[label] - scores[rival] <= margin
    for k in range(len(scores)):
        scores[k] = 0.0
    if violated:
        scores[label], scores[rival] = -1.0, 1.0


@inner
def huber_gradient(residual: float, delta: float) -> float:
    """The gradient of half the squared residual, which grows no further past `delta`."""
    return min(max(residual, -delta), delta)
