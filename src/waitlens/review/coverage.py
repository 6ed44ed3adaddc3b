"""What the review rests on, and what it lacks."""

from collections.abc import Callable

from waitlens.model.vocabulary import ASSUMPTIONS, COVERAGE
from waitlens.review.scope import JOBS, Data, Scope

HowToGet = Callable[[str], list[str]]  # a key of vocabulary.COVERAGE -> the commands that fetch it


def coverage(scope: Scope, how_to_get: HowToGet) -> Data:
    formats = scope.dicts("""
        select format, count(*) as files, sum(rejected) as rejected
        from internal.sources where cluster = $cluster group by format order by format""")
    jobs = scope.one(f"""
        select epoch(max(submitted_at))::bigint as last, count(*) filter (coalesce(gpus, 0) = 0) as without_gpus
        from {JOBS}""")
    covered = {what: scope.covered_share(what) for what in COVERAGE}
    return {
        "from": scope.time(scope.seen.began),
        "to": scope.time(scope.seen.ended),
        "all_jobs": _all_jobs(scope),
        "last_submission": scope.time(jobs["last"]),
        "jobs_without_gpus": jobs["without_gpus"] if scope.size == "gpus" else None,
        "nodes": scope.site.node_knowledge,
        "formats": formats,
        "sources": [
            {
                "what": what,
                "about": COVERAGE[what],
                "share": part,
                "commands": [] if part else how_to_get(what),
            }
            for what, part in covered.items()
        ],
        "assumptions": _assumptions(scope),
    }


def _all_jobs(scope: Scope) -> Data | None:
    """When the sources list every job, and what share of the period that is. None if never."""
    if not (parts := scope.covered("jobs")):
        return None
    began, ended = min(part.began for part in parts), max(part.ended for part in parts)
    return {"from": scope.time(began), "to": scope.time(ended), "share": scope.listed_share}


def _assumptions(scope: Scope) -> list[Data]:
    """Those of any stretch in the period."""
    during = "where cluster = $cluster and began_at < $ended and ended_at > $began"
    rows = scope.dicts(f"""
        select distinct assumes from internal.verdicts where verdict_no in (
            select verdict_no from internal.stretch_rows {during}
            union select verdict_no from internal.track_rows {during})""")
    made = {name for row in rows for name in (row["assumes"] or "").split(",")}
    return [{"name": name, "says": says} for name, says in ASSUMPTIONS.items() if name in made]
