"""Nodes, from slurm.conf, gres.conf, topology.conf, scontrol and sinfo together."""

from collections import defaultdict
from functools import lru_cache

from waitlens.ingest.slurm import hostlist, tres
from waitlens.ingest.slurm.site.assembly.config import Config
from waitlens.ingest.slurm.site.assembly.history import Entry, History, Table
from waitlens.ingest.slurm.site.notes import words
from waitlens.ingest.slurm.site.parameters import number
from waitlens.model.records import Node

KINDS = ("nodes", "gres", "racks", "partitions", "config")


def nodes_at(history: History, time: int) -> list[Node]:
    """Those whose GPUs are known: a node wrongly taken to have none would make jobs look infeasible."""
    listed, described, racks, partitions, config = (history.at(kind, time) for kind in KINDS)
    queues = _queues(partitions)
    counts_memory = Config(config).counts_memory
    nodes = []
    for name, entry in (listed or described).items():
        if name == "*" or (gpus := _gpus(entry, described.get(name), described.get("*"))) is None:
            continue
        known = queues[name] + [queue for queue in words(entry.get("partitions")) if queue not in partitions]
        nodes.append(
            Node(
                source_id=entry.source_id,
                line=entry.line,
                name=name,
                gpus=gpus.gpus or 0,
                gpu_model=max(sorted(gpus.gpu_models), key=gpus.gpu_models.__getitem__, default=None),
                cpus=_cpus(entry),
                memory_mb=_memory(entry) if counts_memory else None,
                queues=sorted(known) if partitions or "partitions" in entry.fields else None,
                features=sorted(words(entry.get("feature"))) if "feature" in entry.fields else None,
                rack=racks[name].get("rack") if name in racks else None,
            )
        )
    return nodes


def _queues(partitions: Table) -> dict[str, list[str]]:
    queues = defaultdict(list)
    for partition, entry in partitions.items():
        for node in hostlist.expand(entry.get("nodes")):
            queues[node].append(partition)
    return queues


_gres = lru_cache(maxsize=1024)(tres.gres)


def _gpus(node: Entry, own: Entry | None, shared: Entry | None) -> tres.Tres | None:
    """gres.conf supplies the type, and the count where nothing else gives one."""
    if "gres" not in node.fields:
        return _gres(own.get("gres")) if own else tres.Tres() if node.get("configured") else None
    gpus, described = _gres(node.get("gres")), own or shared
    if gpus.gpus and not gpus.gpu_models and described:
        return tres.Tres(gpus=gpus.gpus, gpu_models=_gres(described.get("gres")).gpu_models)
    return gpus


def _cpus(node: Entry) -> int | None:
    def count(name: str) -> int:
        return number(node.get(name)) or 0

    threads = count("threadspercore") or 1
    sockets = count("sockets") or count("socketsperboard") * (count("boards") or 1)
    if node.get("effectivecpus"):
        return count("effectivecpus")
    if not (count("cpus") or sockets or count("corespersocket")):
        return None
    total = count("cpus") or (sockets or 1) * (count("corespersocket") or 1) * threads
    return total - count("corespeccount") * threads


def _memory(node: Entry) -> int | None:
    real = number(node.get("realmemory")) or 1  # 1 is what Slurm shows when it was never told
    return real - (number(node.get("memspeclimit")) or 0) if real > 1 else None
