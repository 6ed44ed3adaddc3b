"""When each job may queue, without peeking: a wait that another job's end ended follows that job instead."""

from collections import defaultdict
from functools import cached_property
from math import inf
from typing import Final, NamedTuple

from waitlens.model.causes import HOLDS, STAMP_SECONDS
from waitlens.replay.world import Submission

_NOTICE_SECONDS: Final = 60  # a scheduler may take a pass to notice that a parent ended


class Gate(NamedTuple):
    """What the record says of a job's first wait."""

    cause: str | None
    eligible_at: int | None
    depends_on: list[str] | None
    started_at: int | None
    holds: tuple[tuple[float, float], ...]


class Gates:
    def __init__(self, submissions: list[Submission], ends: list[int | None]) -> None:
        self._submissions, self._ends = submissions, ends  # a job that has not ended has None
        self.inferred = 0

    def apply(self, spec: Submission, gate: Gate) -> Submission:
        eligible_at = float(gate.eligible_at) if gate.eligible_at is not None else inf if gate.cause else 0
        parents: tuple[int, ...] = ()
        if gate.holds and gate.cause in (None, "unknown", *HOLDS):
            eligible_at = 0  # the holds have their own times, and before them it competed
        elif spec.array_limit and gate.cause == "policy":
            eligible_at = 0
        if gate.depends_on:
            parents, eligible_at = self._named_parents(spec, gate, eligible_at)
        elif gate.cause in (None, "dependency", "policy") and eligible_at < inf:
            if eligible_at <= spec.submitted_at + STAMP_SECONDS:
                eligible_at = 0
            elif parents := self._ended_just_then(spec, int(eligible_at)):
                eligible_at = 0
                self.inferred += 1
        return spec._replace(eligible_at=eligible_at, parents=parents, holds=gate.holds)

    def _named_parents(
        self, spec: Submission, gate: Gate, eligible_at: float
    ) -> tuple[tuple[int, ...], float]:
        named = [no for name in gate.depends_on or () for no in self._named(name, spec)]
        # One that outlasted the wait only had to start, or was one of several of which any would do.
        let_go = gate.eligible_at or gate.started_at or inf
        parents = tuple(no for no in named if (self._ends[no] or inf) <= let_go + STAMP_SECONDS)
        last_end = max((self._ends[no] or inf for no in parents), default=-inf)
        follows_them = gate.cause in (None, "dependency") and eligible_at <= last_end + _NOTICE_SECONDS
        return parents, 0 if follows_them else eligible_at

    def _named(self, name: str, child: Submission) -> list[int]:
        """An array's id means all of its tasks. A reused id means the latest job before the child."""
        if tasks := self._arrays.get(name):
            return [no for no in tasks if no != child.no]
        jobs = [no for no in self._ids.get(name, ()) if no != child.no]
        return [no for no in jobs if no < child.no][-1:] or jobs[:1]

    def _ended_just_then(self, spec: Submission, eligible_at: int) -> tuple[int, ...]:
        for end in range(eligible_at, eligible_at - STAMP_SECONDS - 1, -1):
            if earlier := [no for no in self._ending.get((spec.owner, end), ()) if no < spec.no]:
                return tuple(earlier[:1] if spec.array_id else earlier)
        return ()

    @cached_property
    def _ids(self) -> dict[str, list[int]]:
        ids = defaultdict(list)
        for spec in self._submissions:
            ids[spec.job_id].append(spec.no)
        return ids

    @cached_property
    def _arrays(self) -> dict[str, list[int]]:
        arrays = defaultdict(list)
        for spec in self._submissions:
            if spec.array_id:
                arrays[spec.array_id].append(spec.no)
        return arrays

    @cached_property
    def _ending(self) -> dict[tuple[str | None, int], list[int]]:
        ending: dict[tuple[str | None, int], list[int]] = defaultdict(list)
        for spec, end in zip(self._submissions, self._ends, strict=True):
            if end is not None and spec.owner:
                ending[spec.owner, end].append(spec.no)
        return ending
