"""Small cluster histories in the event format: written by hand, or drawn from a seed."""

import json
import random
from dataclasses import dataclass, field
from datetime import UTC, datetime

MIDNIGHT = int(datetime(2026, 3, 2, tzinfo=UTC).timestamp())
EVERYTHING = ["jobs", "all_jobs", "nodes", "limits", "limit_history", "reservations", "outages", "release"]
PASS = 3


@dataclass
class Chronicle:
    """Times are seconds from `origin`."""

    origin: int = MIDNIGHT + 3600
    events: list = field(default_factory=list)

    def say(self, time, event, **fields):
        times = {"time": time} | {name: fields.pop(name, None) for name in ("until", "starts_at", "since")}
        stamps = {name: self.stamp(at) for name, at in times.items() if at is not None}
        self.events.append({"event": event} | stamps | {k: v for k, v in fields.items() if v is not None})
        return self

    def stamp(self, time):
        return datetime.fromtimestamp(self.origin + time, UTC).isoformat()

    def nodes(self, *names, gpus=8, cpus=64, memory_mb=1000, **fields):
        for name in names:
            self.say(None, "node", node=name, gpus=gpus, cpus=cpus, memory_mb=memory_mb, **fields)
        return self

    def job(self, job, submit, start=None, end=None, on=(), state="completed", release=None, **request):
        self.say(submit, "submitted", job=job, **{"nodes": len(on) or 1, "gpus": 8} | request)
        if start is not None:
            self.say(start, "allocated", job=job, node_names=list(on) or None)
        if end is not None:
            self.say(end, "ended", job=job, state=state if start is not None else "cancelled")
        return self if release is None else self.say(release, "released", job=job)

    def export(self, time, covers=EVERYTHING):
        return self.say(None, "setting", key="pass_seconds", to=PASS).say(
            time, "export", since=0, covers=covers
        )

    def write(self, path, events=None):
        path.write_text("".join(json.dumps(event) + "\n" for event in events or self.events))
        return path

    def load(self, lens):
        return lens.attempt("ingest", self.write(lens.db.with_name("events.jsonl")), "--tz", "UTC")


@dataclass
class Drawn:
    id: str
    tenant: str
    queue: str
    model: str | None
    number: int
    shape: tuple
    shared: bool
    priority: int
    limit: int
    submit: int
    start: int | None = None
    end: int | None = None
    release: int | None = None
    on: list = field(default_factory=list)


