"""Finds the jobs to look at."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

from waitlens.model.errors import UsageError
from waitlens.model.wording import listing
from waitlens.store.open import Store
from waitlens.store.reads.selection import WHOLE_GPUS, Row, Selection

ORDERS = {"wait": "wait_seconds desc nulls last, submitted_at", "newest": "submitted_at desc"}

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


class ListedJob(Row):
    job_key: str
    id: str
    name: str | None
    tenant: str | None
    owner: str | None
    queue: str | None
    gpus: int | None
    gpu_share: float | None
    nodes: int
    state: str
    submitted_at: datetime
    started_at: datetime | None
    wait_seconds: int | None
    queued_seconds: int | None
    cause: str | None
    wait_is_lower_bound: bool

    SQL = f"""select * replace ({WHOLE_GPUS} as gpus), job_id as id from internal.jobs
        join (select unnest($numbers::bigint[]) as job_no, generate_subscripts($numbers::bigint[], 1) as place)
            using (job_no)
        order by place"""


def find_jobs(store: Store, wanted: Wanted, order: str, most: int) -> tuple[list[int], int]:
    """The numbers of the first jobs that match, and how many match in all."""
    given = {key: value for key, value in asdict(wanted).items() if value is not None}
    tests = " and ".join(["cluster = $cluster", *(_TESTS.get(key, f"{key} = ${key}") for key in given)])
    [(matching,)] = store.rows(f"select count(*) from internal.jobs where {tests}", **given)
    if not matching:
        check_names(store, given)
    query = f"select job_no from internal.jobs where {tests} order by {ORDERS[order]}, job_key limit {most:d}"
    return [job_no for (job_no,) in store.rows(query, **given)], matching


def describe_jobs(store: Store, numbers: list[int]) -> list[ListedJob]:
    return Selection(store).all(ListedJob, numbers=numbers)


def check_names(store: Store, given: dict[str, Any]) -> None:
    """A misspelt queue would otherwise look like an empty one."""
    from difflib import get_close_matches

    for key in given.keys() & {"tenant", "queue"}:
        named = "unnest(list_prepend(queue, other_queues))" if key == "queue" else key
        rows = store.rows(
            f"select distinct {named} from internal.attempts where cluster = $cluster order by 1"
        )
        names = [name for (name,) in rows if name]
        if names and given[key] not in names:
            near = get_close_matches(given[key], names) or names
            raise UsageError(f"No job in {store.path} has the {key} {given[key]}. It has {listing(near, 8)}.")
