"""How much of a limit is in use."""

from collections import Counter
from dataclasses import dataclass, field
from math import exp, inf, log
from typing import NamedTuple

from waitlens.model.records import Limit

_SLACK = 1e-6  # CPUs are fractions, and their sums drift
_DECAY_STEP = 300  # seconds, as schedulers too work out decayed use only now and then


class Stay(NamedTuple):
    """Where and until when a job runs, for the limits that count more than an amount."""

    nodes: tuple[str, ...] = ()
    due: float | None = None  # when its time limit runs out


NOWHERE = Stay()


@dataclass(eq=False, slots=True)
class Meter:
    """The use of one limit by those who share its amount. A cohort's meter is the parent of its members'."""

    limit: Limit
    share_of: str | None = None  # the tenant or owner, where each has the amount to themselves
    used: float = 0
    parent: "Meter | None" = None
    children: list["Meter"] = field(default_factory=list)
    cohort: list["Meter"] = field(default_factory=list)  # all that lend to each other, itself included

    def add(self, amount: float, stay: Stay, at: float) -> None:
        """A job begins to count, or with a negative amount ceases to."""
        self.used += amount

    def advance(self, at: float) -> None:
        """Only a budget changes with time alone."""

    def next_crossing(self, amount: float, at: float) -> float:
        """When `amount` may next come to fit, or cease to, with no job starting or ending."""
        return inf

    def available(self, idle: bool = False) -> float:
        """With `idle`, what would be if nothing ran."""
        if self.parent is None and not self.children:
            return self.limit.amount - (0 if idle else self.used) + _SLACK
        return self._available(idle) + _SLACK

    def binding(self, amount: float) -> "Meter":
        """For an amount that is not available: the meter whose own terms refuse it."""
        meter = self
        while meter.parent:
            if meter._own_room(False) + meter._may_draw(False) + _SLACK < amount:
                return meter
            meter = meter.parent
        # The whole tree is used up, unless some of it lies idle with those who will not lend it.
        keepers = [each for each in meter._below() if self not in each._below() and each._own_room(False)]
        if keepers and self.available() + sum(each._own_room(False) for each in keepers) >= amount:
            return max(keepers, key=lambda each: each._own_room(False))
        while not self.limit.amount and self.parent:  # its quota is all its cohort's
            self = self.parent
        return self

    def in_the_way(self, binding: "Meter") -> list["Meter"]:
        """Whose jobs to blame: the binding limit's own, and while its share is lent out, the borrowers."""
        if binding.children:
            return [each for each in binding._below() if not each.children]
        is_lent = binding is not self or self.used < self.limit.amount
        return [
            self,
            *(each for each in self.cohort if is_lent and each is not self and each.used > each.limit.amount),
        ]

    def _available(self, idle: bool) -> float:
        if self.parent is None:
            return self._quota() - self._use(idle)
        return self._own_room(idle) + min(self._may_draw(idle), self.parent._available(idle))

    def _quota(self) -> float:
        return self.limit.amount + sum(child._quota() - child._kept() for child in self.children)

    def _kept(self) -> float:
        return 0 if self.limit.lending_limit is None else max(0, self._quota() - self.limit.lending_limit)

    def _use(self, idle: bool) -> float:
        return (
            0
            if idle
            else self.used + sum(max(0, child._use(idle) - child._kept()) for child in self.children)
        )

    def _own_room(self, idle: bool) -> float:
        return max(0, self._kept() - self._use(idle))

    def _may_draw(self, idle: bool) -> float:
        """From its parent: what it put in and has not taken back, and what it may borrow."""
        if self.limit.borrowing_limit is None:
            return inf
        return self._quota() - max(self._kept(), self._use(idle)) + self.limit.borrowing_limit

    def _below(self) -> list["Meter"]:
        return [self, *(each for child in self.children for each in child._below())]


@dataclass(eq=False, slots=True)
class NodeMeter(Meter):
    """Two jobs on one node use one. A job whose nodes are not known counts all of its own."""

    _jobs_on: Counter[str] = field(default_factory=Counter)

    def add(self, amount: float, stay: Stay, at: float) -> None:
        before = len(self._jobs_on)
        self._jobs_on += dict.fromkeys(stay.nodes, 1 if amount > 0 else -1)
        self.used += len(self._jobs_on) - before if stay.nodes else amount


@dataclass(eq=False, slots=True)
class Budget(Meter):
    """Resource-seconds: those that running jobs may still use (`remaining`), or those that jobs have (`spent`)."""

    _held: float = 0
    _at: float | None = None

    def add(self, amount: float, stay: Stay, at: float) -> None:
        self.advance(at)
        if self.limit.measure == "spent":
            self._held += amount
        elif stay.due is not None:
            self._held += amount
            self.used += amount * (stay.due - at)

    def advance(self, at: float) -> None:
        passed, self._at = at - (at if self._at is None else self._at), at
        if self.limit.measure == "remaining":
            self.used -= self._held * passed
        elif self.limit.half_life:
            rate = log(2) / self.limit.half_life
            self.used += (self._held / rate - self.used) * (1 - exp(-rate * passed))
        else:
            self.used += self._held * passed

    def next_crossing(self, amount: float, at: float) -> float:
        if self.limit.half_life:
            return (at // _DECAY_STEP + 1) * _DECAY_STEP
        spare = self.available() - amount
        seconds = (
            spare / self._held * (1 if self.limit.measure == "spent" else -1) if self._held > _SLACK else -1
        )
        return at + int(seconds) + 1 if seconds >= 0 else inf


def meter_for(limit: Limit, share_of: str | None) -> Meter:
    return {"level": Meter, "distinct": NodeMeter}.get(limit.measure, Budget)(limit, share_of)
