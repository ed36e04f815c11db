"""Decide whether a challenger beats the champion, by a test that may be read at any time.

A gambler bets on the challenger at every event, and its wealth is multiplied by

    1 + stake * (champion's loss - challenger's loss) / risk

Unless the challenger is better in the mean the game is not in the gambler's favour, so the chance
that one unit ever grows to 1 / alpha is at most alpha (Waudby-Smith and Ramdas, "Estimating means
of bounded random variables by betting", 2024). A second gambler bets on the champion.

- `risk` is the worst recent setback, so the unit of the loss does not matter, and small wins count
  for little beside rare large losses. The bound on the chance assumes that no setback is more than
  twice `risk`; one that is ruins the boldest bet. No test can allow for losses it has never seen,
  so the gamblers only watch the first `WARM_UP` groups.
- One event at most doubles the wealth, so an outlier proves nothing.
- The unit is paid in instalments, so a challenger that starts badly can still win later.

>>> test = PairedTest(alpha=0.05)
>>> test.update(np.full(5000, 0.6), np.full(5000, 0.4))
3839
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Verdict = Literal["better", "worse", "undecided"]

GROUP = 256  # events between changes of the bets
WARM_UP = 14  # groups: enough to meet a one-in-a-thousand loss 97 times in 100
RECENT = 64  # the most groups for which a setback is remembered
STAKES = (0.5, 0.15, 0.04)  # each gambler splits its money between these
MIN_RISK = 4  # in mean losses: a negligible gain is slow to win, however steady
MAX_WEALTH = 100  # in units of 1 / alpha: an old lead must not outlast a reversal
HUGE = 1e100  # stands in for larger losses and NaN, so that sums stay finite

_SIGNED_STAKES = np.outer((1, -1), STAKES)


@dataclass(frozen=True)
class Report:
    events: int
    champion_loss: float | None  # mean over all events; None before the first
    challenger_loss: float | None
    difference: float | None  # challenger minus champion: negative is better
    recent_difference: float | None  # the same, over the events that set the present bets
    p_value: float  # against "the challenger is no better"
    verdict: Verdict


class _Saved(msgspec.Struct):
    pending: tuple[bytes, bytes]
    groups: int
    totals: tuple[float, float]
    recent: bytes
    wealth: list[float]
    proven: bool


class PairedTest:
    """Compares two learners on the same events, however the stream is cut into arrays."""

    def __init__(self, alpha: float = 0.05) -> None:
        if not 0 < alpha < 1:
            raise ValueError(f"alpha must be between 0 and 1, not {alpha}")
        self._alpha = alpha
        self._pending = (b"", b"")  # the losses of an unfinished group: champion, challenger
        self._groups = 0
        self._totals = (0.0, 0.0)
        self._recent: Floats = np.empty((0, 4))  # the newest groups, as `_summarise`d
        self._wealth = [0.0] * _SIGNED_STAKES.size  # on the challenger, then on the champion
        self._proven = False

    def update(self, champion_losses: Floats, challenger_losses: Floats) -> int | None:
        """Take the next events' losses, which are not negative.

        Return the index of the event that proves the challenger better, once in the test's life.
        """
        if len(champion_losses) != len(challenger_losses):
            raise ValueError("the champion and the challenger need one loss each for every event")
        champion, challenger = self._pending = (
            self._pending[0] + np.asarray(champion_losses, np.float64).tobytes(),
            self._pending[1] + np.asarray(challenger_losses, np.float64).tobytes(),
        )
        if len(champion) < 8 * GROUP:
            return None
        losses = self._pending_losses()
        whole = losses.shape[1] // GROUP * GROUP
        self._pending = (champion[8 * whole :], challenger[8 * whole :])
        groups = self._play(losses[:, :whole].reshape(2, -1, GROUP))
        carried = losses.shape[1] - len(champion_losses)
        return None if groups is None else groups * GROUP - 1 - carried

    def report(self) -> Report:
        """Where the comparison stands now. The verdict follows the learners if they change."""
        pending = self._pending_losses()
        events = self._groups * GROUP + pending.shape[1]
        if not events:
            return Report(0, None, None, None, None, 1.0, "undecided")
        sums = pending.sum(axis=1)
        champion, challenger = ((sums + self._totals) / events).tolist()
        recent = self._recent[-_memory(self._groups) :]
        means = (sums + recent[:, :2].sum(axis=0)) / (len(recent) * GROUP + pending.shape[1])
        return Report(
            events=events,
            champion_loss=champion,
            challenger_loss=challenger,
            difference=challenger - champion,
            recent_difference=float(means[1] - means[0]),
            p_value=1 / max(self._evidence()[0], 1.0),
            verdict=self._verdict(),
        )

    def save(self) -> dict[str, Any]:
        return {
            "pending": list(self._pending),
            "groups": self._groups,
            "totals": list(self._totals),
            "recent": self._recent.tobytes(),
            "wealth": list(self._wealth),
            "proven": self._proven,
        }

    def load(self, saved: dict[str, Any]) -> None:
        """Resume from what `save` gave; raise ValueError for anything else."""
        state = msgspec.convert(saved, _Saved)
        recent = np.frombuffer(state.recent).reshape(-1, 4)
        if not (
            len(state.pending[0]) == len(state.pending[1])
            and len(state.pending[0]) in range(0, 8 * GROUP, 8)
            and state.groups < 2**53
            and len(recent) == min(state.groups, RECENT)
            and len(state.wealth) == len(self._wealth)
            and all(0 <= value < HUGE**2 for value in (*state.totals, *state.wealth, *recent.flat))
        ):
            raise ValueError("the saved comparison is damaged")
        self._pending, self._groups, self._totals = state.pending, state.groups, state.totals
        self._recent, self._wealth, self._proven = recent, state.wealth, state.proven

    def _pending_losses(self) -> Floats:
        losses = np.fmin(np.frombuffer(b"".join(self._pending)), HUGE).reshape(2, -1)
        return np.maximum(losses, 0.0, out=losses)

    def _play(self, losses: Floats) -> int | None:
        """Bet on whole groups, and return how many of them the first proof took."""
        gains = losses[0] - losses[1]
        known = len(self._recent)
        rows = np.concatenate((self._recent, _summarise(losses, gains)))
        self._recent = rows[-RECENT:].copy()
        growth = _growth(gains, _risks(rows, known, self._groups))
        proof = None
        for played, (row, factors) in enumerate(zip(rows[known:].tolist(), growth, strict=True), 1):
            self._totals = (self._totals[0] + row[0], self._totals[1] + row[1])
            self._settle(factors)
            if not self._proven and self._verdict() == "better":
                self._proven, proof = True, played
        return proof

    def _settle(self, factors: list[float]) -> None:
        instalment = (_unpaid(self._groups) - _unpaid(self._groups + 1)) / len(STAKES)
        most = MAX_WEALTH / self._alpha
        self._wealth = [
            min((wealth + instalment) * factor, most)
            for wealth, factor in zip(self._wealth, factors, strict=True)
        ]
        self._groups += 1

    def _evidence(self) -> tuple[float, float]:
        """The wealth of the challenger's gambler and of the champion's."""
        return math.fsum(self._wealth[: len(STAKES)]), math.fsum(self._wealth[len(STAKES) :])

    def _verdict(self) -> Verdict:
        better, worse = self._evidence()
        if max(better, worse) < 1 / self._alpha:
            return "undecided"
        return "better" if better > worse else "worse"


def _unpaid(groups: int) -> float:
    """The part of a gambler's unit still held back. It falls slowly, to leave some for later."""
    return 1 / math.log(math.e + groups / 4)


