"""Limits of QOS, associations and partitions, and which of them overrides which."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

from waitlens.ingest.slurm import durations, tres
from waitlens.ingest.slurm.site.assembly.accounts import INHERITED, Accounts
from waitlens.ingest.slurm.site.assembly.config import Config
from waitlens.ingest.slurm.site.assembly.history import Entry, Table
from waitlens.ingest.slurm.site.notes import words
from waitlens.ingest.slurm.site.parameters import number
from waitlens.ingest.slurm.site.sacctmgr import association_key
from waitlens.model import ceilings
from waitlens.model.records import Limit

# For each limit, the first of these levels that sets it wins, even if a later one is smaller.
_OVERRIDING_QOS, _PARTITION_QOS, _JOB_QOS, _USER_IN_PARTITION, _USER, _ACCOUNT = range(6)
_SHARED_BY = {
    "grptres": "group",
    "grpjobs": "group",
    "maxtrespa": "tenant",
    "maxjobspa": "tenant",
    "maxtrespu": "owner",
    "maxjobspu": "owner",
    "maxjobs": "owner",
    "maxtres": "job",
    "maxwall": "job",
    "maxtrespernode": "node",
}
RESOURCES = {"cpu": "cpus", "mem": "memory_mb", "node": "nodes", "gres/gpu": "gpus"}
# A QOS flag lifts the partition's bound, which leaves only Slurm's own.
_LIFTED = {
    "partitiontimelimit": ("seconds", 365 * 86_400),
    "partitionmaxnodes": ("nodes", ceilings.NODES.most),
}


def limits(config: Config, partitions: Table, qos: Table, associations: Table) -> list[Limit]:
    found = list(_of_partitions(partitions, qos))
    if config.enforces_limits:
        found += [*_of_qos(qos, partitions, associations), *_of_associations(Accounts(associations))]
    return found


def identity(limit: Limit) -> Hashable:
    """What stays the same when a limit's amount changes."""
    whose = tuple(tuple(names or ()) for names in (limit.tenants, limit.owners, limit.queues))
    return limit.name, limit.kind, limit.resource, limit.per, limit.gpu_model, limit.qos, whose


def percentages(qos: Entry) -> list[str]:
    """Its limits that are a share of the cluster or partition, not an amount. These are not applied."""
    relative = "relative" in words(qos.get("flags").lower())
    return qos.having(field for field in _SHARED_BY if "tres" in field) if relative else []


def _of_entry(entry: Entry, fields: tuple[str, ...] = tuple(_SHARED_BY), **scope: Any) -> Iterator[Limit]:
    for field in entry.having(fields):
        per = _SHARED_BY[field]
        for resource, model, amount in _amounts(field, entry.get(field)):
            if amount is not None:
                slot = f"{per} {resource} {model or ''}".rstrip()
                said: dict[str, Any] = {"source_id": entry.source_id, "line": entry.line, "slot": slot}
                yield Limit(resource=resource, gpu_model=model, amount=amount, per=per, **(said | scope))


def _amounts(field: str, value: str) -> Iterator[tuple[str, str | None, int | None]]:
    if field == "maxwall":
        yield "seconds", None, durations.seconds(value)
    elif "jobs" in field:
        yield "jobs", None, number(value)
    else:
        for name, amount in tres.pairs(value).items():
            kind, _, model = name.partition(":")
            if kind in RESOURCES and number(amount) is not None:
                yield (
                    RESOURCES[kind],
                    model or None,
                    tres.megabytes(amount) if kind == "mem" else number(amount),
                )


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
    for name, entry in qos.items():
        fields = tuple(field for field in _SHARED_BY if field not in percentages(entry))
        if queues := attached.get(name):
            yield from _of_entry(
                entry, fields, name=name, kind="partition QOS", queues=queues, precedence=_PARTITION_QOS
            )
        if not queues or not offered or name in offered:
            level = _OVERRIDING_QOS if "overpartqos" in entry.get("flags").lower() else _JOB_QOS
            yield from _of_entry(entry, fields, name=name, kind="QOS", qos=name, precedence=level)


def _of_associations(accounts: Accounts) -> Iterator[Limit]:
    for account, user, partition, entry in accounts.rows():
        if user:
            queues, level = ([partition], _USER_IN_PARTITION) if partition else (None, _USER)
            whose: dict[str, Any] = {"tenants": [account], "owners": [user], "queues": queues}
            yield from _of_entry(entry, name=account, kind="user in account", precedence=level, **whose)
        else:  # binds whatever is set below it, so it has no slot
            tenants = None if account == "root" else accounts.within(account)
            yield from _of_entry(
                entry, ("grptres", "grpjobs"), name=account, kind="account", tenants=tenants, slot=None
            )
    for account in accounts.names:
        yield from _inherited(accounts, account)


def _inherited(accounts: Accounts, account: str) -> Iterator[Limit]:
    """The Max limits that its users get from the nearest account that sets each. Each account counts apart."""
    nearest: dict[str | None, Limit] = {}
    for above in accounts.lineage(account):
        if entry := accounts.associations.get(association_key(above)):
            for limit in _of_entry(entry, INHERITED, name=above, kind="account", precedence=_ACCOUNT):
                nearest.setdefault(limit.slot, replace(limit, tenants=[account]))
    yield from nearest.values()
