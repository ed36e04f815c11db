"""Recursive least squares: after every event, the ridge fit to all the events so far."""

import math

from learners.compiled import Floats, Matrix, Matrix32, Setting, grown, inner, kernel
from learners.contract import Learner
from learners.features.columns import Columns
from learners.features.moments import TARGET_FENCE, Moments
from learners.features.scaler import Row
from learners.quadratic.triangle import Triangle

_FADING = 2.0
"""On the robust scale, the nth event counts in proportion to about n to this power."""
_NOISE_MEMORY = 1000.0
_NORMAL_QUANTILE = 1.959964
_FLAT = 1e-200
"""The intercept's penalty: nothing, except that it can be divided by."""


class LeastSquares(Learner):
    """The weights are the posterior mean of Bayesian linear regression with prior precision l2."""

    l2: Setting[float]
    forgetting: Setting[float]
    robust: Setting[bool]
    columns: Columns
    triangle: Triangle
    weights: Floats
    faded: Floats
    """The share of each column's penalty that has been forgotten."""
    renewed: int
    """The column whose penalty was last made whole."""
    target: Moments
    errors: int
    noise: float
    """The recent variance of the target about the fit."""

    @kernel
    def reserve(self, features: int, numbers: int, outputs: int) -> None:
        columns = self.columns.reserve(features)
        self.triangle.reserve(columns, 1)
        self.weights = grown(self.weights, columns)
        self.faded = grown(self.faded, columns)
        self.target.reserve(1)

    @inner
    def predict(self, row: Row, out: Floats, notes: Matrix32, logged: bool) -> None:
        out[0] = self.score(row)

    @inner
    def score(self, row: Row) -> float:
        score = 0.0
        for i in range(row.size):
            score += self.weights[self.columns.of_slot[row.slots[i]]] * row.values[i]
        return score

    @inner
    def learn(self, row: Row, label: float, weight: float, notes: Matrix32) -> None:
        triangle = self.triangle
        self.columns.admit(row)
        if self.robust:
            label = self.tamed(label, self.score(row))
        if triangle.size == 0:
            triangle.widen(1, _FLAT)
        triangle.widen(self.columns.last + 1, self.l2)
        if self.robust:
            # The first events were scaled by statistics that had not settled, so they fade.
            self.forget(min(self.forgetting, 1 - _FADING / (self.errors + 10 * _FADING)))
        elif self.forgetting < 1:
            self.forget(self.forgetting)

        self.columns.scatter(row, triangle.x)
        for j in range(triangle.size):
            triangle.x[j] *= math.sqrt(weight)
        triangle.y[0] = label * math.sqrt(weight)
        kept = triangle.absorb(1)
        # The squared error over 1 + leverage, as if the event's weight had been 1.
        self.add_error(triangle.y[0] ** 2 / (1 - kept + weight * kept), kept)
        for j in range(triangle.size):
            self.weights[j] = triangle.sides[0, j]
        triangle.solve(self.weights)

    @inner
    def tamed(self, label: float, prediction: float) -> float:
        """Pull a wild target in to the fence. A fit ruined before there was one starts again."""
        self.target.add_target(0, label)
        mean, reach = self.target.mean[0], TARGET_FENCE * self.target.spread(0)
        # The longer the fit's history, the further out it must be to lose it.
        if abs(prediction - mean) > reach * (self.errors + 1) > 0:
            self.triangle.shrink(0.0)
            self.triangle.size = self.errors = 0
            for j in range(len(self.faded)):
                self.faded[j] = 0.0
            prediction = mean
        return float(min(max(label, min(mean, prediction) - reach), max(mean, prediction) + reach))

    @inner
    def forget(self, factor: float) -> None:
        """Discount the past, but renew the penalty, a few columns at a time.

        Otherwise a feature that stops varying winds up: its next value throws the weights far.
        """
        triangle = self.triangle
        triangle.shrink(math.sqrt(factor))
        for j in range(1, triangle.size):
            self.faded[j] += (1 - factor) * (1 - self.faded[j])
        for _ in range(math.ceil(2 * (triangle.size - 1) * (1 - factor))):
            self.renewed = column = self.renewed % (triangle.size - 1) + 1
            for j in range(triangle.size):
                triangle.x[j] = 0.0
            triangle.x[column], triangle.y[0] = math.sqrt(self.l2 * self.faded[column]), 0.0
            triangle.absorb(1)
            self.faded[column] = 0.0

    @inner
    def add_error(self, square: float, kept: float) -> None:
        """Later errors count for more, because the first ones mostly measure the prior."""
        if kept > math.sqrt(_FLAT):
            self.errors += 1
            share = max(4 / (self.errors + 3), 1 / _NOISE_MEMORY, 1 - self.forgetting)
            self.noise = (1 - share) * self.noise + share * min(square, 1 / _FLAT)

    def margin(self, row: Row) -> float | None:
        leverage = self.leverage(row)
        if self.errors < 2:
            return None
        # Student's quantile by its expansion, for the degrees of freedom behind `noise`.
        freedom = min(self.errors / 2, _NOISE_MEMORY, 2 / max(1 - self.forgetting, _FLAT))
        quantile = _NORMAL_QUANTILE + 2.372 / freedom + 2.823 / freedom**2 + 2.556 / freedom**3
        return quantile * math.sqrt(self.noise) * math.sqrt(1 + leverage)

    @inner
    def leverage(self, row: Row) -> float:
        x, total = self.triangle.x, 0.0
        self.columns.scatter(row, x)
        self.triangle.whiten(x)
        for j in range(self.triangle.size):
            total += x[j] * x[j]
        return total

    def is_sound(self, features: int) -> bool:
        fits = 0 <= self.triangle.size <= self.columns.last + 1
        return fits and self.errors >= 0 and self.columns.is_sound(features)

    def coefficients(self) -> Matrix:
        return self.weights[self.columns.of_slot, None]
