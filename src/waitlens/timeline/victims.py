"""Line 3 of the ladder: when victims were leaving for a job."""

from collections import defaultdict

from waitlens.store.reads import preemptions
from waitlens.timeline.ladder import Verdict
from waitlens.timeline.site import Site

_KILL_WAIT = 30  # seconds by which a victim may outlast its grace time
_GRACE_UNKNOWN = 120  # assumed where no settings were loaded


def longest_grace(site: Site) -> int:
    """How far before a victim's end its preemptor's wait can be affected."""
    return int(max(site.ever_set("grace"), default=_GRACE_UNKNOWN)) + _KILL_WAIT


def leaving_for(site: Site, began: int, ended: int) -> dict[int, tuple[int, int, Verdict]]:
    """By the preemptor's attempt_no: from when until when, and for whom."""
    found = defaultdict(list)
    for victim in preemptions.victims(
        site.store, began - site.patience, ended + longest_grace(site), site.patience
    ):
        grace = _grace(site, victim.qos, victim.queue, victim.told_at)
        source = [victim.source_id, victim.line]
        found[victim.waiter].append((victim.told_at - grace, victim.gone_at, victim.job_id, grace, source))

    def summed(victims: list[tuple[int, int, str, int, list[int | None]]]) -> tuple[int, int, Verdict]:
        starts, ends, names, graces, sources = zip(*victims, strict=True)
        assumes = ("grace_inferred",) if any(graces) else ()
        verdict = Verdict(
            "matching", "preemption", "derived", assumes=assumes, blockers=tuple(dict.fromkeys(names))
        )
        return min(starts), max(ends), verdict._replace(source_id=sources[0][0], line=sources[0][1])

    return {waiter: summed(victims) for waiter, victims in found.items()}


def _grace(site: Site, qos: str | None, queue: str | None, at: int) -> int:
    """Seconds of warning that lie inside the victim's run, where nothing logs their start."""
    if not site.rules:
        return _GRACE_UNKNOWN
    levels = (("qos", qos), ("queue", queue), ("cluster", ""))
    grace = max(site.setting("grace", scope, name, at) or 0 for scope, name in levels)
    if (
        not grace
        and site.setting("preemption", at=at) == "qos"
        and site.setting("priority", "qos", qos, at) is None
    ):
        return _GRACE_UNKNOWN
    return int(grace) + _KILL_WAIT if grace else 0
