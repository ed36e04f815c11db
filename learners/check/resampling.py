"""The textbook's estimates of the batch model's error, and of where that error comes from."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from learners.check.trial import Split, Trial
from learners.compiled import Matrix

_RESAMPLES = 20
_LEAVE_ONE_OUT_WORK = 20_000_000
_WORK_OF_ANY_FIT = 10_000
_LEAST_LEFT_OUT = 30


def holdout(trial: Trial) -> dict[str, Any]:
    return _estimate(trial, [trial.holdout()])


def kfold(trial: Trial) -> dict[str, Any]:
    return _estimate(trial, trial.folds(trial.options.folds))


def leave_one_out(trial: Trial) -> dict[str, Any]:
    """Each event in turn or, if that is too many fits, a random choice of them."""
    events, starts = trial.events, trial.subject.rows.starts
    work = _WORK_OF_ANY_FIT + (starts[-1] - starts[events[0]]) * trial.subject.outputs
    fits = _LEAVE_ONE_OUT_WORK // (work if trial.counterpart.linear else 20 * work)
    left_out = trial.random().permutation(events)[: max(fits, _LEAST_LEFT_OUT)]
    return _estimate(trial, ((events[events != one], np.array([one])) for one in left_out))


def bootstrap(trial: Trial) -> dict[str, Any]:
    """Out of bag, which is pessimistic, and Efron's .632 blend of that with the training loss."""
    events = trial.events
    bags = trial.random().choice(events, (_RESAMPLES, len(events)))
    splits = [(bag, np.setdiff1d(events, bag)) for bag in bags]
    estimate = _estimate(trial, [split for split in splits if len(split[1])])
    training = _estimate(trial, [(events, events)])["loss"]
    return {**estimate, "loss_632": 0.632 * estimate["loss"] + 0.368 * training}


def bias_variance(trial: Trial) -> dict[str, Any]:
    """Squared error on held-out events, split by refitting on resamples of the others.

    Noise cannot be told from bias without knowing the truth, so the two come as one.
    """
    train, test = trial.holdout()
    bags = trial.random().choice(train, (_RESAMPLES, len(train)))
    guesses = np.array([_as_targets(trial, trial.fit(bag).outputs(test)) for bag in bags])
    truth = trial.subject.targets[test, None]
    if trial.subject.spec.task == "multiclass":
        truth = 1.0 * (truth == np.arange(trial.subject.outputs))
    weights = trial.subject.weights[test]
    bias = np.average(((guesses.mean(0) - truth) ** 2).sum(1), weights=weights)
    variance = np.average(guesses.var(0).sum(1), weights=weights)
    return {"squared_error": bias + variance, "bias_and_noise": bias, "variance": variance}


def _as_targets(trial: Trial, outputs: Matrix) -> Matrix:
    """Scores become votes, so that they can be set against labels."""
    if trial.subject.regression or trial.counterpart.loss.probabilistic:
        return outputs
    votes = outputs > 0 if outputs.shape[1] == 1 else outputs == outputs.max(1)[:, None]
    return np.asarray(votes, float)


def _estimate(trial: Trial, splits: Iterable[Split]) -> dict[str, Any]:
    return trial.metrics((trial.fit(train), test) for train, test in splits)
