"""What the review rests on, and what it lacks."""

from collections.abc import Callable

from waitlens.model.vocabulary import ASSUMPTIONS, COVERAGE
from waitlens.review.scope import JOBS, Data, Scope
from waitlens.timeline.site import TIMELESS

HowToGet = Callable[[str], list[str]]  # a key of vocabulary.COVERAGE -> the commands that fetch it


def coverage(scope: Scope, how_to_get: HowToGet) -> Data:
    formats = scope.dicts("""
        select format, count(*) as files, sum(rejected) as rejected
        from internal.sources where cluster = $cluster group by format order by format""")
    covered = {what: _covered_share(scope, what) for what in COVERAGE}
    return {
        "from": scope.time(scope.seen.began),
        "to": scope.time(scope.seen.ended),
        "last_submission": scope.time(
            scope.one(f"select epoch(max(submitted_at))::bigint as last from {JOBS}")["last"]
        ),
        "nodes": scope.site.picture,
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


def _covered_share(scope: Scope, what: str) -> float:
    if what == "nodes":
        return float(scope.site.picture == "nodes")  # a pool's size is no list of nodes
    seen = scope.seen
    spans = [(began, ended) for kind, began, ended in scope.site.coverage if kind == what]
    if spans and what in TIMELESS:
        return 1
    covered, reached = 0, seen.began
    for began, ended in sorted((began or 0, min(ended or seen.ended, seen.ended)) for began, ended in spans):
        covered += max(0, ended - max(began, reached))
        reached = max(reached, ended)
    return covered / seen.seconds


def _assumptions(scope: Scope) -> list[Data]:
    """Those of any stretch in the period."""
    during = "where cluster = $cluster and began_at < $ended and ended_at > $began"
    rows = scope.dicts(
        f"select assumes from internal.stretches {during} union select assumes from internal.tracks {during}"
    )
    made = {name for row in rows for name in (row["assumes"] or "").split(",")}
    return [{"name": name, "says": says} for name, says in ASSUMPTIONS.items() if name in made]
