"""A job is preempted, comes back, and is preempted again."""

from waitlens.findings.finding import ADMINS, Detector, Finding, round_duration
from waitlens.findings.search import Row, Search
from waitlens.model.wording import duration


def find(search: Search) -> Finding | None:
    if search.job and search.job.attempts == 1:
        return None
    # One preemption fewer is a loop too, if the job spent longer queueing again than it had run.
    looping = search.affected(
        f"""
        with attempts as (
            select *, state = 'preempted' or preempted_by is not null as preempted, ran_until - started_at as ran,
                coalesce(ran % nullif(checkpoint_seconds, 0), ran) as unsaved
            from {search.theirs("attempts")}
        )
        select any_value(job_id) as job_id, count(*) filter (preempted) as times,
            max(ran) filter (preempted) as longest_run, coalesce(sum(unsaved) filter (preempted), 0) as lost,
            coalesce(sum(waited_until - submitted_at) filter (attempt > 1), 0) as queued_again,
            coalesce(sum(unsaved * held_{search.size}) filter (preempted), 0) as cost,
            bool_and(checkpoint_seconds is not null) as checkpoints
        from attempts where job_no in (select job_no from {search.jobs} where attempts > 1) group by job_no
        having times >= $preemptions
            or (times >= greatest($preemptions - 1, 2) and queued_again > sum(ran) filter (preempted))""",
        most="times",
    )
    if not looping.count:
        return None
    safe = round_duration(2 * max(looping.worst[0]["longest_run"] or 0, 30))
    unknown = not all(row["checkpoints"] for row in looping.worst)
    return Finding(
        f"Preemption hit {looping.jobs} again and again, up to {looping.most} times.",
        f"Protect a job from preemption for its first {duration(safe)}.",
        looping,
        _story,
        ["No source gives a checkpoint interval, so each preempted run counts as lost."] * unknown,
        {"preempt_exempt": safe},
    )


def _story(row: Row) -> str:
    return (
        f"was preempted {row['times']} times, lost {'' if row['checkpoints'] else 'up to '}{duration(row['lost'])} "
        f"of work and queued again for {duration(row['queued_again'])}"
    )


DETECTOR = Detector(
    pattern="preemption_loop",
    title="Preemption loop",
    find=find,
    thresholds={"preemptions": 3},
    in_diagnosis=True,
    cost_is="of lost work",
    stage="priority",
    owner=ADMINS,
    rollback="Roll back if the p90 wait of the jobs that preempt passes their target.",
)
