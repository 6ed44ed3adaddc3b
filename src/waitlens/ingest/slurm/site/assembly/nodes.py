"""Nodes, from slurm.conf, gres.conf, topology.conf, scontrol and sinfo together."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from waitlens.ingest.slurm import hostlist, tres
from waitlens.ingest.slurm.notes import words
from waitlens.ingest.slurm.site.assembly.config import Config
from waitlens.ingest.slurm.site.assembly.history import Entry, History, Table
from waitlens.ingest.slurm.site.parameters import number
from waitlens.model.records import Node
from waitlens.model.resources import MODEL_PREFIX, packed

KINDS = ("nodes", "gres", "racks", "partitions", "config")
SHARES = ("mps", "shard")  # GRES that are cut from a node's GPUs
_LEVELS = ("switch", "fabric", "block")


class Machine(NamedTuple):
    """What of a node decides how much a job is given."""

    gpus: int
    cpus: int | None
    memory_mb: int | None
    real_memory_mb: int | None  # with what is kept for the system
    threads: int  # CPUs of one core
    socket_cpus: int | None  # None unless its GPUs are bound to cores
    resources: str | None


def nodes_at(history: History, partitions: Table, time: int) -> list[tuple[Node, Machine]]:
    """Those whose GPUs are known: a node wrongly taken to have none would make jobs look infeasible."""
    listed, described, racks = (history.at(kind, time) for kind in ("nodes", "gres", "racks"))
    queues = _queues(partitions)
    counts_memory = Config(history.at("config", time)).counts_memory
    nodes = []
    for name, entry in (listed or described).items():
        own, shared = described.get(name), described.get("*")
        if name == "*" or (devices := _devices(entry, own, shared)) is None:
            continue
        known = queues[name] + [queue for queue in words(entry.get("partitions")) if queue not in partitions]
        models = sorted(devices.gpu_models)
        by_model = {MODEL_PREFIX + model: devices.gpu_models[model] for model in models if len(models) > 1}
        features = words(entry.get("feature")) + (_places(racks[name]) if name in racks else [])
        node = Node(
            source_id=entry.source_id,
            line=entry.line,
            name=name,
            gpus=devices.gpus or 0,
            gpu_model="|".join(models) or None,
            cpus=_cpus(entry),
            memory_mb=_memory(entry) if counts_memory else None,
            resources=packed({**devices.others, **by_model}),
            shares=[share for share in SHARES if share in devices.others] or None,
            queues=sorted(known) if partitions or "partitions" in entry.fields else None,
            features=sorted(set(features)) if features or "feature" in entry.fields else None,
            rack=racks[name].get("rack") if name in racks else None,
        )
        nodes.append((node, _machine(node, entry, own or shared)))
    return nodes


def _places(rack: Entry) -> list[str]:
    """A note of format 1 has only the rack."""
    levels = {level: words(rack.get(level)) for level in rack.having(_LEVELS)} or {
        "switch": [rack.get("rack")]
    }
    return [*levels, *(f"{level}={name}" for level, names in levels.items() for name in names)]


def _machine(node: Node, entry: Entry, described: Entry | None) -> Machine:
    cores = _count(entry, "corespersocket")
    is_bound = "(S:" in entry.get("gres") or bool(described and described.get("cores"))
    return Machine(
        gpus=node.gpus,
        cpus=_cpus(entry),
        memory_mb=node.memory_mb,
        real_memory_mb=_count(entry, "realmemory") or None,
        threads=_threads(entry),
        socket_cpus=cores * _threads(entry) if is_bound and cores else None,
        resources=node.resources,
    )


def _queues(partitions: Table) -> dict[str, list[str]]:
    queues = defaultdict(list)
    for partition, entry in partitions.items():
        for node in hostlist.expand(entry.get("nodes")):
            queues[node].append(partition)
    return queues


_gres = lru_cache(maxsize=1024)(tres.gres)


def _devices(node: Entry, own: Entry | None, shared: Entry | None) -> tres.Tres | None:
    """gres.conf supplies the type, and the count where nothing else gives one."""
    if "gres" not in node.fields:
        return _gres(own.get("gres")) if own else tres.Tres() if node.get("configured") else None
    gpus, described = _gres(node.get("gres")), own or shared
    if gpus.gpus and not gpus.gpu_models and described:
        return tres.Tres(
            gpus=gpus.gpus, gpu_models=_gres(described.get("gres")).gpu_models, others=gpus.others
        )
    return gpus


def _count(node: Entry, name: str) -> int:
    return number(node.get(name)) or 0


def _cores(node: Entry) -> int:
    sockets = _count(node, "sockets") or _count(node, "socketsperboard") * (_count(node, "boards") or 1)
    per_socket = _count(node, "corespersocket")
    return (sockets or 1) * (per_socket or 1) if sockets or per_socket else 0


def _threads(node: Entry) -> int:
    """A site may count cores as CPUs, whatever threads they have."""
    return 1 if 0 < _count(node, "cpus") == _cores(node) else _count(node, "threadspercore") or 1


def _cpus(node: Entry) -> int | None:
    """Without those that are kept for the system."""
    total = _count(node, "cpus") or _cores(node) * _threads(node)
    spans = re.findall(r"(\d{1,9})(?:-(\d{1,9}))?", node.get("cpuspeclist"))
    listed = sum(int(last or first) - int(first) + 1 for first, last in spans)
    kept = listed or _count(node, "corespeccount") * _threads(node)
    return _count(node, "effectivecpus") or (total - kept if total else None)


def _memory(node: Entry) -> int | None:
    real = number(node.get("realmemory")) or 1  # 1 is what Slurm shows when it was never told
    return real - (number(node.get("memspeclimit")) or 0) if real > 1 else None
