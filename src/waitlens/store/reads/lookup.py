"""Jobs by the ways in which people name them."""

from typing import Literal, NamedTuple

from waitlens.store.open import Store

Way = Literal["id", "key", "array", "alias", "bare_name", "name", "member"]

_OF_ATTEMPT = "job_no in (select job_no from internal.attempts where cluster = $cluster and {} = $wanted)"
_TESTS: dict[Way, str] = {
    "id": "job_id = $wanted",
    "key": "job_key = $wanted",
    "array": _OF_ATTEMPT.format("array_id"),
    "alias": _OF_ATTEMPT.format("alias"),
    "bare_name": "ends_with(job_id, '/' || $wanted)",
    "name": "name = $wanted",
    "member": """job_no in (select job_no from (select cluster, job_no, unnest(member_ids) as id from internal.attempts)
        where cluster = $cluster and $wanted in (id, split_part(id, '/', 2)))""",
}


class Found(NamedTuple):
    job_no: int
    job_id: str
    wait_seconds: int | None
    submitted_at: int
    ended_at: int | None


class Mention(NamedTuple):
    kind: str
    path: str | None
    line: int | None


def named(store: Store, way: Way, wanted: str) -> list[Found]:
    """The newest first."""
    return store.read(
        Found,
        f"internal.jobs where cluster = $cluster and {_TESTS[way]} order by submitted_at desc, job_key",
        wanted=wanted,
    )


def arrays_of(store: Store, job_nos: list[int]) -> set[str | None]:
    rows = store.rows("select distinct array_id from internal.attempts where job_no in $jobs", jobs=job_nos)
    return {array_id for (array_id,) in rows}


def last_seen(store: Store, job_no: int) -> int:
    return int(store.rows(f"select max(observed_at) from internal.attempts where job_no = {job_no:d}")[0][0])


def mentions(store: Store, job_id: str) -> list[Mention]:
    return store.read(
        Mention,
        """(select kind, path, e.line, happened_at from internal.events e left join internal.sources using (source_id)
            where e.cluster = $cluster and job_id = $job_id) order by happened_at, line""",
        job_id=job_id,
    )


def nearest_ids(store: Store, wanted: str, most: int) -> list[str]:
    rows = store.rows(
        """with scored as (
            select job_id, submitted_at, abs(try_cast(job_id as hugeint) - try_cast($wanted as hugeint)) as apart,
                case when contains(lower(job_id), $wanted) then 1
                    else levenshtein(lower(job_id), $wanted) end as in_full,
                least(in_full, case when contains(job_id, '/')
                    then levenshtein(lower(split_part(job_id, '/', -1)), split_part($wanted, '/', -1)) end) as edits
            from internal.jobs where cluster = $cluster)
        select job_id from scored where edits <= greatest(2, length($wanted) // 4) group by job_id
        order by min(edits), min(apart), max(submitted_at) desc, job_id limit $most""",
        wanted=wanted.lower()[:200],
        most=most,
    )
    return [job_id for (job_id,) in rows]


def most_telling(store: Store) -> int:
    """The longest finished wait, preferably one spent beside idle GPUs."""
    [(job_no,)] = store.rows(
        """select job_no from internal.jobs where cluster = $cluster
        order by started_at is null, cause is distinct from 'fragmentation', wait_seconds desc, job_key limit 1"""
    )
    return int(job_no)
