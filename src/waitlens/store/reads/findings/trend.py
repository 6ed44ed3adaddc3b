"""How the waits of a kind of job differ between the halves of a period."""

from typing import Final

from waitlens.store.reads.selection import Hit, Row

BUSY: Final = """select began_at, ended_at, $size as busy from internal.holdings
    where cluster = $cluster and began_at < $ended and ended_at > $began and $size > 0"""
_SLACK = 60  # seconds added to both sides of a ratio, so that 2 s against 20 s is no change
_WAITS = """(
    select job_no, job_id, size, queued_seconds as seconds, submitted_at >= ($began + $ended) // 2 as late,
        submitted_at >= ($began + 3 * $ended) // 4 as latest, unnest(['size', 'queue', 'tenant']) as dimension,
        unnest([if(size >= $large, 'large', 'small'), queue, tenant]) as name
    from $their_jobs where size > 0 and seconds is not null)"""


class Sizes(Row):
    last: int  # submission
    large: float | None  # from the 0.9 quantile on

    SQL = """select max(submitted_at) as last, greatest(quantile_disc(size, 0.9), min(size) + 1) as large
        from $their_jobs where size > 0"""


class Shift(Row):
    """A group whose p90 was up in both of the last two quarters, and whose mean grew faster than that of the rest."""

    dimension: str
    name: str
    before: float
    after: float
    others_before: float
    others_after: float
    cost: float

    SQL = f"""with groups as (
            select dimension, name, count(*) filter (not late) as early_jobs, count(*) filter (late) as late_jobs,
                coalesce(sum(seconds) filter (not late), 0) as early_sum,
                coalesce(sum(seconds) filter (late), 0) as late_sum,
                quantile_cont(seconds, 0.9) filter (not late) as before,
                quantile_cont(seconds, 0.9) filter (late) as after,
                least(coalesce(quantile_cont(seconds, 0.9) filter (late and not latest), 0),
                      coalesce(quantile_cont(seconds, 0.9) filter (latest), 0)) as sustained,
                sum(seconds * size) filter (late) - avg(seconds) filter (not late) * sum(size) filter (late) as cost
            from {_WAITS} group by all
        )
        select *, (sum(early_sum) over kin - early_sum) / nullif(sum(early_jobs) over kin - early_jobs, 0)
            as others_before,
            (sum(late_sum) over kin - late_sum) / nullif(sum(late_jobs) over kin - late_jobs, 0) as others_after
        from groups window kin as (partition by dimension)
        qualify name is not null and least(early_jobs, late_jobs) >= $jobs and cost > 0
            and least(early_jobs / sum(early_jobs) over kin, late_jobs / sum(late_jobs) over kin) >= $job_share
            and sustained + {_SLACK} >= $growth * (before + {_SLACK})
            and (late_sum / late_jobs + {_SLACK}) / (early_sum / early_jobs + {_SLACK})
                >= $growth * greatest((others_after + {_SLACK}) / (others_before + {_SLACK}), 1)
            and others_before is not null and others_after is not null
        order by cost desc, dimension, name"""


class Shifted(Hit):
    SQL = f"select *, seconds * size as cost from {_WAITS} where late and dimension = $dimension and name = $name"
