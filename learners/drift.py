"""Notice when a model's loss changes for the worse.

Losses are capped, divided by the cap and summed in groups. River's ADWIN watches the sums, and
cuts its window when an older and a newer part differ by more than chance allows (Bifet and
Gavaldà, "Learning from time-changing data with adaptive windowing", 2007). The cap follows the
recent losses, so their unit does not matter and an outlier counts as one ordinary bad event.
After a cut the window starts again where the change began, so a change is found only once.

A learner that adapts within dozens of events leaves too short a trace for ADWIN, so a leap far
beyond any recent loss counts as a cut too.

>>> drift = LossDrift(regression=True)
>>> drift.update(np.repeat([1.0, 3.0], 3200))
[Alarm(index=3327, before=1.0, after=3.0, events_ago=128)]
"""

import struct
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

# The compiled core of river.drift.ADWIN. Importing that package would load scipy.
from river._river_rust.drift import AdaptiveWindowing

Floats = NDArray[np.float64]

GROUP = 32  # events in each value that ADWIN sees
RECENT = 256  # groups kept to choose the cap and to date a change
REVIEW = 64  # groups between routine reviews of the cap
SETTLE = 48  # a rise that begins within this many groups of the last one continues it
LEAP = 10  # the least leap, in capped losses above the usual sum of two groups
CALM = 16, 64  # the fewest and the most groups that a leap is set against
HUGE = 1e100  # stands in for larger losses and NaN, so that sums stay finite


@dataclass(frozen=True)
class Alarm:
    index: int  # of the event that raised it, in the array given to `update`
    before: float  # mean raw loss
    after: float
    events_ago: int  # roughly when the change began


class _Window(msgspec.Struct):
    """The groups since the last change."""

    cap: float
    groups: int
    bounded_sum: float
    raw_sum: float
    began_with_rise: bool


class _Saved(msgspec.Struct):
    pending: bytes
    recent: bytes
    adwin: bytes
    window: _Window


