"""Where a state goes on from when its log has lost entries, and what is reported."""

from service.log.fold import Fold
from service.stores.base import Extent, Gap, Place

_KEPT_GAPS = 20


def has_lost_tail(place: Place, extent: Extent) -> bool:
    """Whether the state has applied entries that the log no longer ends with, or ever had."""
    return (
        place.log == extent.log
        and not extent.reaches(place)
        and (extent.nearest is not None or extent.trimmed < place.passed)
    )


def surplus_after(place: Place, extent: Extent) -> int:
    """What a state's surplus would be, were it to go on with what is left of the log."""
    if place.log == extent.log and place.passed >= extent.trimmed:
        return place.surplus
    return place.surplus + place.passed - extent.trimmed


def bridged(fold: Fold, extent: Extent, now: float) -> Place:
    """The place from which the state can go on as it is."""
    place, position, passed, count = fold.place, 0, extent.trimmed, None
    if place.log != extent.log:
        cause = "flushed"
    elif has_lost_tail(place, extent):
        cause = "lost_tail"
        if extent.nearest:
            position, passed = extent.nearest, min(place.passed, extent.added)
    else:
        cause, position, count = "trimmed", place.position, extent.trimmed - place.passed
    gaps = (*place.gaps, _gap(fold, cause, count, now))[-_KEPT_GAPS:]
    return Place(position, extent.log, passed, place.surplus + place.passed - passed, gaps)


def with_lost_tail(fold: Fold, after: int, count: int | None) -> Place:
    """Each server that had applied some of the tail tells of it. The largest count is kept."""
    gap = _gap(fold, "lost_tail", count, fold.model.desk.clock) | {"after_entries": after}
    alike = [gap, *(g for g in fold.place.gaps if g.get("after_entries") == after)]
    others = [g for g in fold.place.gaps if g not in alike]
    largest = max(alike, key=lambda g: g["entries"] or 0)
    return fold.place._replace(gaps=(*others, largest)[-_KEPT_GAPS:])


def _gap(fold: Fold, cause: str, entries: int | None, time: float) -> Gap:
    return {"cause": cause, "entries": entries, "events": fold.model.scores.events, "time": time}
