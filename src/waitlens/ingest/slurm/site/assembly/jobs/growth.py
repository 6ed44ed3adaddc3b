"""What Slurm adds to a request, and why: foreseen for a job that waits, and told apart for one that started."""

import json
from dataclasses import dataclass, field
from functools import partial
from math import ceil
from typing import Any, NamedTuple

import polars as pl

from waitlens.ingest.distinct import derived
from waitlens.ingest.reader import Archive
from waitlens.ingest.slurm.site.assembly import settings
from waitlens.ingest.slurm.site.assembly.jobs.known import KEY, known
from waitlens.ingest.slurm.site.assembly.nodes import SHARES, Machine
from waitlens.ingest.slurm.site.assembly.sites import Site, Sites
from waitlens.model.causes import GROWTH
from waitlens.model.records import column_types
from waitlens.model.resources import unpacked

col = pl.col


class _Job(NamedTuple):
    """As its reader saw it."""

    queue: str | None
    nodes: int | None
    gpus: int | None
    cpus: float | None
    memory_mb: int | None
    resources: str | None
    as_typed: str | None
    grown_by: str | None  # joined by spaces
    exclusive: bool | None
    held_gpus: int | None
    held_cpus: float | None
    hosts: int | None
    kind: int | None  # of its first node
    started: bool


class _Correction(NamedTuple):
    """None where the reader was right."""

    gpus: int | None = None
    cpus: float | None = None
    memory_mb: int | None = None
    as_typed: str | None = None
    grown_by: list[str] | None = None
    exclusive: bool | None = None
    gpu_share: float | None = None


@dataclass
class _Need:
    """Totals, as they grow from what was asked."""

    nodes: int
    gpus: int
    cpus: float
    memory_mb: int
    why: set[str] = field(default_factory=set)
    untyped: set[str] = field(default_factory=set)  # the amounts that are the site's defaults


def corrections(archive: Archive, sites: Sites) -> pl.DataFrame:
    columns = (*_Job._fields[:-3], "node_names", "started_at", "parts")
    jobs = known(archive, columns, having=("as_typed", "grown_by", "resources"), lacking=("started_at",))
    if (jobs := jobs.filter(col("parts").is_null())).is_empty():
        return jobs
    jobs = jobs.with_columns(
        sites.period_of(jobs["started_at"].fill_null(jobs["submitted_at"])),
        col("grown_by").list.join(" "),
        hosts=col("node_names").list.len(),
        started=col("started_at").is_not_null(),
        first=col("node_names").list.first(),
    )
    kinds: dict[Machine, int] = {}

    def kind_of(period: int, first: str | None) -> tuple[int | None]:
        machine = sites.at(period).machines.get(first or "")
        return (kinds.setdefault(machine, len(kinds)) if machine else None,)

    jobs = jobs.hstack(derived(jobs.select("period", "first"), kind_of, {"kind": int}))
    correct = partial(_correct, sites, list(kinds))
    found = derived(jobs.select("period", *_Job._fields), correct, column_types(_Correction))
    return jobs.select(KEY).hstack(found).filter(pl.any_horizontal(col(_Correction._fields).is_not_null()))


def _correct(sites: Sites, kinds: list[Machine], period: int, **values: Any) -> _Correction:
    job, site = _Job(**values), sites.at(period)
    if job.kind is not None:
        machines = [kinds[job.kind]]
    else:
        machines = [machine for machine in site.serving(job.queue) if machine.gpus or not job.gpus]
    typed, hints = json.loads(job.as_typed or "{}"), set((job.grown_by or "").split())
    asked = {name: typed.get(name) or getattr(job, name) or 0 for name in ("cpus", "memory_mb")}
    asked["gpus"] = typed.get("gpus", job.gpus or 0)
    need = _foreseen(
        _Need(job.nodes or 1, asked["gpus"], asked["cpus"], asked["memory_mb"]), job, site, machines, hints
    )

    exclusive = _is_exclusive(job, need, machines[0], hints) if job.kind is not None else bool(job.exclusive)
    by_queue = settings.is_exclusive(site.partition(job.queue), site.config)
    if exclusive or (by_queue and not job.started):
        exclusive = True
        need.why.add("exclusive_queue" if by_queue else "exclusive")
    elif job.started:
        _as_it_came(need, job, machines, hints)
    typed = {name: amount for name, amount in typed.items() if name not in asked}
    typed |= {name: round(amount) for name, amount in asked.items() if amount < getattr(need, name)}
    typed = {name: typed[name] for name in sorted(typed.keys() - need.untyped)}
    typed |= {"memory_mb": 0} if "all_memory" in hints else {}
    why: list[str] = [why for why in GROWTH if why in need.why]
    return _Correction(
        gpus=need.gpus if need.gpus != (job.gpus or 0) else None,
        cpus=need.cpus if need.cpus != (job.cpus or 0) else None,
        memory_mb=need.memory_mb if need.memory_mb != (job.memory_mb or 0) else None,
        as_typed=json.dumps(typed) if typed != json.loads(job.as_typed or "{}") else None,
        grown_by=why if set(why) != hints else None,
        exclusive=exclusive if exclusive != bool(job.exclusive) else None,
        gpu_share=_gpu_share(job, machines),
    )


