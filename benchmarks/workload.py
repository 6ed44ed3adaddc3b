"""A seeded Slurm history to measure with: steps, CPU-only jobs, a quota, drains and a deep backlog.

    python benchmarks/workload.py JOBS FOLDER

The cluster grows with the jobs, one 8-GPU node per thousand, and the history is always 90 days.
"""

import heapq
import random
import sys
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from itertools import count
from pathlib import Path

HOUR, DAY = 3600, 86_400
BEGAN, DAYS = 1_767_225_600, 90
ENDED = BEGAN + DAYS * DAY
NODE_GPUS, NODE_CPUS, GB_PER_CPU = 8, 96, 8
TEAMS = ("nlp", "vision", "speech", "robotics", "search", "bio")
PATIENCE = 4 * HOUR  # after this a job blocks the ones behind it, so that large jobs do not starve

# Nodes, then GPUs and CPUs on each, and how common that shape is.
SHAPES = {(1, 0, 4): 10, (1, 0, 16): 5, (1, 1, 8): 42, (1, 2, 16): 16, (1, 4, 40): 12, (1, 8, 64): 10}
SHAPES |= {(2, 8, 64): 4, (4, 8, 64): 1}
MEAN_GPUS = sum(nodes * gpus * share for (nodes, gpus, _), share in SHAPES.items()) / sum(SHAPES.values())

HEADER = (
    "JobID|JobIDRaw|JobName|User|Account|Partition|QOS|State|ExitCode|Submit|Eligible|Start|End|Elapsed|"
    "Timelimit|Priority|Reason|NNodes|NCPUS|ReqMem|ReqTRES|AllocTRES|NodeList|Flags\n"
)


@dataclass(slots=True)
class Job:
    number: int
    team: str
    qos: str
    shape: tuple[int, int, int]
    submitted: int
    runs: int
    started: int | None = None
    nodes: list[int] = field(default_factory=list)

    @property
    def gpus(self) -> int:
        return self.shape[0] * self.shape[1]


