"""Finds the jobs to look at."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from waitlens.model.errors import UsageError
from waitlens.model.wording import listing
from waitlens.store.open import Store

ORDERS = {"wait": "wait_seconds desc nulls last, submitted_at", "newest": "submitted_at desc"}

_COLUMNS = """job_key, job_id as id, name, tenant, owner, queue, if(size_unknown, null, gpus) as gpus,
    nodes, state, submitted_at, started_at,
    wait_seconds, queued_seconds, cause, wait_is_lower_bound"""
_TESTS = {
    "began": "submitted_at >= $began",
    "ended": "submitted_at < $ended",
    "name": "contains(lower(name), lower($name))",
    "queue": """(queue = $queue or job_no in (
        select job_no from internal.attempts where list_contains(other_queues, $queue)))""",
}


@dataclass(frozen=True)
class Wanted:
    """None matches every job."""

    state: str | None = None
    tenant: str | None = None
    owner: str | None = None
    queue: str | None = None
    cause: str | None = None
    name: str | None = None  # a part of it
    began: int | None = None  # bounds of the first submission
    ended: int | None = None


def find_jobs(store: Store, wanted: Wanted, order: str, most: int) -> tuple[list[int], int]:
    """The numbers of the first jobs that match, and how many match in all."""
    given = {key: value for key, value in asdict(wanted).items() if value is not None}
    tests = " and ".join(["cluster = $cluster", *(_TESTS.get(key, f"{key} = ${key}") for key in given)])
    [(matching,)] = store.rows(f"select count(*) from internal.jobs where {tests}", **given)
    if not matching:
        _check_names(store, given)
    query = f"select job_no from internal.jobs where {tests} order by {ORDERS[order]}, job_key limit {most:d}"
    return [job_no for (job_no,) in store.rows(query, **given)], matching


def describe_jobs(store: Store, numbers: list[int]) -> list[dict[str, Any]]:
    jobs = store.dicts(
        f"""select {_COLUMNS} from internal.jobs
        join (select unnest($numbers::bigint[]) as job_no, unnest(range(len($numbers))) as place) using (job_no)
        order by place""",
        numbers=numbers,
    )
    for job in jobs:
        for key in ("submitted_at", "started_at"):
            job[key] = None if job[key] is None else datetime.fromtimestamp(job[key], store.zone).isoformat()
    return jobs


def _check_names(store: Store, given: dict[str, Any]) -> None:
    """A misspelt queue would otherwise look like an empty one."""
    from difflib import get_close_matches

    for key in given.keys() & {"tenant", "queue"}:
        rows = store.rows(f"select distinct {key} from internal.jobs where cluster = $cluster order by 1")
        names = [name for (name,) in rows if name]
        if names and given[key] not in names:
            near = get_close_matches(given[key], names) or names
            raise UsageError(f"No job in {store.path} has the {key} {given[key]}. It has {listing(near, 8)}.")
