"""Limits that held no job in the whole period."""

from waitlens.findings.finding import ADMINS, Detector, Finding
from waitlens.findings.quotas import lasting
from waitlens.findings.search import Search
from waitlens.model.wording import count, duration, listing

_NAMED = 12


def find(search: Search) -> Finding | None:
    if search.seconds < search.thresholds["period_seconds"] or not search.knows("jobs", "limits"):
        return None
    # A limit on one job's size turns jobs away at submission, and a cohort's quota is also what it lends.
    names = {
        limit.name
        for limit in search.site.limits
        if limit.per not in ("job", "node") and not limit.cohort and limit.amount and lasting(search, limit)
    }
    if not names:
        return None
    hit = search.rows(f"""select distinct m.name as rule from internal.limit_hits h
        join internal.meters m using (meter_no) join internal.attempts a using (attempt_no)
        where h.cluster = $cluster and a.waited_until > {search.began:d} and a.submitted_at < {search.ended:d}
        union select rule from internal.cause_seconds join internal.attempts a using (attempt_no)
        where a.cluster = $cluster and a.waited_until > {search.began:d} and a.submitted_at < {search.ended:d}""")
    unused = sorted(names - {row["rule"] for row in hit})
    if not unused:
        return None
    return Finding(
        f"{len(unused):,} of {count(len(names), 'limit')} held no job in {duration(search.seconds)}.",
        f"Remove the limit{'s' * (len(unused) > 1)} on {listing(unused)}, unless kept as a safeguard.",
        evidence=[f"Never hit: {listing(unused, _NAMED)}."],
    )


DETECTOR = Detector(
    pattern="rule_never_hit",
    title="Rules never hit",
    find=find,
    thresholds={"period_seconds": 14 * 86_400},
    stage="rules",
    owner=ADMINS,
    observe_days=28,
    rollback="Restore a limit if those whom it covered go past its old amount and others wait longer.",
    no_replay="These limits held no job, so removing them changes no wait.",
)
