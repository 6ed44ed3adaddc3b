"""Time limits far above the run times, which keep jobs out of the gaps that they would have fitted."""

from dataclasses import replace

from waitlens.findings.finding import OWNERS, Detector, Finding
from waitlens.findings.search import Affected, Row, Search
from waitlens.findings.waits import is_worth_a_look
from waitlens.model.wording import count, duration, listing

_FINISHED = "state = 'completed' and attempts = 1 and time_limit > 0 and run_seconds > 0"
_LOOSE = f"{_FINISHED} and run_seconds <= $used_share * time_limit"


def find(search: Search) -> Finding | None:
    if search.job and not is_worth_a_look(search, ["priority"]):
        return None
    if search.site.setting("backfill") == "none":
        return None
    overall = search.row(f"""
        select count(*) as jobs, count(*) filter ({_LOOSE}) as loose, median(run_seconds / time_limit) as used
        from {search.jobs} where {_FINISHED}""")
    fewest = 1 if search.job else search.thresholds["jobs"]
    if overall["loose"] < max(fewest, search.thresholds["job_share"] * overall["jobs"], 1):
        return None
    delayed = search.affected(f"""
        select job_id, time_limit, run_seconds, sum(seconds) as seconds, sum(seconds) * size as cost
        from {search.theirs("cause_seconds")} spent join (select * from {search.jobs} where {_LOOSE}) using (job_no)
        where spent.cause = 'priority' group by job_no, job_id, size, time_limit, run_seconds""")
    causes_known = search.share_of_queued("unknown") < 0.5
    if causes_known and not delayed.count:
        return None
    return Finding(
        f"{overall['loose'] / overall['jobs']:.0%} of the completed jobs used at most "
        f"{search.thresholds['used_share']:.0%} of their time limit, and the median job used {overall['used']:.0%}.",
        "Get time limits within twice the run time, so that more jobs can backfill.",
        delayed if causes_known else _loosest(search),
        _story if causes_known else None,
        [] if search.job else _tenants(search),
        {"accurate_limits": 2},
    )


def _loosest(search: Search) -> Affected:
    """Without causes, what the limits cost is not known."""
    loose = search.affected(
        f"select job_id, size * (time_limit - run_seconds) as cost from {search.jobs} where {_LOOSE}"
    )
    return replace(loose, cost=None)


def _story(row: Row) -> str:
    return (
        f"asked for {duration(row['time_limit'])} and ran {duration(row['run_seconds'])}, after waiting "
        f"{duration(row['seconds'])} beside free nodes that a shorter job might have had"
    )


def _tenants(search: Search) -> list[str]:
    rows = search.rows(f"""
        select tenant, count(*) as jobs from {search.jobs} where {_LOOSE} and tenant is not null
        group by tenant order by sum(size * (time_limit - run_seconds)) desc, tenant limit 3""")
    tenants = [f"{row['tenant']} ({count(row['jobs'], 'job')})" for row in rows]
    return [f"The tenants that left the most time unused are {listing(tenants)}."] if tenants else []


DETECTOR = Detector(
    pattern="loose_time_limits",
    title="Over-requested time limits",
    find=find,
    thresholds={"min_seconds": 30, "wait_share": 0.5, "used_share": 0.2, "job_share": 0.3, "jobs": 20},
    in_diagnosis=True,
    cost_is="of waiting beside free nodes",
    weight=0.5,  # only some of those gaps would have been long enough
    stage="shapes",
    owner=OWNERS,
    observe_days=28,
    rollback="Roll back if the share of jobs that run out of time rises by 2 points.",
)
