"""A scale for each column that holds still, so that remembered events stay comparable."""

from learners.auto.target import clipped
from learners.compiled import Floats, State, grown, inner, kernel
from learners.features.moments import Moments

REACH = 8.0
"""No z-score is further than this from zero."""
_SLACK = 0.25
_SMALLEST_SPREAD = 1e-150


class Frame(State):
    """It follows the scaler's moments in jumps, once they have moved by more than a little."""

    centres: Floats
    spreads: Floats

    @kernel
    def reserve(self, columns: int) -> None:
        self.centres, self.spreads = grown(self.centres, columns), grown(self.spreads, columns)

    @inner
    def z(self, column: int, value: float) -> float:
        spread = self.spreads[column]
        return clipped((value - self.centres[column]) / spread, REACH) if spread > 0 else 0.0

    @inner
    def follow(self, column: int, moments: Moments) -> tuple[float, float]:
        """Catch up if need be. An old z-score is now `stretch * z + shift`; return those two."""
        centre, spread = moments.mean[column], moments.spread(column)
        old_centre, old_spread = self.centres[column], self.spreads[column]
        if abs(centre - old_centre) + abs(spread - old_spread) <= _SLACK * spread:
            return 1.0, 0.0
        self.centres[column], self.spreads[column] = centre, spread
        spread = max(spread, _SMALLEST_SPREAD)
        return old_spread / spread, (old_centre - centre) / spread
