"""Line 3 of the ladder: when victims were leaving for a job."""

from collections import defaultdict

from waitlens.timeline.ladder import Verdict
from waitlens.timeline.site import Site

_KILL_WAIT = 30  # seconds by which a victim may outlast its grace time
_GRACE_UNKNOWN = 120  # assumed where no settings were loaded

_ANY = """
select 1 from internal.attempts where cluster = $cluster and (state = 'preempted' or preempted_by is not null) limit 1
"""
# A victim's preemptor is the job that a source names, else the highest-ranked one to take its nodes.
_PAIRS = """
with victims as (
    select a.attempt_no, a.job_id, a.priority, a.qos, a.queue, a.ran_until, a.source_id, a.line,
           coalesce(a.preempted_by, any_value(e.other_job)) as named,
           min(h.ended_at) as told_at, max(h.released_at) as gone_at, list(distinct h.node) as nodes
    from internal.attempts a
    join internal.holdings h using (attempt_no)
    left join internal.events e on e.attempt_no = a.attempt_no and e.kind = 'preempted'
    where a.cluster = $cluster and (a.state = 'preempted' or a.preempted_by is not null)
      and h.released_at >= $began and h.ended_at <= $ended
    group by a.attempt_no, a.job_id, a.priority, a.qos, a.queue, a.ran_until, a.source_id, a.line, a.preempted_by
), waiters as (
    select attempt_no, job_id, alias, priority, submitted_at, started_at, waited_until, node_names
    from internal.attempts where cluster = $cluster and waited_until >= $began and submitted_at <= $ended
), pairs as (
    select w.attempt_no as waiter, v.*, null as rank from victims v join waiters w on v.named in (w.job_id, w.alias)
    where w.submitted_at <= v.told_at + 1 and w.waited_until >= v.told_at
    union all
    select w.attempt_no, v.*, rank() over (partition by v.attempt_no order by w.priority desc nulls last)
    from victims v join waiters w on w.started_at between v.told_at - 1 and v.gone_at + $patience
    where v.named is null and w.submitted_at <= v.told_at and coalesce(w.priority >= v.priority, true)
      and w.job_id <> v.job_id
      and list_has_any(v.nodes, w.node_names)
)
select waiter, job_id, qos, queue, told_at, gone_at, source_id, line from pairs where coalesce(rank, 1) = 1 order by all
"""


def longest_grace(site: Site) -> int:
    """How far before a victim's end its preemptor's wait can be affected."""
    graces = [float(setting.value) for setting in site.settings if setting.key == "grace"]
    return int(max(graces, default=_GRACE_UNKNOWN)) + _KILL_WAIT


def leaving_for(site: Site, began: int, ended: int, patience: int) -> dict[int, tuple[int, int, Verdict]]:
    """By the preemptor's attempt_no: from when until when, and for whom."""
    if not site.store.rows(_ANY):
        return {}
    reach = longest_grace(site)
    found = defaultdict(list)
    for waiter, job_id, qos, queue, told_at, gone_at, *source in site.store.rows(
        _PAIRS, began=began - patience, ended=ended + reach, patience=patience
    ):
        grace = _grace(site, qos, queue, told_at)
        found[waiter].append((told_at - grace, gone_at, job_id, grace, source))

    def summed(victims: list[tuple[int, int, str, int, list[int]]]) -> tuple[int, int, Verdict]:
        starts, ends, names, graces, sources = zip(*victims, strict=True)
        assumes = ("grace_inferred",) if any(graces) else ()
        verdict = Verdict(
            "matching", "preemption", "derived", assumes=assumes, blockers=tuple(dict.fromkeys(names))
        )
        return min(starts), max(ends), verdict._replace(source_id=sources[0][0], line=sources[0][1])

    return {waiter: summed(victims) for waiter, victims in found.items()}


def _grace(site: Site, qos: str | None, queue: str | None, at: int) -> int:
    """Seconds of warning that lie inside the victim's run, where nothing logs their start."""
    if not site.settings:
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
