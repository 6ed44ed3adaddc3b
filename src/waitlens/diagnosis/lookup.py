"""Finds the job that a user means."""

import shlex
from dataclasses import dataclass

from waitlens.model.errors import WaitlensError
from waitlens.model.wording import listing
from waitlens.store.open import Store

_SUGGESTIONS = 5
_BY_ATTEMPT = "job_no in (select job_no from internal.attempts where cluster = $cluster and {} = $wanted)"
_BY_ARRAY = _BY_ATTEMPT.format("array_id")
# The ways to name a job. The first that matches decides.
_SPELLINGS = (
    "job_id = $wanted",
    "job_key = $wanted",
    _BY_ARRAY,
    _BY_ATTEMPT.format("alias"),
    "ends_with(job_id, '/' || $wanted)",
    "name = $wanted",
    "job_id = regexp_replace($wanted, '[+.][0-9a-z]+$', '')",  # a part or a step stands for its job
)


@dataclass(frozen=True)
class Match:
    job_no: int
    namesakes: tuple[int, ...] = ()  # other jobs that have had its id, newest first
    array_tasks: int = 0  # an array was named, and this is the task of so many that waited longest


def find_job(store: Store, wanted: str) -> Match:
    """By id, key, array, alias or unique name. A reused id means the newest job."""
    wanted = wanted.strip().encode(errors="replace").decode()
    for spelling in _SPELLINGS:
        found = store.rows(
            f"""select job_no, job_id, coalesce(wait_seconds, 0) from internal.jobs
            where cluster = $cluster and {spelling} order by submitted_at desc, job_key""",
            wanted=wanted,
        )
        if not found:
            continue
        if spelling == _BY_ARRAY:
            job_no, _, _ = min(found, key=lambda row: (-row[2], len(row[1]), row[1]))
            return Match(job_no, array_tasks=len(found))
        ids = list(dict.fromkeys(job_id for _, job_id, _ in found))
        if len(ids) > 1:
            raise WaitlensError(
                f"{len(ids):,} jobs in {store.path} are called {wanted}: {listing(ids, 6)}. Give one of those ids."
            )
        newest, *older = (job_no for job_no, _, _ in found)
        return Match(newest, tuple(older))
    raise WaitlensError(_only_in_logs(store, wanted) or _not_found(store, wanted))


def _only_in_logs(store: Store, wanted: str) -> str | None:
    events = store.rows(
        """select e.kind, s.path, e.line from internal.events e left join internal.sources s using (source_id)
        where e.cluster = $cluster and e.job_id = $wanted order by e.happened_at, e.line""",
        wanted=wanted,
    )
    if not events:
        return None
    kinds = list(dict.fromkeys(kind.replace("_", " ") for kind, _, _ in events))
    _, path, line = events[0]
    return (
        f"Job {wanted} appears only in logs ({listing(kinds)}; first in {path}{f', line {line}' if line else ''}), "
        "which do not say what it asked for. Ingest a job export that covers it: `waitlens status` has the command."
    )


def _not_found(store: Store, wanted: str) -> str:
    near = store.rows(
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
        most=_SUGGESTIONS,
    )
    hint = f" Nearest ids: {', '.join(job_id for (job_id,) in near)}." if near else ""
    return (
        f"No job {wanted} in {store.path}.{hint} `waitlens jobs` lists those that are there, "
        f"and on the cluster `waitlens collect PLATFORM --job {shlex.quote(wanted)}` fetches this one."
    )


def telling_job(store: Store) -> Match:
    """A job to show off: the longest finished wait, preferably one spent beside idle GPUs."""
    [(job_no,)] = store.rows(
        """select job_no from internal.jobs where cluster = $cluster
        order by started_at is null, cause is distinct from 'fragmentation', wait_seconds desc, job_key limit 1"""
    )
    return Match(job_no)
