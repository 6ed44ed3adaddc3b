"""How long jobs waited, in total and by group, beside the previous period."""

from waitlens.review.groups import Grouping, groupings
from waitlens.review.scope import JOBS, Data, Scope

_STATISTICS = """
    count(*) as jobs, count(started_at) as started, count(*) - count(started_at) as never_started,
    quantile_cont(wait_seconds::double, [0.5, 0.9, 0.99]) filter (started_at is not null) as quantiles,
    avg(wait_seconds) filter (started_at is not null) as mean,
    max(wait_seconds) filter (started_at is not null) as max"""


def totals(scope: Scope) -> Data | None:
    """None for a period without jobs."""
    return _groups(scope, Grouping("'all'")).get("all")


def groups(scope: Scope, previous: Scope) -> dict[str, list[Data]]:
    found = {}
    for by, grouping in groupings(scope).items():
        now, before = _groups(scope, grouping), _groups(previous, grouping)
        found[by] = [{"name": name, **group, "previous": before.get(name)} for name, group in now.items()]
    return found


def _groups(scope: Scope, grouping: Grouping) -> dict[str, Data]:
    """A small group also lists the jobs that its statistics would stand for."""
    rows = scope.dicts(f"""
        select {grouping.name} as group_name, {_STATISTICS}
        from {JOBS} group by group_name order by {grouping.order}, group_name""")
    small: dict[str, list[Data]] = {
        row["group_name"]: [] for row in rows if row["started"] < scope.settings.review.small_group
    }
    if small:
        query = f"""
            select {grouping.name} as group_name, job_id as job, wait_seconds from {JOBS}
            where started_at is not null and group_name in (select unnest($names))
            order by wait_seconds desc, job_id"""
        for job in scope.dicts(query, names=list(small)):
            small[job.pop("group_name")].append(job)
    return {(name := row.pop("group_name")): {**_with_wait(row), "few": small.get(name)} for row in rows}


def _with_wait(row: Data) -> Data:
    median, p90, p99 = row.pop("quantiles") or (None, None, None)
    wait = {"median": median, "p90": p90, "p99": p99, "mean": row.pop("mean"), "max": row.pop("max")}
    return {**row, "wait": {name: value and round(value, 3) for name, value in wait.items()}}