class LossDrift:
    """Raises one alarm for each rise in the loss, however the stream is cut into arrays.

    A rare large loss is an outlier in regression, but in classification it is the rare class,
    which is what the model is for. So `regression` decides how high the cap is set.
    """

    def __init__(self, *, regression: bool) -> None:
        self._regression = regression
        self._pending = b""  # the losses of an unfinished group
        self._recent: Floats = np.empty((0, 3))  # the window's newest groups, as `_summarise`d
        self._adwin = _new_adwin()
        self._window = _Window(1 / HUGE, 0, 0.0, 0.0, began_with_rise=False)

    def update(self, losses: Floats) -> list[Alarm]:
        """Take the next events' losses, which are not negative."""
        self._pending += np.asarray(losses, np.float64).tobytes()
        if len(self._pending) < 8 * GROUP:
            return []
        stream = np.frombuffer(self._pending)
        whole = len(stream) - len(stream) % GROUP
        self._pending = self._pending[8 * whole :]
        known = len(self._recent)
        rows = np.concatenate((self._recent, _summarise(stream[:whole])))
        alarms = []
        for end, row in enumerate(rows[known:].tolist(), known + 1):
            window, before = self._window, self._window.bounded_sum
            cut = self._add(*row)
            if window.bounded_sum - before > window.bounded_sum / window.groups + LEAP / 2:
                cut = cut or _has_leapt(self._newest(rows[:end]), window.cap)
            if cut or row[2] > 2 * window.cap or window.groups % REVIEW == 0:
                index = (end - known) * GROUP - 1 - (len(stream) - len(losses))
                if alarm := self._review(self._newest(rows[:end]), cut, index):
                    alarms.append(alarm)
        self._recent = self._newest(rows).copy()
        return alarms

    def save(self) -> dict[str, Any]:
        return {
            "pending": self._pending,
            "recent": self._recent.tobytes(),
            "adwin": self._adwin.__getstate__(),
            "window": msgspec.structs.asdict(self._window),
        }

    def load(self, saved: dict[str, Any]) -> None:
        """Resume from what `save` gave; raise ValueError for anything else."""
        state = msgspec.convert(saved, _Saved)
        window, recent = state.window, np.frombuffer(state.recent).reshape(-1, 3)
        if not (
            len(state.pending) in range(0, 8 * GROUP, 8)
            and len(recent) == min(window.groups, RECENT)
            and np.all((recent >= 0) & (recent <= 2 * GROUP * HUGE))
            and 1 / HUGE <= window.cap <= HUGE
            and window.groups < 2**53
            and all(0 <= total < HUGE**2 for total in (window.bounded_sum, window.raw_sum))
            and _is_sound(state.adwin)
        ):
            raise ValueError("the saved drift detector is damaged")
        self._adwin.__setstate__(state.adwin)
        self._pending, self._recent, self._window = state.pending, recent, window

    def _newest(self, rows: Floats) -> Floats:
        return rows[-min(self._window.groups, RECENT) :]

    def _add(self, rest: float, second: float, top: float) -> bool:
        """Add a group to the window, and say whether ADWIN cut it."""
        window = self._window
        value = _bounded(rest, second, top, window.cap)
        window.groups += 1
        window.bounded_sum += value
        window.raw_sum += rest + second + top
        return self._adwin.update(value)

    def _review(self, recent: Floats, cut: bool, index: int) -> Alarm | None:
        """Follow a cut, or else a cap that no longer fits the losses."""
        if not cut:
            cap = self._fitting_cap(recent)
            if cap / 2 <= self._window.cap <= cap * 2:
                return None
            if not self._restart(recent, self._window.began_with_rise):
                return None
        window = self._window
        newer, rose = _locate_change(recent, window)
        older = window.groups - newer
        self._restart(recent[-newer:], rose)
        if not rose or (window.began_with_rise and older < SETTLE):
            return None
        raw_after = self._window.raw_sum
        before = max(window.raw_sum - raw_after, 0.0) / (older * GROUP)
        return Alarm(index, before, raw_after / (newer * GROUP), newer * GROUP)

    def _restart(self, rows: Floats, began_with_rise: bool) -> bool:
        """Start a window from these groups, and say whether ADWIN cut it on the way."""
        self._adwin = _new_adwin()
        self._window = _Window(self._fitting_cap(rows), 0, 0.0, 0.0, began_with_rise)
        cuts = [self._add(*row) for row in rows.tolist()]
        return any(cuts)

    def _fitting_cap(self, rows: Floats) -> float:
        tops = np.sort(rows[:, 2])
        third_largest = float(tops[-3:][0])
        if not self._regression:
            return max(third_largest, 1.0)  # one mistake, or one nat
        one_in_a_hundred = float(tops[(len(tops) - 1) * 3 // 4])
        return min(max(2 * (one_in_a_hundred or third_largest), 1 / HUGE), HUGE)


def _summarise(losses: Floats) -> Floats:
    """A row for each group: the sum of all but its two largest losses, then those two."""
    groups = np.fmin(losses, HUGE).reshape(-1, GROUP)
    np.maximum(groups, 0.0, out=groups)
    groups.sort()
    groups[:, -3] = groups[:, :-2].sum(axis=1)
    return groups[:, -3:]


def _bounded(rest: float, second: float, top: float, cap: float) -> float:
    """A group's sum in units of the cap. The rest are capped together."""
    if top <= cap:
        return (rest + second + top) / cap
    return min(rest / cap, GROUP - 2) + min(second / cap, 1) + 1


def _has_leapt(recent: Floats, cap: float) -> bool:
    """Whether the two newest groups sum to twice what nearly any two did before them."""
    values = np.array(
        [_bounded(rest, second, top, cap) for rest, second, top in recent[-CALM[1] :].tolist()]
    )
    pairs = values[1:] + values[:-1]
    calm = pairs[:-3]
    return len(calm) >= CALM[0] and bool(pairs[-1] > max(2 * np.sort(calm)[-3], calm.mean() + LEAP))


def _locate_change(recent: Floats, window: _Window) -> tuple[int, bool]:
    """Split the window where its parts differ most: the newer's groups, and whether it is worse."""
    values = [_bounded(rest, second, top, window.cap) for rest, second, top in recent.tolist()]
    newer_sums = np.cumsum(values[::-1])[: window.groups - 1]
    if not len(newer_sums):
        return 1, False
    newer = np.arange(1.0, len(newer_sums) + 1)
    excess = newer_sums - newer * window.bounded_sum / window.groups
    best = int(np.argmax(excess**2 / (newer * (window.groups - newer))))
    return best + 1, bool(excess[best] > 0)


def _new_adwin() -> AdaptiveWindowing:
    return AdaptiveWindowing(delta=0.002, clock=4, min_window_length=2, grace_period=4)


def _is_sound(adwin: bytes) -> bool:
    """Whether ADWIN's state is safe to open: its compiled code trusts the lengths inside.

    The layout is settings, totals, a level for each bucket size, and the settings again.
    """
    head = struct.Struct("<36x3d24xQ")
    fresh = _new_adwin().__getstate__()
    if len(adwin) < len(fresh) or (adwin[:36], adwin[-28:]) != (fresh[:36], fresh[-28:]):
        return False
    total, variance, width, depth = head.unpack_from(adwin)
    body = adwin[head.size : -28]
    if len(body) != 128 * depth or depth > 53:
        return False
    words = np.frombuffer(body, "<u8").reshape(depth, 16)
    buckets = words[:, 1].tolist()
    return bool(
        np.all(words[:, [0, 2, 9]] == (5, 6, 6))
        and all(1 <= count <= 5 or adwin == fresh for count in buckets)
        and width == sum(count << level for level, count in enumerate(buckets))
        and np.isfinite([total, variance, *np.frombuffer(body, "<f8")]).all()
    )
