"""Linear discriminant analysis: a Gaussian for each class, all with one covariance."""

import math

import numpy as np

from learners.compiled import (
    Floats,
    Matrix,
    Matrix32,
    Scratch,
    Setting,
    grown,
    grown_matrix,
    inner,
    kernel,
)
from learners.contract import Learner
from learners.features.columns import Columns
from learners.features.scaler import Row
from learners.linear.losses import to_probabilities
from learners.quadratic.triangle import Triangle


class Lda(Learner):
    """The covariance is (scatter within classes + l2 * identity) / (total weight + l2).

    The triangle factors that numerator. Its sides are the class means, whitened, and the same
    rotations keep them so: an event costs columns * (columns + classes) steps.
    """

    l2: Setting[float]
    columns: Columns
    triangle: Triangle
    total: float
    counts: Floats
    means: Matrix
    """A row for each class."""
    scores: Scratch[Floats]

    @kernel
    def reserve(self, features: int, numbers: int, outputs: int) -> None:
        columns, classes = self.columns.reserve(features), max(outputs, 2)
        self.triangle.reserve(columns, classes)
        self.counts = grown(self.counts, classes)
        self.scores = grown(self.scores, classes)
        self.means = grown_matrix(self.means, classes, columns)

    @inner
    def classes(self) -> int:
        return self.outputs if self.multiclass else 2

    @inner
    def predict(self, row: Row, out: Floats, notes: Matrix32, logged: bool) -> None:
        triangle, scores = self.triangle, self.scores[: self.classes()]
        self.columns.scatter(row, triangle.x)
        triangle.x[0] = 0.0
        triangle.whiten(triangle.x)
        # Distances are compared with one class's, so that what they share cancels exactly.
        first, unseen = 0, 0
        for k in range(len(scores)):
            first = k if self.counts[k] > self.counts[first] else first
            unseen += self.counts[k] == 0
        for k in range(len(scores)):
            nearer = 0.0
            for j in range(triangle.size):
                mean, other = triangle.sides[k, j], triangle.sides[first, j]
                nearer += (mean - other) * (triangle.x[j] - (mean + other) / 2)
            scores[k] = math.log(self.counts[k]) + nearer * (self.total + self.l2)
            scores[k] = scores[k] if self.counts[k] > 0 else -math.inf
        to_probabilities(scores, True)
        # A class with no mean yet counts as half an event.
        spare = 1 / (2 * self.total + max(unseen, 1))
        for k in range(len(scores)):
            scores[k] = scores[k] * (1 - unseen * spare) if self.counts[k] > 0 else spare
        for k in range(self.outputs):
            out[k] = scores[k if self.multiclass else 1]

    @inner
    def learn(self, row: Row, label: float, weight: float, notes: Matrix32) -> None:
        """Welford's update of the class's mean and of the scatter."""
        triangle, k = self.triangle, int(label)
        self.columns.admit(row)
        triangle.widen(self.columns.last + 1, self.l2)
        self.columns.scatter(row, triangle.x)
        triangle.x[0] = 0.0
        before = self.counts[k]
        self.counts[k] += weight
        self.total += weight
        share = weight / self.counts[k]
        root = math.sqrt(before * share)
        for j in range(triangle.size):
            step = triangle.x[j] - self.means[k, j]
            self.means[k, j] += share * step
            triangle.x[j] = root * step
        for other in range(self.classes()):
            triangle.y[other] = 0.0
        triangle.absorb(self.classes())
        for j in range(triangle.size):
            triangle.sides[k, j] = self.means[k, j]
        triangle.whiten(triangle.sides[k])

    def is_sound(self, features: int) -> bool:
        return 0 <= self.triangle.size <= self.columns.last + 1 and self.columns.is_sound(features)

    def coefficients(self) -> Matrix:
        """As scikit-learn gives them: about the overall mean and, in binary, one difference."""
        classes, size = self.outputs if self.multiclass else 2, self.triangle.size
        table = np.zeros((classes, max(size, 1)))
        if self.total:
            shares = self.counts[:classes] / self.total
            means, whitened = self.means[:classes, :size], self.triangle.sides[:classes, :size]
            table = whitened - (shares[:, None] * whitened).sum(0)
            offsets = -(table**2).sum(1) / 2
            for line in table:
                self.triangle.solve(line)
            table[:, 0] = offsets - (table * (shares[:, None] * means).sum(0)).sum(1)
            table *= self.total + self.l2
            table[shares == 0] = 0.0
            table[:, 0] += np.log(np.where(shares > 0, shares, 1 / (2 * self.total + 1)))
        return (table if self.multiclass else table[1:] - table[:1]).T[self.columns.of_slot]
