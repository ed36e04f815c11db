"""A bounded set of columns, for learners that cannot afford one for every slot."""

import numpy as np

from learners.compiled import Floats, Setting, Slots, State, grown, inner, kernel
from learners.features.keys import mixed
from learners.features.scaler import Row


class Columns(State):
    """The first `limit` features learned get a column each, after the intercept's.

    Later ones share a quarter as many again by hash, so they cannot disturb the first.
    """

    limit: Setting[int]
    last: int
    """The highest column in use."""
    of_slot: Slots

    @kernel
    def reserve(self, features: int) -> int:
        """Make room, and return how many columns so many slots can come to need."""
        self.of_slot = grown(self.of_slot, features)
        return features if features <= self.limit + 1 else self.limit + 1 + self.shared()

    def is_sound(self, features: int) -> bool:
        """Whether every column, given or yet to be, lies within what `reserve` asks for."""
        given = np.count_nonzero(self.of_slot[1:features])
        most = given if given <= self.limit else self.reserve(features) - 1
        return bool(0 <= self.of_slot.min() <= self.of_slot.max() <= self.last <= most)

    @inner
    def shared(self) -> int:
        return (self.limit + 3) // 4

    @inner
    def admit(self, row: Row) -> None:
        for i in range(1, row.size):
            if self.of_slot[row.slots[i]] != 0:
                continue
            if self.last < self.limit:
                column = self.last + 1
            else:
                column = self.limit + 1 + int(mixed(row.keys[i]) % np.uint64(self.shared()))
            self.of_slot[row.slots[i]] = column
            self.last = max(self.last, column)

    @inner
    def scatter(self, row: Row, dense: Floats) -> None:
        for column in range(len(dense)):
            dense[column] = 0.0
        for i in range(row.size):
            dense[self.of_slot[row.slots[i]]] += row.values[i]
