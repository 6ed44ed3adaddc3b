"""The ladder's questions, answered from tallies."""

from collections.abc import Callable

from waitlens.cluster.placement import Misplaced
from waitlens.timeline.candidates import Candidates
from waitlens.timeline.room import PlainRoom
from waitlens.timeline.sweep.tallies import FitWatch, Tally, Total


class CountedWatch(FitWatch):
    """A gang of equal members, for which the questions are comparisons."""

    __slots__ = ("_widen", "asked", "number", "open", "total", "unit", "whole", "wide", "wide_is_current")

    def __init__(
        self,
        candidates: Candidates,
        tallies: tuple[Tally, ...],
        asked: int,
        widen: Callable[["CountedWatch"], None],
    ) -> None:
        super().__init__(candidates)
        self.open, self.whole, self.wide = tallies
        self.number, self.unit, self.asked = candidates.whole[0].number, candidates.unit, asked
        self.total = Total(self.unit, 0)  # its group's, while it is watched
        # Most never get as far down the ladder as `wide`, so that is watched only once asked for.
        self._widen, self.wide_is_current = widen, self.wide is self.open

    def fits_when_empty(self) -> bool:
        return self.whole.empty >= self.number

    def fits_now(self) -> bool:
        return self.open.now >= self.number

    def fits_with_unreleased(self) -> bool:
        return self.open.now + self.open.unreleased >= self.number

    def fits_with_reserved(self) -> bool:
        return self.whole.now + self.whole.unreleased >= self.number

    def fits_with_unavailable(self) -> bool:
        return self.whole.now + self.whole.unreleased + self.whole.unavailable >= self.number

    def misplaced(self) -> Misplaced | None:
        return None

    def has_enough_free(self) -> bool:
        return self.total.free >= self.asked

    def fits_unconstrained(self) -> bool:
        if not self.wide_is_current:
            self._widen(self)
        return self.wide.now >= self.number


class RuledWatch(CountedWatch):
    """The same under rules of placement or exclusive owners. Nodes are tried only where the counts do not say no."""

    __slots__ = ("_ever_fits", "room")

    room: PlainRoom
    _ever_fits: tuple[int, bool]

    def under(self, room: PlainRoom) -> "RuledWatch":
        self.room, self._ever_fits = room, (-1, False)
        return self

    def fits_when_empty(self) -> bool:
        if self._ever_fits[0] != self.whole.empty:  # nodes came or went
            self._ever_fits = self.whole.empty, super().fits_when_empty() and self.room.fits_when_empty()
        return self._ever_fits[1]

    def fits_now(self) -> bool:
        return super().fits_now() and self.room.fits_now()

    def fits_with_unreleased(self) -> bool:
        return (
            self.open.unreleased > 0 and super().fits_with_unreleased() and self.room.fits_with_unreleased()
        )

    def fits_with_reserved(self) -> bool:
        return self.whole is not self.open and super().fits_with_reserved() and self.room.fits_with_reserved()

    def fits_with_unavailable(self) -> bool:
        return (
            self.whole.unavailable > 0
            and super().fits_with_unavailable()
            and self.room.fits_with_unavailable()
        )

    def misplaced(self) -> Misplaced | None:
        return self.room.misplaced() if super().fits_now() else None

    def fits_unconstrained(self) -> bool:
        return super().fits_unconstrained() and self.room.fits_unconstrained()
