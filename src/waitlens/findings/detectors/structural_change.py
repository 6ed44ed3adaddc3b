"""One kind of job waits much longer than it used to, while utilisation stays flat."""

from dataclasses import replace

from waitlens.findings.finding import PLATFORM, Detector, Finding
from waitlens.findings.search import MOST_LISTED, Affected, Row, Search
from waitlens.findings.slices import sliced
from waitlens.model.wording import duration

_SLACK_SECONDS = 60  # added to both sides of a ratio, so that 2 s against 20 s is no change
_LARGE = 0.9  # the quantile of size from which a job is large


def find(search: Search) -> Finding | None:
    limits = search.thresholds
    ends = search.row(
        f"select max(submitted_at) as last, quantile_disc(size, {_LARGE}) filter (size > 0) as large, "
        f"min(size) filter (size > 0) as least from {search.jobs}"
    )
    if ends["large"] is None or ends["last"] - search.began < limits["period_seconds"]:
        return None
    # After the last submission the cluster only drains.
    search, large = replace(search, ended=ends["last"] + 1), max(ends["large"], ends["least"] + 1)
    groups = {"size": f"if(size >= {large}, 'large', 'small')", "queue": "queue", "tenant": "tenant"}
    shifts = [row for by, group in groups.items() for row in _shifts(search, by, group)]
    if not shifts:
        return None
    before, after = _busy(search)
    if not before or after > (1 + limits["flat_share"]) * before:
        return None

    worst = max(shifts, key=lambda row: row["cost"])
    who = _who(search, worst, large)
    return Finding(
        f"{_change(search, worst, large)}, while use of the cluster changed by {after / before - 1:+.0%}.",
        f"Find what changed for {who} around {search.date(search.began + search.seconds // 2)}, with waitlens compare.",
        Affected([{"job_id": job} for job in worst["worst"]], worst["late_jobs"], worst["cost"]),
        evidence=[
            f"On average {search.amount(before)} were in use in the first half of the period, "
            f"and {search.amount(after)} in the second.",
            f"The mean wait of all other jobs went from {duration(worst['others_before'])} "
            f"to {duration(worst['others_after'])}.",
            *[f"{_change(search, row, large)}." for row in shifts if row is not worst][:2],
        ],
    )


def _shifts(search: Search, by: str, group: str) -> list[Row]:
    """Groups whose p90 was up in both of the last two quarters, and whose mean grew faster than that of the others."""
    middle, slack = search.began + search.seconds // 2, _SLACK_SECONDS
    return search.rows(f"""
        with waits as (
            select {group} as name, job_id, size, queued_seconds as wait, submitted_at >= {middle:d} as late,
                submitted_at >= {middle + search.seconds // 4:d} as latest
            from {search.jobs} where size > 0 and wait is not null
        ), groups as (
            select name, count(*) filter (not late) as early_jobs, count(*) filter (late) as late_jobs,
                coalesce(sum(wait) filter (not late), 0) as early_sum, coalesce(sum(wait) filter (late), 0) as late_sum,
                quantile_cont(wait, 0.9) filter (not late) as before, quantile_cont(wait, 0.9) filter (late) as after,
                least(coalesce(quantile_cont(wait, 0.9) filter (late and not latest), 0),
                      coalesce(quantile_cont(wait, 0.9) filter (latest), 0)) as sustained,
                arg_max(job_id, wait * size, {MOST_LISTED}) filter (late) as worst,
                sum(wait * size) filter (late) - avg(wait) filter (not late) * sum(size) filter (late) as cost
            from waits group by name
        )
        select *, '{by}' as by,
            (sum(early_sum) over () - early_sum) / nullif(sum(early_jobs) over () - early_jobs, 0) as others_before,
            (sum(late_sum) over () - late_sum) / nullif(sum(late_jobs) over () - late_jobs, 0) as others_after
        from groups
        qualify name is not null and least(early_jobs, late_jobs) >= $jobs and cost > 0
            and least(early_jobs / sum(early_jobs) over (), late_jobs / sum(late_jobs) over ()) >= $job_share
            and sustained + {slack} >= $growth * (before + {slack})
            and (late_sum / late_jobs + {slack}) / (early_sum / early_jobs + {slack})
                >= $growth * greatest((others_after + {slack}) / (others_before + {slack}), 1)
            and others_before is not null and others_after is not null
        order by cost desc, name""")


def _busy(search: Search) -> tuple[float, float]:
    rows = search.rows(f"""select slice, sum(held_{search.size} * part) as busy
        from {sliced(search, 2, "started_at", "ran_until")} group by slice""")
    busy = {row["slice"]: row["busy"] or 0 for row in rows}
    return busy.get(0, 0), busy.get(1, 0)


def _who(search: Search, row: Row, large: float) -> str:
    if row["by"] != "size":
        return f"jobs of {row['by']} {row['name']}"
    return (
        f"jobs of {search.amount(large)} or more"
        if row["name"] == "large"
        else f"jobs under {search.amount(large)}"
    )


def _change(search: Search, row: Row, large: float) -> str:
    return (
        f"The p90 wait of {_who(search, row, large)} rose from {duration(row['before'])} in the first half "
        f"of the period to {duration(row['after'])} in the second"
    )


DETECTOR = Detector(
    pattern="structural_change",
    title="Structural change",
    find=find,
    thresholds={"period_seconds": 7 * 86_400, "jobs": 30, "job_share": 0.02, "growth": 2, "flat_share": 0.05},
    cost_is="of waiting above the first half's level",
    stage="shapes",
    owner=PLATFORM,
    observe_days=28,
    rollback="Undo the change that you find, and see whether the wait returns to its old level.",
    no_replay="There is no change to replay until its cause is found.",
)
