"""One record for each reservation, from the log, scontrol and sacctmgr together."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Any

import polars as pl

from waitlens.ingest.reader import Archive
from waitlens.ingest.slurm.notes import is_of
from waitlens.ingest.slurm.site.assembly.accounts import Accounts
from waitlens.ingest.slurm.site.assembly.jobs.known import known as known_jobs
from waitlens.ingest.slurm.site.assembly.nodes import Machine
from waitlens.model.records import Note, Reservation
from waitlens.model.units import DAY

_RECURRING = {"HOURLY", "DAILY", "WEEKDAY", "WEEKEND", "WEEKLY"}
_LONGEST_FLOAT = 366 * DAY
_MOST_CORES = 0.8  # a reservation of a smaller share of its nodes' CPUs is of cores


@dataclass
class _Known:
    record: Reservation
    seen_at: int
    first_seen_at: int
    floats_by: int | None = None  # how far ahead it lay when it was last listed
    deleted_at: int | None = None
    cpus: int | None = None


def reservations(
    archive: Archive, accounts: Accounts, cluster: str | None, machines: Mapping[str, Machine]
) -> Iterator[Reservation]:
    sightings = [(note, json.loads(note.body)) for note in archive.notes("reservation", "reservations_left")]
    starts = cache(lambda: known_jobs(archive, ("started_at", "time_limit", "node_names", "reservation")))
    sightings.sort(key=lambda pair: (pair[1].get("at") or pair[0].observed_at, pair[1].get("origin", "")))
    by_id = {entry.get("id"): (account, user) for account, user, _, entry in accounts.rows()}
    by_name: dict[str, dict[int, _Known]] = defaultdict(dict)  # and then by start
    for note, body in sightings:
        time = body.get("at") or note.observed_at or 0
        if note.kind == "reservations_left":
            for name in by_name.keys() - set(body["names"]):
                for known in by_name[name].values():
                    if known.seen_at < time and known.deleted_at is None:
                        _delete([known], _gone_by(known, starts, time))
        elif body.get("verb") == "Deleted":
            _delete(by_name[note.key].values(), time)
        elif is_of(body.get("cluster"), cluster):
            if "associations" in body:
                body |= _users(body["associations"], by_id, accounts)
            _sight(by_name[note.key], note, body, time)
    for _, periods in sorted(by_name.items()):
        yield from _in_sequence([_as_it_stood(known, machines) for _, known in sorted(periods.items())])


def any_recurs(notes: Iterable[Note]) -> bool:
    return any(_RECURRING.intersection(json.loads(note.body).get("flags", ())) for note in notes)


def _users(ids: list[str], by_id: dict[str, tuple[str, str]], accounts: Accounts) -> dict[str, list[str]]:
    """Accounting names them by association id."""
    named = [by_id[key] for key in ids if key in by_id]
    tenants = sorted({below for account, user in named if not user for below in accounts.within(account)})
    owners = sorted({user for account, user in named if user and account not in tenants})
    return {"tenants": tenants, "owners": owners} if named else {}


def _sight(periods: dict[int, _Known], note: Note, body: dict[str, Any], time: int) -> None:
    began_at, created_at = body["began_at"], time if body.get("verb") == "Created" else None
    if body["origin"] == "log" and began_at < _LONGEST_FLOAT < time:  # how far ahead, as a time in 1970
        began_at, body = time + began_at, body | {"flags": ["TIME_FLOAT"]}
    if began_at not in periods:
        first_seen_at = time
        for start in _moved(periods, body, time):
            first_seen_at = min(first_seen_at, periods[start].first_seen_at)
            created_at = created_at or periods[start].record.created_at
            del periods[start]
        record = Reservation(source_id=note.source_id, line=note.line, name=note.key, began_at=began_at)
        periods[began_at] = _Known(record, time, first_seen_at)
    known = periods[began_at]
    record, known.seen_at = known.record, time
    record.created_at = record.created_at or created_at
    if (
        body["origin"] == "sacctmgr"
        and record.ended_at
        and (body["ended_at"] or record.ended_at) < record.ended_at
    ):
        record.planned_end = record.planned_end or record.ended_at
    record.ended_at = body["ended_at"]
    record.nodes = body.get("nodes", record.nodes)
    if body.get("tenants") or body.get("owners"):
        # A name with a minus is shut out rather than let in.
        record.tenants = [name for name in body["tenants"] if not name.startswith("-")] or None
        record.owners = [name for name in body["owners"] if not name.startswith("-")] or None
    if "flags" in body:
        record.maintenance, record.automatic = "MAINT" in body["flags"], "MAGNETIC" in body["flags"]
        record.flexible = "FLEX" in body["flags"]
    if "TIME_FLOAT" in body.get("flags", ()) and body["origin"] != "sacctmgr":
        known.floats_by = max(began_at - time, 0)
    known.cpus = body.get("cpus") or known.cpus


def _moved(periods: dict[int, _Known], body: dict[str, Any], time: int) -> list[int]:
    """The starts that never came to pass, now that the reservation is seen with another."""
    if "TIME_FLOAT" in body.get("flags", ()):  # it stays ahead of the clock
        return list(periods)
    if body["ended_at"] and body["ended_at"] <= time:  # an earlier occurrence says nothing of the next
        return []
    return [start for start, known in periods.items() if start > time > known.seen_at]


def _delete(periods: Iterable[_Known], time: int) -> None:
    for known in periods:
        record, known.deleted_at = known.record, known.deleted_at or time
        if record.ended_at is None or record.ended_at > time:
            record.planned_end, record.ended_at = record.planned_end or record.ended_at, time


def _gone_by(known: _Known, starts: Callable[[], pl.DataFrame], unlisted_at: int) -> int:
    """Nothing logs the deletion of a floating one, but it was gone once a job that it kept off its nodes ran there."""
    if known.floats_by is None:
        return unlisted_at
    let_in = starts().filter(
        pl.col("started_at") > known.seen_at,
        pl.col("time_limit") > known.floats_by,
        pl.col("reservation").is_null(),
        pl.col("node_names").list.eval(pl.element().is_in(known.record.nodes or [])).list.any(),
    )
    return min([unlisted_at, *let_in["started_at"]])


def _as_it_stood(known: _Known, machines: Mapping[str, Machine]) -> Reservation:
    """A floating one never begins. It lies ahead from when it was made, or first seen, until it is deleted."""
    cpus = sum(machines[name].cpus or 0 for name in known.record.nodes or () if name in machines)
    if known.cpus and known.cpus < _MOST_CORES * cpus:  # other jobs still run on its nodes
        known.record.nodes = []
    if known.floats_by is None:
        return known.record
    since = known.record.created_at or known.first_seen_at
    return replace(
        known.record, floats_by=known.floats_by, began_at=since, ended_at=known.deleted_at, planned_end=None
    )


def _in_sequence(records: list[Reservation]) -> Iterator[Reservation]:
    """Accounting starts a new row whenever a reservation changes, while the others keep its first start."""
    for record, later in pairwise(records):
        if record.ended_at is None or record.ended_at >= later.began_at:
            record.ended_at, record.planned_end = later.began_at, None
            later.created_at = later.created_at or record.created_at
            later.nodes = record.nodes if later.nodes is None else later.nodes
    return (record for record in records if record.ended_at is None or record.ended_at > record.began_at)