class Partition:
    """Starts the oldest job that fits, on the fullest nodes."""

    def __init__(self, name: str, size: int) -> None:
        self.name, self.size = name, size
        self.gpus, self.cpus = [NODE_GPUS] * size, [NODE_CPUS] * size
        self.by_free_gpus: list[dict[int, None]] = [{} for _ in range(NODE_GPUS)] + [
            dict.fromkeys(range(size))
        ]
        self.drained: set[int] = set()
        self.quota = self.quota_left = max(size * NODE_GPUS // 8, 4 * NODE_GPUS)
        self.waiting: dict[object, deque[Job]] = {}

    def submit(self, job: Job) -> None:
        self.waiting.setdefault((job.qos, job.shape), deque()).append(job)

    def start_jobs(self, now: int) -> Iterator[Job]:
        heads = [(line[0].number, line) for line in self.waiting.values() if line]
        heapq.heapify(heads)
        while heads:
            _, line = heapq.heappop(heads)
            job = line[0]
            if job.qos != "normal" and job.gpus > self.quota_left:
                continue
            if nodes := self._room_for(job):
                line.popleft()
                job.started, job.nodes = now, nodes
                self.give(job, -1)
                yield job
                if line:
                    heapq.heappush(heads, (line[0].number, line))
            elif now - job.submitted > PATIENCE and job.qos == "normal":
                return

    def give(self, job: Job, sign: int = 1) -> None:
        _, gpus, cpus = job.shape
        self.quota_left += sign * job.gpus * (job.qos != "normal")
        for node in job.nodes:
            del self.by_free_gpus[self.gpus[node]][node]
            self.gpus[node] += sign * gpus
            self.cpus[node] += sign * cpus
            self.by_free_gpus[self.gpus[node]][node] = None

    def _room_for(self, job: Job) -> list[int]:
        wanted, gpus, cpus = job.shape
        found = []
        for nodes in self.by_free_gpus[gpus:]:
            for node in nodes:
                if self.cpus[node] >= cpus and node not in self.drained:
                    found.append(node)
                    if len(found) == wanted:
                        return sorted(found)
        return []

    def host(self, node: int) -> str:
        return f"{self.name}-{node:04d}"


@dataclass
class History:
    partitions: list[Partition]
    jobs: list[tuple[Partition, Job]]
    drains: list[tuple[str, int, int]]  # node, start and end


def simulate(jobs: int, seed: int = 1) -> History:
    rng, nodes = random.Random(seed), max(jobs // 1000, 20)
    partitions = [Partition("h100", nodes * 3 // 5), Partition("a100", nodes - nodes * 3 // 5)]
    history = History(partitions, list(_submissions(rng, jobs, partitions)), [])
    order = count()
    due: list[tuple[int, int, Partition, Callable[..., None], object]] = []
    for partition in partitions:
        for node in rng.choices(range(partition.size), k=partition.size)[::2]:
            began = rng.randrange(BEGAN, ENDED - 3 * DAY)
            ended = began + rng.randrange(HOUR, 2 * DAY)
            if all(name != partition.host(node) for name, _, _ in history.drains):
                history.drains.append((partition.host(node), began, ended))
                heapq.heappush(due, (began, next(order), partition, partition.drained.add, node))
                heapq.heappush(due, (ended, next(order), partition, partition.drained.remove, node))

    def schedule(partition: Partition, now: int) -> None:
        for job in partition.start_jobs(now):
            heapq.heappush(due, (now + job.runs, next(order), partition, partition.give, job))

    def run_until(time: int) -> None:
        while due and due[0][0] <= time:
            now, _, partition, happen, subject = heapq.heappop(due)
            happen(subject)
            schedule(partition, now)

    for partition, job in history.jobs:
        run_until(job.submitted)
        partition.submit(job)
        schedule(partition, job.submitted)
    run_until(ENDED)
    return history


def _submissions(
    rng: random.Random, jobs: int, partitions: list[Partition]
) -> Iterator[tuple[Partition, Job]]:
    """Demand is 80% of the GPUs on average, and 130% in the week before each of two deadlines."""
    demand = [1.8 if day % 40 >= 33 else 1 for day in range(DAYS)]
    times = sorted(BEGAN + day * DAY + rng.randrange(DAY) for day in rng.choices(range(DAYS), demand, k=jobs))
    sizes = [partition.size for partition in partitions]
    mean_run = 0.8 * sum(sizes) * NODE_GPUS * DAYS * DAY / (jobs * MEAN_GPUS)
    shapes = rng.choices(list(SHAPES), list(SHAPES.values()), k=jobs)
    for number, (time, shape, partition) in enumerate(
        zip(times, shapes, rng.choices(partitions, sizes, k=jobs), strict=True)
    ):
        team = rng.choice(TEAMS)
        qos = f"{team}-{partition.name}" if team == TEAMS[0] else "normal"
        runs = min(30 + round(rng.expovariate(1 / mean_run)), 6 * DAY)
        yield partition, Job(1_000_000 + number, team, qos, shape, time, runs)


def write_export(history: History, folder: Path, since: int = BEGAN, until: int = ENDED) -> None:
    """What the site would export at `until`, for the period from `since`."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "sacct.txt").open("w") as file:
        file.write(HEADER)
        for partition, job in history.jobs:
            if job.submitted < until and (job.started is None or job.started + job.runs >= since):
                file.write(_rows(partition, job, until))
    conf = ["ClusterName=bench", "SlurmctldHost=localhost", "SelectType=select/cons_tres", "GresTypes=gpu"]
    conf += ["AccountingStorageEnforce=limits,qos", "AccountingStorageTRES=gres/gpu"]
    qos = ["Name|Priority|GrpTRES|MaxTRESPU", "normal|0||"]
    for each in history.partitions:
        hosts = f"{each.name}-[0000-{each.size - 1:04d}]"
        size = f"CPUs={NODE_CPUS} RealMemory={NODE_CPUS * GB_PER_CPU * 1024} Gres=gpu:{each.name}:{NODE_GPUS}"
        conf += [f"NodeName={hosts} {size}", f"PartitionName={each.name} Nodes={hosts} MaxTime=7-00:00:00"]
        qos.append(f"{TEAMS[0]}-{each.name}|0|gres/gpu={each.quota}|")
    events = ["Cluster|NodeName|TimeStart|TimeEnd|State|Reason|User"] + [
        f"bench|{node}|{iso(began)}|{iso(ended) if ended < until else 'Unknown'}|DRAIN|xid 79|root(0)"
        for node, began, ended in history.drains
        if began < until and ended >= since
    ]
    for name, lines in (("slurm.conf", conf), ("sacctmgr-qos.txt", qos), ("sacctmgr-event.txt", events)):
        (folder / name).write_text("\n".join(lines) + "\n")


def _rows(partition: Partition, job: Job, until: int) -> str:
    """The job's row, and once it has started those of its batch and extern steps."""
    nodes, cpus = job.shape[0], job.shape[0] * job.shape[2]
    tres = f"cpu={cpus},{f'gres/gpu={job.gpus},' if job.gpus else ''}mem={cpus * GB_PER_CPU}G,node={nodes}"
    if job.started is None or job.started >= until:
        state, times, held, hosts = "PENDING", "Unknown|Unknown|00:00:00", "", "None assigned"
    else:
        is_over = job.started + job.runs < until
        state, end = ("COMPLETED", iso(job.started + job.runs)) if is_over else ("RUNNING", "Unknown")
        times, held = f"{iso(job.started)}|{end}|{_clock(min(job.runs, until - job.started))}", tres
        numbers = ",".join(f"{node:04d}" for node in job.nodes)
        hosts = f"{partition.name}-{numbers if nodes == 1 else f'[{numbers}]'}"
    number, submitted, limit = job.number, iso(job.submitted), _clock((job.runs * 3 // 2 // HOUR + 1) * HOUR)
    row = (
        f"{number}|{number}|run-{number % 997}|{job.team}{number % 7}|{job.team}|{partition.name}|{job.qos}|{state}|"
        f"0:0|{submitted}|{submitted}|{times}|{limit}|1000|None|{nodes}|{cpus}|{cpus * GB_PER_CPU}G|{tres}|{held}|"
        f"{hosts}|SchedMain\n"
    )
    return row + "".join(
        f"{number}.{step}|{number}.{step}|{step}||{job.team}|||{state}|0:0|{times[:19]}|{times[:19]}|{times}||||"
        f"{nodes}|{cpus}|||{held}|{hosts}|\n"
        for step in (("batch", "extern") if held else ())
    )


def iso(time: int) -> str:
    return f"{_date(time // DAY)}T{_clock(time % DAY)}"


@lru_cache
def _date(day: int) -> str:
    return datetime.fromtimestamp(day * DAY, UTC).date().isoformat()


def _clock(seconds: int) -> str:
    days = f"{seconds // DAY}-" if seconds >= DAY else ""
    return f"{days}{seconds % DAY // HOUR:02d}:{seconds % HOUR // 60:02d}:{seconds % 60:02d}"


if __name__ == "__main__":
    write_export(simulate(int(sys.argv[1])), Path(sys.argv[2]))
