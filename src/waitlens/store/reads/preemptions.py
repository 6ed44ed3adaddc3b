"""Who was preempted for whom."""

from typing import NamedTuple

from waitlens.store.open import Store
from waitlens.store.reads.selection import PREEMPTED

_ANY = f"select 1 from internal.attempts where cluster = $cluster and {PREEMPTED} limit 1"
# A victim's preemptor is the job that a source names, else the highest-ranked one to take its nodes. The right
# to preempt comes with a queue or QOS, so between jobs that differ in those, priority is no bar.
_PAIRS = f"""(
with victims as (
    select a.attempt_no, a.job_id, a.priority, a.qos, a.queue, a.ran_until, a.source_id, a.line,
           coalesce(a.preempted_by, any_value(e.other_job)) as named,
           min(h.ended_at) as told_at, max(h.released_at) as gone_at, list(distinct h.node) as nodes
    from internal.attempts a
    join internal.holdings h using (attempt_no)
    left join internal.events e on e.attempt_no = a.attempt_no and e.kind = 'preempted'
    where a.cluster = $cluster and {PREEMPTED}
      and h.released_at >= $began and h.ended_at <= $ended
    group by a.attempt_no, a.job_id, a.priority, a.qos, a.queue, a.ran_until, a.source_id, a.line, a.preempted_by
), waiters as (
    select attempt_no, job_id, alias, priority, qos, queue, submitted_at, started_at, waited_until, node_names
    from internal.attempts where cluster = $cluster and waited_until >= $began and submitted_at <= $ended
), pairs as (
    select w.attempt_no as waiter, v.*, null as rank from victims v join waiters w on v.named in (w.job_id, w.alias)
    where w.submitted_at <= v.told_at + 1 and w.waited_until >= v.told_at
    union all
    select w.attempt_no, v.*, rank() over (partition by v.attempt_no order by is_alike, w.priority desc nulls last)
    from victims v join waiters w on w.started_at between v.told_at - 1 and v.gone_at + $patience,
        (select (w.queue, w.qos) is not distinct from (v.queue, v.qos) as is_alike)
    where v.named is null and w.submitted_at <= v.told_at and coalesce(w.priority >= v.priority or not is_alike, true)
      and w.job_id <> v.job_id
      and list_has_any(v.nodes, w.node_names)
)
select * from pairs where coalesce(rank, 1) = 1
) order by all"""


class Victim(NamedTuple):
    waiter: int  # the preemptor's attempt_no
    job_id: str
    qos: str | None
    queue: str | None
    told_at: int
    gone_at: int
    source_id: int | None
    line: int | None


def victims(store: Store, began: int, ended: int, patience: int) -> list[Victim]:
    return store.read(Victim, _PAIRS, began=began, ended=ended, patience=patience) if store.rows(_ANY) else []
