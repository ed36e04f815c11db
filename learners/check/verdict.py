"""One sentence on who is ahead, and what to try."""

import numpy as np

from learners.check.scores import Scores
from learners.linear.specs import GradientSpec, PerceptronSpec

PAR = "on a par"
ONLINE = "online ahead"
BATCH = "batch ahead"
TOO_LITTLE = "too little data"

_LEAST_EVENTS = 100
_LEAST_OF_OTHER_CLASSES = 10
_WIDEST_PAR = 0.25
"""Without a clear gap, "on a par" needs an interval within this share of the loss."""
_LEAST_GAIN = 0.02
"""A share of the baseline's loss, so that two nearly perfect models are on a par."""


def too_little(reason: str) -> dict[str, str]:
    advice = "check again when more labelled events have come"
    return _said(TOO_LITTLE, f"There is {TOO_LITTLE} to tell, as {reason}", advice)


def verdict_on(scores: Scores) -> dict[str, str]:
    """The report's `outcome` and `verdict`."""
    subject, count = scores.subject, len(scores.events)
    if count < _LEAST_EVENTS:
        return too_little(f"only {count} later events could be scored and it takes {_LEAST_EVENTS}")
    if not subject.regression:
        others = count - np.bincount(subject.targets[scores.events].astype(int)).max()
        if others < _LEAST_OF_OTHER_CLASSES:
            return too_little(f"{count - others:,} of {count:,} later events are of one class")

    online, batch = scores.mean("online"), scores.mean("batch")
    figures = f"{scores.loss.name} {online:.4g} online against {batch:.4g} in batch"
    figures += f" on {count:,} later events"
    if _beats(scores, "online", "batch"):
        return _said(ONLINE, f"The check puts {ONLINE}, with {figures}", _when_ahead(scores))
    if _beats(scores, "batch", "online"):
        return _said(BATCH, f"The check puts {BATCH}, with {figures}", _when_behind(scores))
    gap = scores.gap("online", "batch")
    widest = max(_WIDEST_PAR * min(online, batch), negligible(scores, "online", "batch"))
    if max(-gap.low, gap.high) > widest:
        return too_little(f"a large gap either way still fits {figures}")
    return _said(PAR, f"The two are {PAR}, with {figures}", _when_level(scores))


def _said(outcome: str, finding: str, advice: str) -> dict[str, str]:
    return {"verdict": f"{finding}; {advice}.", "outcome": outcome}


def _beats(scores: Scores, name: str, other: str) -> bool:
    """Whether the first one's loss is lower beyond doubt, and by enough to matter."""
    if name not in scores.losses or other not in scores.losses:
        return False
    gap = scores.gap(other, name)
    return gap.low > 0 and gap.mean > negligible(scores, name, other)


def negligible(scores: Scores, name: str, other: str) -> float:
    """The largest gap that does not matter: a share of what the better one gains from features.

    The gain is held near the loss itself, or any gap would matter where there is little to
    gain, and none where there is much.
    """
    lower, baseline = min(scores.mean(name), scores.mean(other)), scores.mean(_baseline(scores))
    least = lower if scores.subject.regression else lower / 2
    gain = min(max(baseline - lower, least), 4 * lower)
    return scores.options.tolerance * max(gain, _LEAST_GAIN * baseline)


def _baseline(scores: Scores) -> str:
    return "mean" if scores.subject.regression else "majority"


def _when_ahead(scores: Scores) -> str:
    if _beats(scores, "online", "frozen"):
        return "learning as it goes pays, as on a stream that changes, so keep the labels coming"
    if scores.subject.learned > 2 * scores.subject.size:
        return "it has learned more events than the check used, so keep it as it is"
    return "it does better even when frozen, so keep it as it is"


def _when_behind(scores: Scores) -> str:
    learner = scores.subject.learner
    stepped = isinstance(learner, GradientSpec)
    if _beats(scores, _baseline(scores), "online"):
        remedy = "a much lower rate, or the default optimizer and scaling" if stepped else "auto"
        return f"it does worse than using no features at all, so try {remedy}"
    if isinstance(learner, PerceptronSpec) and not learner.average:
        return 'try "average": true, or the logistic learner'
    if _beats(scores, "frozen", "online"):
        return "a fresh copy does better, so look for late labels or bad early events"
    if stepped:
        return "try challengers with a third of the rate and with three times it"
    return "give it more events, or try another kind of learner as a challenger"


def _when_level(scores: Scores) -> str:
    if _beats(scores, "ceiling", "online"):
        return "boosted trees do better than both, so try feature crosses or the auto learner"
    if scores.gap(_baseline(scores), "online").low <= 0:
        return "it is no better than using no features at all, so look for more telling ones"
    return "keep it as it is, since retraining in batch would gain little"
