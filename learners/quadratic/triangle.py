"""The square root of a sum of outer products, kept up to date by Givens rotations."""

import math

from learners.compiled import Floats, Matrix, Scratch, State, grown, grown_matrix, inner, kernel

# Only a singular problem at an absurd scale comes near it. Its square is finite.
_LARGEST = 1e120


class Triangle(State):
    """After rows (x, y), `upper`' `upper` is the sum of x x' and `upper`' `sides`' that of x y'.

    Nothing is inverted or subtracted, so unlike the textbook's recursion it does not drift
    (Golub and Van Loan, Matrix Computations, on updating the QR factorisation).
    """

    size: int
    upper: Matrix
    sides: Matrix
    """A row for each right-hand side."""
    x: Scratch[Floats]
    y: Scratch[Floats]

    @kernel
    def reserve(self, columns: int, sides: int) -> None:
        self.upper = grown_matrix(self.upper, columns, columns)
        self.sides = grown_matrix(self.sides, sides, columns)
        self.x = grown(self.x, columns)
        self.y = grown(self.y, sides)

    @inner
    def widen(self, size: int, penalty: float) -> None:
        """Add columns that have seen nothing but the penalty."""
        for j in range(self.size, size):
            self.upper[j, j] = math.sqrt(penalty)
        self.size = size

    @inner
    def absorb(self, sides: int) -> float:
        """Add the row in `x` and `y`, leaving in `y` what it could not explain.

        Return 1 / (1 + the row's leverage).
        """
        x, y, kept = self.x[: self.size], self.y, 1.0
        for j in range(len(x)):
            if x[j] == 0:
                continue
            line, rest = self.upper[j, j : len(x)], x[j:]
            length = math.hypot(line[0], rest[0])
            cos, sin = line[0] / length, rest[0] / length
            for i in range(len(rest)):
                line[i], rest[i] = cos * line[i] + sin * rest[i], cos * rest[i] - sin * line[i]
            for k in range(sides):
                side = self.sides[k, j]
                self.sides[k, j], y[k] = cos * side + sin * y[k], cos * y[k] - sin * side
            kept *= cos * cos
        return kept

    @inner
    def shrink(self, factor: float) -> None:
        for j in range(self.size):
            for i in range(j, self.size):
                self.upper[j, i] *= factor
            for k in range(len(self.sides)):
                self.sides[k, j] *= factor

    @inner
    def solve(self, vector: Floats) -> None:
        """Replace the vector by `upper`'s inverse times it."""
        for j in range(self.size - 1, -1, -1):
            total = vector[j]
            for i in range(j + 1, self.size):
                total -= self.upper[j, i] * vector[i]
            vector[j] = _bounded(total / self.upper[j, j])

    @inner
    def whiten(self, vector: Floats) -> None:
        """Replace the vector by the inverse of `upper`'s transpose times it."""
        for j in range(self.size):
            line, rest = self.upper[j, j + 1 : self.size], vector[j + 1 : self.size]
            vector[j] = value = _bounded(vector[j] / self.upper[j, j])
            for i in range(len(rest)):
                rest[i] -= line[i] * value


@inner
def _bounded(value: float) -> float:
    return min(max(value, -_LARGEST), _LARGEST)