def _foreseen(need: _Need, job: _Job, site: Site, machines: list[Machine], hints: set[str]) -> _Need:
    """ReqTRES does not say which amounts are defaults, so those that equal the defaults are taken to be."""
    amount = partial(site.amount, job.queue)
    asked_cpus, per_cpu = need.cpus, amount("defmempercpu")
    sizes = {machine.real_memory_mb for machine in machines}
    is_all_memory = bool(need.memory_mb) and need.memory_mb / need.nodes in sizes
    default = (per_cpu or 0) * need.cpus or (amount("defmempernode") or 0) * need.nodes
    if need.memory_mb == default or (not default and is_all_memory and "all_memory" not in hints):
        need.untyped.add("memory_mb")

    cpus = need.gpus * (amount("defcpupergpu") or 0)
    if cpus > need.cpus and (
        job.cpus == cpus if job.started and not job.exclusive else need.cpus == need.nodes
    ):
        need.cpus = cpus
        need.why.add("default_per_gpu")
        need.untyped.add("cpus")
    if "memory_mb" in need.untyped and (memory := need.gpus * (amount("defmempergpu") or 0)):
        need.memory_mb = memory
        need.why.add("default_per_gpu")
    elif "all_memory" in hints or (is_all_memory and not job.started):
        # It takes what its node has, so the smallest would do.
        usable = [machine.memory_mb for machine in machines if machine.memory_mb]
        need.memory_mb = min(usable) * need.nodes if usable else need.memory_mb
        need.why.add("all_memory")
        need.untyped.add("memory_mb")

    if (most := amount("maxmempercpu")) and need.memory_mb > most * need.cpus > 0:
        need.cpus = ceil(need.memory_mb / need.nodes / most) * need.nodes
        need.why.add("memory_per_cpu")
    threads = min((machine.threads for machine in machines), default=1)
    cores = need.cpus if "whole_cores" in hints else ceil(need.cpus / need.nodes / threads) * need.nodes
    if threads > 1 and cores * threads > need.cpus:
        need.cpus = cores * threads
        need.why.add("whole_cores")
    if per_cpu and need.memory_mb == per_cpu * asked_cpus:
        need.memory_mb = round(per_cpu * need.cpus)
    return need


def _is_exclusive(job: _Job, need: _Need, machine: Machine, hints: set[str]) -> bool:
    """A script hides the option, and then only a whole node that nothing else accounts for shows it."""
    hosts, held_cpus, held_gpus = job.hosts or 1, job.held_cpus or 0, job.held_gpus or 0
    lacks_gpus = 0 < held_gpus < machine.gpus * hosts
    has_all_cpus = bool(machine.cpus) and held_cpus == (machine.cpus or 0) * hosts
    if job.exclusive:  # perhaps only because it got more GPUs than it asked for
        return has_all_cpus or not (lacks_gpus and hosts == 1 and held_gpus > need.gpus)
    is_otherwise_explained = "socket_binding" in hints or held_cpus in (
        need.cpus,
        need.cpus * machine.threads,
    )
    return (
        has_all_cpus
        and hosts == need.nodes
        and not lacks_gpus
        and (held_gpus > need.gpus or (held_cpus > need.cpus and not is_otherwise_explained))
    )


def _as_it_came(need: _Need, job: _Job, machines: list[Machine], hints: set[str]) -> None:
    """A job that started needed what it got. Of the reasons foreseen, those stay that it bears out."""
    cpus = (job.held_cpus if job.exclusive else job.cpus) or 0
    if cpus < need.cpus:
        need.why -= {"memory_per_cpu", "whole_cores"}
    elif cpus > need.cpus:
        need.why |= hints & {"whole_cores", "socket_binding"}
        for machine in machines if job.kind is not None and not need.why & hints else ():
            if machine.threads > 1 and cpus == need.cpus * machine.threads:
                need.why.add("whole_cores")
            elif machine.socket_cpus and need.gpus and cpus % machine.socket_cpus == 0:
                need.why.add("socket_binding")
    need.gpus = (job.held_gpus if job.exclusive else job.gpus) or 0
    need.cpus, need.memory_mb = cpus, job.memory_mb or 0


def _gpu_share(job: _Job, machines: list[Machine]) -> float | None:
    """Only where every node that it may use is cut up alike."""
    for name in unpacked(job.resources).keys() & SHARES:
        offered = ((unpacked(machine.resources).get(name), machine.gpus) for machine in machines)
        if len(per_gpu := {shares / gpus for shares, gpus in offered if shares and gpus}) == 1:
            return unpacked(job.resources)[name] / per_gpu.pop()
    return None
