"""Finds the job that a user means."""

import shlex
from dataclasses import dataclass
from typing import get_args

from waitlens.model.errors import WaitlensError
from waitlens.model.job_ids import bare_id
from waitlens.model.wording import listing
from waitlens.store.open import Store
from waitlens.store.reads import lookup
from waitlens.store.reads.collected import origin
from waitlens.store.reads.lookup import Found, Way
from waitlens.store.reads.site import coverage

_SUGGESTIONS = 5


@dataclass(frozen=True)
class Match:
    job_no: int
    namesakes: tuple[int, ...] = ()  # other jobs that have had its id, newest first
    array_tasks: int = 0  # an array was named, and this is the task of so many that waited longest


def find_job(store: Store, wanted: str) -> Match:
    """By id, key, array, alias, unique name or pod. A reused id means the newest job."""
    way, found = _search(store, wanted)
    if not found:
        bare = bare_id(_readable(wanted))
        raise WaitlensError(_only_in_logs(store, bare) or _not_found(store, bare))
    ids = list(dict.fromkeys(job.job_id for job in found))
    if way == "array" or (len(ids) > 1 and _are_one_array(store, found)):
        longest = min(found, key=lambda job: (-(job.wait_seconds or 0), len(job.job_id), job.job_id))
        return Match(longest.job_no, array_tasks=len(found))
    if len(ids) > 1:
        raise WaitlensError(
            f"{len(ids):,} jobs in {store.path} are called {wanted}: {listing(ids, 6)}. Give one of those ids."
        )
    return Match(found[0].job_no, tuple(job.job_no for job in found[1:]))


def is_settled(store: Store, wanted: str) -> bool:
    """Whether the cluster has nothing to add: the job has ended, and the store has all of its time."""
    way, found = _search(store, wanted)
    if not found or way == "name":  # a newer job may have taken the name
        return False
    periods = [period for period in coverage(store) if period.what == "jobs"]
    return all(
        job.ended_at is not None
        and any((began or 0) <= job.submitted_at < (ended or 0) for _, began, ended in periods)
        for job in (found if way == "array" else found[:1])
    )


def open_as_of(store: Store, wanted: str) -> int | None:
    """When a job that has not ended was last seen."""
    _, found = _search(store, wanted)
    return next((lookup.last_seen(store, job.job_no) for job in found if job.ended_at is None), None)


def telling_job(store: Store) -> Match:
    """A job to show off."""
    return Match(lookup.most_telling(store))


def _readable(wanted: str) -> str:
    return wanted.strip().encode(errors="replace").decode()


def _search(store: Store, wanted: str) -> tuple[Way | None, list[Found]]:
    """The first way that matches decides."""
    for text in dict.fromkeys((_readable(wanted), bare_id(_readable(wanted)))):
        for way in get_args(Way):
            if found := lookup.named(store, way, text):
                longest = max(
                    len(job.job_id) for job in found
                )  # of "a" and "a-b", pod a-b-0-x is the second's
                return way, [job for job in found if way != "member" or len(job.job_id) == longest]
    return None, []


def _are_one_array(store: Store, found: list[Found]) -> bool:
    arrays = lookup.arrays_of(store, [job.job_no for job in found])
    return len(arrays) == 1 and None not in arrays


def _only_in_logs(store: Store, wanted: str) -> str | None:
    if not (events := lookup.mentions(store, wanted)):
        return None
    kinds, (_, path, line) = list(dict.fromkeys(event.kind.replace("_", " ") for event in events)), events[0]
    return (
        f"Job {wanted} appears only in logs ({listing(kinds)}; first in {path}{f', line {line}' if line else ''}), "
        "which do not say what it asked for. Ingest a job export that covers it: `waitlens status` has the command."
    )


def _not_found(store: Store, wanted: str) -> str:
    near = lookup.nearest_ids(store, wanted, _SUGGESTIONS)
    hint = f" Nearest ids: {', '.join(near)}." if near else ""
    fetch = f" On the cluster, `waitlens diagnose {shlex.quote(wanted)} --db new.duckdb` fetches this one."
    return f"No job {wanted} in {store.path}.{hint} `waitlens jobs` lists those that are there." + (
        "" if origin(store) else fetch
    )
