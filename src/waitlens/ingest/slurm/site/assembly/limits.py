"""Limits of QOS, associations and partitions, and which of them overrides which."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import replace
from typing import Any

from waitlens.ingest.slurm import durations, tres
from waitlens.ingest.slurm.notes import words
from waitlens.ingest.slurm.site.assembly.accounts import INHERITED, SHARED, Accounts
from waitlens.ingest.slurm.site.assembly.config import Config
from waitlens.ingest.slurm.site.assembly.history import Entry, Table
from waitlens.ingest.slurm.site.parameters import number
from waitlens.ingest.slurm.site.sacctmgr import LIMITS, association_key
from waitlens.ingest.slurm.tres import BILLING, resource_of
from waitlens.model import ceilings
from waitlens.model.records import Limit
from waitlens.model.units import DAY

# For each limit, the first of these levels that sets it wins, even if a later one is smaller.
_OVERRIDING_QOS, _PARTITION_QOS, _JOB_QOS, _EXEMPTION, _USER, _ACCOUNT = range(6)
TRES_FIELDS = tuple(field for field in LIMITS if "tres" in field)
_INHERITED = tuple(field for field in INHERITED if field in LIMITS)
# A QOS flag lifts the partition's bound, which leaves only Slurm's own.
_LIFTED = {
    "partitiontimelimit": ("seconds", 365 * DAY),
    "partitionmaxnodes": ("nodes", ceilings.NODES.most),
}


def limits(
    config: Config, partitions: Table, qos: Table, associations: Table, queues: Callable[[], Collection[str]]
) -> list[Limit]:
    """`queues` gives the partitions that jobs name, for where none is listed."""
    found = list(_of_partitions(partitions, qos))
    if not config.enforces_limits:
        return found
    found += _of_qos(qos, partitions, associations)
    found += _of_associations(Accounts(associations), lambda: partitions or queues())
    half_life = durations.seconds(config.get("PriorityDecayHalfLife")) or None
    for limit in (limit for limit in found if limit.measure == "spent"):
        is_kept = limit.kind.endswith("QOS") and "nodecay" in qos[limit.name].get("flags").lower()
        limit.half_life = None if is_kept else half_life
    return [limit for limit in found if partitions or limit.resource != BILLING]


def licenses(config: Config, listed: Table) -> list[Limit]:
    """They hold whatever AccountingStorageEnforce says. Only the listing has those that the database serves."""
    totals = {name: (entry, number(entry.get("total"))) for name, entry in listed.items()}
    if entry := config.table.get("licenses"):
        for item in words(entry.get("value")):
            for amount in tres.licenses(item).values():
                totals.setdefault(re.split("[:*=]", item)[0], (entry, amount))
    return [
        Limit(
            source_id=entry.source_id,
            line=entry.line,
            name=name,
            kind="license",
            resource=tres.LICENSE_PREFIX + name.lower(),
            amount=total,
            is_license=True,
        )
        for name, (entry, total) in totals.items()
        if total is not None
    ]


def identity(limit: Limit) -> Hashable:
    """What stays the same when a limit's amount changes."""
    whose = tuple(tuple(names or ()) for names in (limit.tenants, limit.owners, limit.queues))
    return limit.name, limit.kind, limit.resource, limit.per, limit.slot, limit.qos, whose


def percentages(qos: Entry) -> list[str]:
    """Its limits that are a share of the cluster or partition, not an amount. These are not applied."""
    relative = "relative" in words(qos.get("flags").lower())
    return qos.having(TRES_FIELDS) if relative else []


def _of_entry(entry: Entry, fields: tuple[str, ...] = tuple(LIMITS), **scope: Any) -> Iterator[Limit]:
    for field in entry.having(fields):
        per, measure = LIMITS[field]
        for resource, model, amount in _amounts(field, entry.get(field)):
            if amount is None:
                continue
            is_distinct = resource == "nodes" and measure == "level" and per not in ("job", "node")
            yield Limit(
                source_id=entry.source_id,
                line=entry.line,
                resource=resource,
                gpu_model=model,
                amount=amount * 60 if "mins" in field else amount,
                measure="distinct" if is_distinct else measure,
                per=per,
                slot=_slot(per, measure, resource, model),
                **scope,
            )


def _slot(per: str, measure: str, resource: str, model: str | None = None) -> str:
    return f"{per} {measure} {resource} {model or ''}".rstrip()


