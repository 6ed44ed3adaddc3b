"""Owners cancel waiting jobs and submit them again, which only loses their place in line."""

from waitlens.findings.finding import PLATFORM, Detector, Finding
from waitlens.findings.search import DAY, Row, Search
from waitlens.model.wording import count, duration


def find(search: Search) -> Finding | None:
    if search.job and not search.rows(f"select 1 from {search.theirs('events')} where kind = 'resubmitted'"):
        return None
    window = round(search.thresholds["window_seconds"])
    near = f"between {search.began - window} and {search.ended + window}"
    churned = search.affected(
        f"""
        with again as (
            select job_no, happened_at, other_job, count(*) over (
                partition by owner order by happened_at range between {window} preceding and {window} following
            ) as times
            from internal.events e join internal.jobs j using (job_no)
            where e.cluster = $cluster and kind = 'resubmitted' and submitted_at {near} and happened_at {near}
        ), given_up as (
            select job_id as given_up_id, submitted_at as first_at, queued_seconds as lost from internal.jobs
            where cluster = $cluster and state = 'cancelled' and started_at is null
        )
        select job_id, owner, other_job, times, coalesce(lost, 0) as waited, waited * size as cost
        from again asof left join given_up on other_job = given_up_id and happened_at >= first_at
        join {search.jobs} using (job_no)
        where times >= $resubmissions""",
        most="times",
    )
    if not churned.count:
        return None
    return Finding(
        f"{churned.jobs} replaced one that the owner had cancelled while it waited, in bursts of up to "
        f"{churned.most:,}.",
        "Show owners why a job waits and when it should start, since submitting it again loses its place.",
        churned,
        _story,
    )


def _story(row: Row) -> str:
    return (
        f"replaced {row['other_job'] or 'a job'}, which had queued for {duration(row['waited'])}: one of "
        f"{count(row['times'], 'resubmission')} by {row['owner'] or 'its owner'} around that time"
    )


DETECTOR = Detector(
    pattern="resubmission_churn",
    title="Resubmission churn",
    find=find,
    thresholds={"resubmissions": 3, "window_seconds": DAY},
    in_diagnosis=True,
    cost_is="of waiting that was thrown away",
    weight=0.2,
    stage="shapes",
    owner=PLATFORM,
    observe_days=28,
    rollback="Nothing to roll back. Try something else if resubmissions have not halved.",
    no_replay="The replay takes owners' behaviour as recorded.",
)
