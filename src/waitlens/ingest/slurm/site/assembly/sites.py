"""The nodes, partitions and configuration of each period, for working out what Slurm made of a request."""

from collections import defaultdict
from dataclasses import dataclass

import polars as pl

from waitlens.ingest.slurm import tres
from waitlens.ingest.slurm.site.assembly import nodes
from waitlens.ingest.slurm.site.assembly.changes import Rules
from waitlens.ingest.slurm.site.assembly.config import Config
from waitlens.ingest.slurm.site.assembly.history import Entry, History, Table
from waitlens.ingest.slurm.site.assembly.nodes import Machine
from waitlens.ingest.slurm.site.parameters import number
from waitlens.model.records import Node

_UNLISTED = Entry({}, 0, None)


@dataclass(frozen=True)
class Site:
    config: Config
    partitions: Table
    machines: dict[str, Machine]  # by node
    kinds: dict[str | None, set[Machine]]  # by queue; None: those that serve every queue

    def partition(self, queue: str | None) -> Entry:
        return self.partitions.get(queue or "", _UNLISTED)

    def serving(self, queue: str | None) -> set[Machine]:
        return self.kinds[queue] | self.kinds[None]

    def amount(self, queue: str | None, name: str) -> int | None:
        """A default or cap of the partition, or else of the cluster. scontrol lists some under JobDefaults."""
        for get in (self.partition(queue).get, self.config.get):
            if found := number(get(name) or tres.pairs(get("jobdefaults")).get(name, "")):
                return found
        return None


class Sites:
    def __init__(self, history: History, rules: Rules) -> None:
        self.history, self.rules = history, rules
        self.times = rules.moments(*nodes.KINDS)
        self._sites: dict[int, Site] = {}

    def nodes_at(self, time: int) -> list[Node]:
        partitions = self.rules.at("partitions", time)
        found = nodes.nodes_at(self.history, partitions, time)
        kinds: dict[str | None, set[Machine]] = defaultdict(set)
        for node, machine in found:
            for queue in (None,) if node.queues is None else node.queues:
                kinds[queue].add(machine)
        alike = {machine: machine for _, machine in found}
        machines = {node.name: alike[machine] for node, machine in found}
        self._sites[time] = Site(Config(self.history.at("config", time)), partitions, machines, kinds)
        return [node for node, _ in found]

    def at(self, time: int) -> Site:
        """Of one of `times`."""
        if time not in self._sites:
            self.nodes_at(time)
        return self._sites[time]

    def period_of(self, moments: pl.Series) -> pl.Series:
        """For each moment, the last of `times` before it. What was first seen is taken to have been so before."""
        times = pl.Series("period", self.times or [0], pl.Int64)
        return times.gather((times.search_sorted(moments, "right").cast(pl.Int64) - 1).clip(0))