def _amounts(field: str, value: str) -> Iterator[tuple[str, str | None, int | None]]:
    if "wall" in field:  # GrpWall is the seconds that jobs have run
        yield "seconds" if field == "maxwall" else "jobs", None, durations.seconds(value)
    elif "jobs" in field:
        yield "jobs", None, number(value)
    else:
        for name, amount in tres.pairs(value).items():
            if (resource := name if name == BILLING else resource_of(name)) and number(amount) is not None:
                model = name.partition(":")[2] if resource == "gpus" else ""
                yield resource, model or None, tres.megabytes(amount) if name == "mem" else number(amount)


def _of_partitions(partitions: Table, qos: Table) -> Iterator[Limit]:
    bounded = set()
    for name, entry in partitions.items():
        bounds = {"seconds": durations.seconds(entry.get("maxtime")), "nodes": number(entry.get("maxnodes"))}
        for resource, amount in bounds.items():
            if amount is not None:
                bounded.add(resource)
                yield _bound(
                    entry, resource, amount, name=name, kind="partition", queues=[name], precedence=1
                )
    for name, entry in qos.items():
        for flag in words(entry.get("flags").lower()):
            if flag in _LIFTED and _LIFTED[flag][0] in bounded:
                yield _bound(entry, *_LIFTED[flag], name=name, kind="QOS exemption", qos=name)


def _bound(entry: Entry, resource: str, amount: int, **scope: Any) -> Limit:
    cited: dict[str, Any] = {"source_id": entry.source_id, "line": entry.line}
    return Limit(resource=resource, amount=amount, per="job", slot=f"partition {resource}", **cited, **scope)


def _of_qos(qos: Table, partitions: Table, associations: Table) -> Iterator[Limit]:
    attached = defaultdict(list)
    for partition, entry in sorted(partitions.items()):
        attached[entry.get("qos").lower()].append(partition)
    offered = {
        name for names in {entry.get("qos") for entry in associations.values()} for name in words(names)
    }
    caps_jobs = any(entry.get("maxjobs") for entry in associations.values())
    for name, entry in qos.items():
        fields = tuple(field for field in LIMITS if field not in percentages(entry))
        scopes: list[dict[str, Any]] = []
        if queues := attached.get(name):
            scopes.append({"kind": "partition QOS", "queues": queues, "precedence": _PARTITION_QOS})
        if not queues or not offered or name in offered:
            level = _OVERRIDING_QOS if "overpartqos" in entry.get("flags").lower() else _JOB_QOS
            scopes.append({"kind": "QOS", "qos": name, "precedence": level})
        for scope in scopes:
            yield from _of_entry(entry, fields, name=name, **scope)
            # MaxJobsPA switches off an association's MaxJobs, but not the other QOS's MaxJobsPU.
            if caps_jobs and number(entry.get("maxjobspa")) is not None:
                exempt = scope | {"name": name, "kind": "QOS exemption", "precedence": _EXEMPTION}
                yield replace(_bound(entry, "jobs", 1, **exempt), slot=_slot("owner", "level", "jobs"))


def _of_associations(accounts: Accounts, all_queues: Callable[[], Collection[str]]) -> Iterator[Limit]:
    """Group limits all bind, up to the root, unless a QOS sets the same one."""
    apart: dict[tuple[str, str], set[str]] = defaultdict(set)
    for account, user, partition, _ in accounts.rows():
        if partition:
            apart[account, user].add(partition)
    for account, user, partition, entry in accounts.rows():
        if not user:
            tenants = None if account == "root" else accounts.within(account)
            yield from _of_entry(
                entry, SHARED, name=account, kind="account", tenants=tenants, precedence=_USER
            )
        elif entry.having(LIMITS):
            # In a partition for which a user has an association, the plain one plays no part.
            queues = [partition] if partition else None
            if not partition and (account, user) in apart:
                queues = sorted(set(all_queues()) - apart[account, user])
            whose: dict[str, Any] = {"tenants": [account], "owners": [user], "queues": queues}
            if queues != []:
                yield from _of_entry(entry, name=account, kind="user in account", precedence=_USER, **whose)
    for account in accounts.names:
        yield from _inherited(accounts, account)


def _inherited(accounts: Accounts, account: str) -> Iterator[Limit]:
    """The Max limits that its users get from the nearest account that sets each. Each account counts apart."""
    nearest: dict[str | None, Limit] = {}
    for above in accounts.lineage(account):
        if entry := accounts.associations.get(association_key(above)):
            for limit in _of_entry(entry, _INHERITED, name=above, kind="account", precedence=_ACCOUNT):
                nearest.setdefault(limit.slot, replace(limit, tenants=[account]))
    yield from nearest.values()
