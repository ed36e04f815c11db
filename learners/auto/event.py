"""One event, in the two forms that experts read."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from learners.compiled import State, grown, inner, kernel

COLUMNS = 64
"""The first numbers get a column each. Later ones are only terms, like categories."""
MISSING, INEXACT = 0, 1
"""What stands for a column's exact value when it has no term. Terms 0 and 1 are never such."""
_TERMS_PER_COLUMN = 4

# Unsigned, because numba tests every signed index for being negative.
Terms = Annotated[NDArray[np.uint32], "uint32", 1]
TermMatrix = Annotated[NDArray[np.uint32], "uint32", 2]
Floats32 = Annotated[NDArray[np.float32], "float32", 1]


class Event(State):
    """Dense: a z-score for each column. Sparse: a list of terms, each with a value.

    A term is anything that has weights of its own: the intercept (term 0), a category, a word,
    a number, a knot along a number, or one exact value of a number.
    """

    z: Floats32
    exact: Terms
    """For each column, the term of its exact value, or `INEXACT` or `MISSING`."""
    size: int
    plain: int
    """How many of the terms, from the first, come from no column."""
    terms: Terms
    values: Floats32
    room: int
    """The longest row that fits."""

    @kernel
    def reserve(self, features: int) -> None:
        self.room = features
        size = features + _TERMS_PER_COLUMN * COLUMNS
        self.z, self.exact = grown(self.z, COLUMNS), grown(self.exact, COLUMNS)
        self.terms, self.values = grown(self.terms, size), grown(self.values, size)

    @inner
    def add(self, term: int, value: float) -> None:
        self.terms[self.size], self.values[self.size] = term, value
        self.size += 1
