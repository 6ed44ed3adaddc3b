"""A rule that was meant to end is still in force."""

from waitlens.findings.finding import ADMINS, Detector, Finding
from waitlens.findings.search import Affected, Row, Search
from waitlens.model.wording import count, duration, listing

_NAMED = 5


def find(search: Search) -> Finding | None:
    if search.job and not search.spent_on("quota", "policy"):
        return None
    overdue = search.rows(f"""
        select name, min(expires_at) as expires_at, max(until) as until, bool_or(valid_until is null) as in_force,
            bool_or(is_limit) as is_limit
        from (
            select *, least(coalesce(valid_until, {search.ended:d}), {search.ended:d}) as until from (
                select cluster, name, expires_at, valid_until, true as is_limit from internal.limits
                union all
                select cluster, concat_ws(' of ', key, nullif(name, '')), expires_at, valid_until, false
                from internal.settings
            )
        )
        where cluster = $cluster and until > {search.began:d} and until > expires_at + $grace_seconds
        group by name having in_force order by expires_at, name""")
    held = _held(search, overdue) if overdue else Affected()
    if not overdue or (search.job and not held.count):
        return None
    names = [row["name"] for row in overdue]
    return Finding(
        f"{count(len(names), 'exception')} stayed in force past {'its' if len(names) == 1 else 'their'} "
        f"expiry: {listing(names)}.",
        f"Remove or renew the exception{'s' * (len(names) > 1)} {listing(names)}.",
        held,
        lambda row: f"was held for {duration(row['seconds'])} by {row['rule']}, which was past its expiry",
        [
            f"{row['name']} was meant to end on {search.date(row['expires_at'])}, "
            f"and was in force {duration(row['until'] - row['expires_at'])} later."
            for row in overdue[:_NAMED]
        ],
        _undone(search, overdue),
    )


def _held(search: Search, overdue: list[Row]) -> Affected:
    return search.affected(
        f"""select job_id, max(rule) as rule, sum(ended - greatest(began_at, expired)) as seconds,
                seconds * size as cost
            from (select job_no, rule, began_at, ended_at as ended from {search.theirs("caused")})
            join (select unnest($names) as rule, unnest($times) as expired) using (rule)
            join {search.jobs} using (job_no)
            where ended > expired group by job_no, job_id, size""",
        names=[row["name"] for row in overdue],
        times=[row["expires_at"] for row in overdue],
    )


def _undone(search: Search, overdue: list[Row]) -> dict[str, object]:
    """A quota goes back to what it was before the exception. Any other limit is lifted."""
    changes: dict[str, object] = {}
    for name in (row["name"] for row in overdue if row["is_limit"]):
        regular = [limit for limit in search.site.limits if limit.name == name and limit.expires_at is None]
        quotas = [limit for limit in regular if limit.resource == "gpus" and limit.valid_until]
        if quotas:
            changes[f"quota.{name}.gpus"] = max(quotas, key=lambda limit: limit.valid_until or 0).amount
        elif not regular:
            changes[f"limit.{name}.enforced"] = False
    return changes


DETECTOR = Detector(
    pattern="expired_exception",
    title="Exceptions past their expiry",
    find=find,
    thresholds={"grace_seconds": 0},
    in_diagnosis=True,
    cost_is="of waiting for an expired rule",
    stage="rules",
    owner=ADMINS,
    observe_days=7,
    rollback="Restore it, with a new expiry, if its owner shows that the reason for it still holds.",
    no_replay="No source says what the rule was before the exception.",
)