class RandomHistory:
    """A careless scheduler that never overfills a node, across a midnight."""

    LENGTH = 400
    QUOTA = 10

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.nodes = {f"n{i}": (self.random.choice([4, 8, 8]), 16, 100) for i in range(5)}
        self.model = {name: "ab"[i % 2] for i, name in enumerate(self.nodes)}
        self.queues = {name: ["all", "few"] if i < 3 else ["all"] for i, name in enumerate(self.nodes)}
        self.down = [(self.random.choice(list(self.nodes)), *self._period()) for _ in range(2)]
        self.reserved = (self.random.sample(list(self.nodes), 2), *self._period())
        self.asleep = self._period()  # downtime that no source records
        self.jobs = [self._job(number) for number in range(45)]
        for time in range(self.LENGTH):
            for job in self.jobs:
                if job.submit <= time and job.start is None and (job.end or 1e9) > time:
                    self._try(job, time)

    def _period(self):
        began = self.random.randrange(1, self.LENGTH - 100)
        return began, began + self.random.randrange(10, 90)

    def _job(self, number):
        pick, submit = self.random.choice, self.random.randrange(self.LENGTH - 60)
        shape = (pick([0, 1, 2, 4, 4, 8]), pick([1, 2, 4, 12]), pick([10, 10, 60]))
        who = (pick("xy"), pick(["all", "few"]), pick([None, None, "a"]))
        job = Drawn(
            f"j{number:02}", *who, pick([1, 1, 2, 3]), shape, pick([False, True]), pick([1, 2, 3]), 60, submit
        )
        job.end = submit + 40 if self.random.random() < 0.1 else None
        return job

    def _try(self, job, time):
        wanted = job.number * job.shape[0]
        asleep = self.asleep[0] <= time < self.asleep[1] or self.random.random() < 0.7
        if asleep or (job.tenant == "x" and self.used("x", time) + wanted > self.QUOTA):
            return
        free = self.free(time, set(self.nodes_of(job)) - self.unavailable(time) - self.fenced(job, time))
        places = [name for name, room in free.items() for _ in range(self.room_for(job, room))]
        if len(places) >= job.number:
            job.on, job.start = self.random.sample(places, job.number), time
            job.end = min(time + self.random.randrange(5, 60), self.LENGTH)
            job.release = min(job.end + self.random.choice([0, 0, 0, 12]), self.LENGTH)

    def nodes_of(self, job, any_model=False):
        model = None if any_model or not job.shape[0] else job.model
        return [
            name
            for name in self.nodes
            if job.queue in self.queues[name] and model in (None, self.model[name])
        ]

    def unavailable(self, time):
        return {name for name, began, ended in self.down if began <= time < ended}

    def fenced(self, job, time):
        names, began, ended = self.reserved
        return set(names) if time + job.limit > began and time < ended else set()

    def used(self, tenant, time):
        running = (job for job in self.jobs if job.start is not None and job.start <= time < job.end)
        return sum(job.number * job.shape[0] for job in running if job.tenant == tenant)

    def free(self, time, names, until="release"):
        free = {name: self.nodes[name] for name in sorted(names)}
        for job in self.jobs:
            if job.start is not None and job.start <= time < getattr(job, until):
                for name in (name for name in job.on if name in free):
                    free[name] = tuple(have - take for have, take in zip(free[name], job.shape, strict=True))
        return free

    @staticmethod
    def room_for(job, room):
        most = min(have // want for have, want in zip(room, job.shape, strict=True) if want)
        return most if job.shared else min(most, 1)

    def chronicle(self):
        chronicle = Chronicle(MIDNIGHT - self.LENGTH // 2)
        for name, (gpus, cpus, memory) in self.nodes.items():
            chronicle.nodes(
                name,
                gpus=gpus,
                cpus=cpus,
                memory_mb=memory,
                gpu_model=self.model[name],
                queues=self.queues[name],
            )
        for time in range(self.LENGTH):
            now, before = self.unavailable(time), self.unavailable(time - 1)
            for name in sorted(now ^ before):
                chronicle.say(time, "node_down" if name in now else "node_up", node=name)
        names, began, ended = self.reserved
        chronicle.say(-1000, "reservation", reservation="r", node_names=names, starts_at=began, until=ended)
        chronicle.say(None, "rule", rule="x", tenants=["x"], resource="gpus", amount=self.QUOTA)
        for job in self.jobs:
            self._tell(chronicle, job)
        return chronicle.export(self.LENGTH)

    def _tell(self, chronicle, job):
        sizes = ("gpus", "cpus", "memory_mb")
        request = {name: job.number * amount for name, amount in zip(sizes, job.shape, strict=True)}
        request |= {
            "tenant": job.tenant,
            "queue": job.queue,
            "gpu_model": job.model,
            "priority": job.priority,
        }
        chronicle.job(
            job.id,
            job.submit,
            nodes=job.number,
            members_share_nodes=job.shared,
            time_limit=job.limit,
            **request,
        )
        for name in job.on:
            chronicle.say(
                job.start, "bound", job=job.id, node=name, **dict(zip(sizes, job.shape, strict=True))
            )
        if job.start is not None:
            chronicle.say(job.start, "allocated", job=job.id).say(
                job.end, "ended", job=job.id, state="completed"
            )
            chronicle.say(job.release, "released", job=job.id)
        elif job.end is not None:
            chronicle.say(job.end, "ended", job=job.id, state="cancelled")
