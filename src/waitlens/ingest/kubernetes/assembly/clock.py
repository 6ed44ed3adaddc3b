"""Dates changes that carry no time, such as an uncordon in an unstamped watch."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from waitlens.ingest.kubernetes.objects import Change


class Clock:
    """One etcd numbers all writes in order, so a change happened just before the next write that has a time."""

    def __init__(self, ticks: Iterable[Sequence[int]]) -> None:
        """Each tick is a second with the resourceVersions written in it."""
        self._revisions: list[int] = []
        self._times: list[int] = []
        for revision, time in sorted(
            (revision, time) for time, *revisions in ticks for revision in revisions
        ):
            if not self._times or time >= self._times[-1]:
                self._revisions.append(revision)
                self._times.append(time)

    def time(self, change: Change) -> int:
        if change.exact or not change.revision or not self._times:
            return change.at
        index = min(bisect_left(self._revisions, change.revision), len(self._times) - 1)
        return max(change.at, self._times[index])
