"""What a store covers, what it lacks, and how to fetch that."""

from datetime import datetime
from typing import Any

from waitlens.diagnosis.commands import how_to_get
from waitlens.model.vocabulary import COVERAGE
from waitlens.store.open import Store
from waitlens.timeline.site import TIMELESS, load_site

_EXAMPLES = 5


def status(store: Store) -> dict[str, Any]:
    [jobs] = store.dicts("""
        select count(*) as count, count(*) filter (state = 'pending') as pending,
            count(*) filter (state = 'running') as running, min(submitted_at) as first, max(submitted_at) as last
        from internal.jobs where cluster = $cluster
    """)
    first, last = jobs.pop("first"), jobs.pop("last")
    return {
        "cluster": store.cluster,
        "zone": str(store.zone),
        "as_of": _iso(store, store.as_of),
        "jobs": jobs | {"first_submitted_at": _iso(store, first), "last_submitted_at": _iso(store, last)},
        "explained": _explained(store),
        "coverage": [_coverage(store, what, first) for what in COVERAGE],
        "sources": store.dicts("""
            select format, count(*) as files, sum(used) as used, sum(skipped) as skipped, sum(rejected) as rejected,
                sum(lost_values) as lost_values
            from internal.sources where cluster = $cluster group by format order by used desc, format
        """),
        "unread": load_site(store).setting("unread", at=store.as_of) or {},
        "unlisted_jobs": _unlisted(store),
    }


def _coverage(store: Store, what: str, first_submission: int | None) -> dict[str, Any]:
    periods = store.rows(
        "select began_at, ended_at - 1 from internal.coverage where cluster = $cluster and what = $what order by 2",
        what=what,
    )
    gaps = (
        [] if periods and what in TIMELESS else _gaps(periods, first_submission or store.as_of, store.as_of)
    )
    return {
        "what": what,
        "about": COVERAGE[what],
        "covered": "no" if not periods else "partly" if gaps else "yes",
        "gaps": [{"from": _iso(store, began), "to": _iso(store, ended)} for began, ended in gaps],
        "commands": how_to_get(store, what, gaps[0][0] if gaps else None) if gaps or not periods else [],
    }


def _gaps(periods: list[tuple[int | None, int]], began: int, ended: int) -> list[tuple[int, int]]:
    """The parts of the store's whole period that lie in none of these."""
    gaps, reached = [], began
    for start, end in periods:
        if start is not None and start > reached:
            gaps.append((reached, start))
        reached = max(reached, end)
    return [*gaps, (reached, ended)] if reached < ended else gaps


def _explained(store: Store) -> float | None:
    """The share of all waiting time whose cause is known."""
    [(share,)] = store.rows("""
        select round(sum(seconds * (cause <> 'unknown')::int) / sum(seconds), 4)
        from internal.cause_seconds where cluster = $cluster and segment in ('submission', 'admission', 'matching')
    """)
    return None if share is None else float(share)


def _unlisted(store: Store) -> dict[str, Any]:
    """Jobs that logs mention and no listing of jobs has."""
    unlisted = """
        select job_id, min(happened_at) as seen_at from internal.events
        where cluster = $cluster and job_no is null and job_id is not null group by job_id
    """
    [(number, first_seen)] = store.rows(f"select count(*), min(seen_at) from ({unlisted})")
    examples = store.rows(f"{unlisted} order by seen_at, job_id limit {_EXAMPLES}")
    return {
        "count": number,
        "examples": [job_id for job_id, _ in examples],
        "commands": how_to_get(store, "jobs", first_seen) if number else [],
    }


def _iso(store: Store, time: int | None) -> str | None:
    return None if time is None else datetime.fromtimestamp(time, store.zone).isoformat()
