"""A small builder for replay scenarios.

    run = replay(nodes(2), [job("a", gpus=8, run=100), job("b", at=5, gpus=16, nodes=2)], backfill="easy")
    assert run.starts == {"a": 0, "b": 100}

Every run is watched by `Invariants`, so a policy that overfills a node or a quota fails any test.
"""

from collections import defaultdict
from dataclasses import dataclass
from math import ceil
from unittest.mock import patch

from waitlens.cluster.nodes import Fleet
from waitlens.cluster.request import Request
from waitlens.cluster.resources import WHOLE_NODE
from waitlens.explain.replay.remarks import said
from waitlens.model.records import Limit, Node
from waitlens.model.resources import unpacked
from waitlens.replay.engine import Engine
from waitlens.replay.keys import Rules
from waitlens.replay.outcome import Outcome
from waitlens.replay.policies.limits import Quota
from waitlens.replay.policy import Policy
from waitlens.replay.policy_file import KEYS, checked
from waitlens.replay.scenario import Scenario
from waitlens.replay.world import Submission, World


def nodes(count=1, gpus=8, prefix="n", **more):
    return [Node(name=f"{prefix}{number}", gpus=gpus, **more) for number in range(1, count + 1)]


def pool(gpus):
    return [Node(name="pool", gpus=gpus, is_pool=True)]


def job(job_id, at=0, run=100, gpus=1, limit=None, **more):
    """Other arguments are fields of Request or Submission. `parents` are ids. The limit defaults to `run`."""
    asked = {name: more.pop(name) for name in Request._fields if name in more}
    queues = (more["queue"],) if more.get("queue") else ()
    request = Request(**{"queues": queues, "gpus": gpus} | asked)
    return Submission(0, job_id, at, run, request, time_limit=ceil(limit or run), **more)


def quota(name, gpus, of="tenants", **more):
    """A limit on the GPUs of one tenant, or with of="queues" one queue."""
    return Limit(name=name, kind=of[:-1], resource="gpus", amount=gpus, **{of: [name]}, **more)


@dataclass
class Run:
    """By job id."""

    spells: dict  # (start, end, node names) of each attempt
    waits: dict
    never: dict  # why it never started
    outcome: Outcome
    scenario: Scenario

    @property
    def lacks(self):
        return list(map(said, self.scenario.world.lacks))

    @property
    def remarks(self):
        return set(map(said, self.outcome.remarks))

    @property
    def starts(self):
        return {name: spells[0][0] for name, spells in self.spells.items()}

    @property
    def ends(self):
        return {name: spells[-1][1] for name, spells in self.spells.items()}

    @property
    def nodes(self):
        return {name: spells[0][2] for name, spells in self.spells.items()}


class Invariants(Policy):
    def begin(self):
        self.spells = defaultdict(list)
        self.held = defaultdict(lambda: self.sim.world.fleet.layout.nothing)

    def on_start(self, job):
        fleet = self.sim.world.fleet
        self.spells[job.spec.job_id].append(
            (job.started_at, None, [fleet.nodes[n].name for n, _ in job.placement])
        )
        self._hold(job, 1)
        if job.spec.running and job.starts == 1:
            return
        assert len(job.placement) == sum(members.number for members in job.shape.gang), "a gang starts whole"
        assert job.started_at >= job.spec.submitted_at
        for node, _ in job.placement:
            assert (job.shape.nodes & self.sim.up) >> node & 1, "it may use its nodes"
            assert all(map(int.__le__, self.held[node], fleet.capacity[node])), "no node is exceeded"
        for policy in self.sim.policies:
            if isinstance(policy, Quota) and not job.granted:
                for meter, _ in policy.charged[job]:
                    assert meter.limit.measure == "spent" or meter.available() >= 0, "no quota is exceeded"

    def on_end(self, job):
        start, _, names = self.spells[job.spec.job_id].pop()
        self.spells[job.spec.job_id].append((start, self.sim.now, names))

    def on_release(self, job):
        self._hold(job, -1)

    def _hold(self, job, sign):
        for node, amounts in job.placement:
            self.held[node] = [
                held + sign * amount for held, amount in zip(self.held[node], amounts, strict=True)
            ]


def world_of(machines, jobs, **more):
    """Other arguments are fields of World: limits, reservations, outages, zone..."""
    numbers = {spec.job_id: no for no, spec in enumerate(jobs)}
    submissions = [
        spec._replace(no=numbers[spec.job_id], parents=tuple(numbers[name] for name in spec.parents))
        for spec in jobs
    ]
    asked = {name for spec in jobs for name in unpacked(spec.request.resources)}
    asked |= {WHOLE_NODE for spec in jobs if spec.request.exclusive}
    return World(submissions, Fleet(machines, asked), "pool" if machines[0].is_pool else "nodes", **more)


def replay(machines, jobs, rules=None, draw=0, **more):
    """`rules` is a dict of keys. Other arguments are fields of World, or keys that have no dot."""
    fields = {name: more.pop(name) for name in World.__dataclass_fields__ if name in more}
    scenario = Scenario(world_of(machines, jobs, **fields), Rules(checked((rules or {}) | more), KEYS))
    with patch.object(scenario, "policies", [*scenario.policies, Invariants]):
        sim = Engine(scenario, draw=draw)
    outcome = sim.run()
    ids = {spec.no: spec.job_id for spec in scenario.world.submissions}
    assert sorted([*outcome.waits, *outcome.never]) == sorted(ids), "every job starts or is reported"
    waits = {ids[no]: wait for no, wait in outcome.waits.items()}
    never = {ids[no]: said(why) for no, why in outcome.never.items()}
    return Run(dict(sim.policy(Invariants).spells), waits, never, outcome, scenario)