def _memory(groups: int) -> int:
    """For how many groups setbacks count: a share of the past, so that a cold start fades."""
    return min((groups + WARM_UP) // 2, RECENT)


def _summarise(losses: Floats, gains: Floats) -> Floats:
    """A row for each group: both learners' summed losses, then each gambler's worst setback."""
    rows = np.empty((len(gains), 4))
    rows[:, :2] = losses.sum(axis=2).T
    rows[:, 2] = -gains.min(axis=1)
    rows[:, 3] = gains.max(axis=1)
    return np.maximum(rows, 0.0)


def _risks(rows: Floats, known: int, groups: int) -> Floats:
    """Each gambler's risk in each group after the `known` ones, from earlier groups alone."""
    risks = np.zeros((len(rows) - known, 2))
    for end in range(known + max(WARM_UP - groups, 0), len(rows)):
        start = end - _memory(groups + end - known)
        least = MIN_RISK * (rows.item(end - 1, 0) + rows.item(end - 1, 1)) / (2 * GROUP)
        rows[start:end, 2:].max(axis=0, initial=least, out=risks[end - known])
    risks[risks < 1 / HUGE] = np.inf  # no bet while warming up, or if there is no loss at all
    return risks


def _growth(gains: Floats, risks: Floats) -> list[list[float]]:
    """What each group multiplies each bet's wealth by."""
    bets = (_SIGNED_STAKES / risks[:, :, None]).reshape(len(gains), -1)
    factors = gains[:, None, :] * bets[:, :, None]
    factors += 1
    growth: list[list[float]] = factors.clip(0, 2, out=factors).prod(axis=2).tolist()
    return growth
