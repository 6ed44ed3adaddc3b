"""Keep a job within one rack or leaf switch, and what it costs a job to span several."""

from collections import defaultdict

from waitlens.cluster.fit import NodeSet, fit, within
from waitlens.model.records import Node
from waitlens.replay.job import Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.shapes import Shape
from waitlens.replay.world import World

_LABEL = Key("topology.label", "text", None, "The node label that names a node's rack or switch.")


class _Racked(Policy):
    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        if len(_racks(rules, world)) > 1:
            return None
        return remark("no_racks")

    def begin(self) -> None:
        self.racks = _racks(self.rules, self.sim.world)


class Topology(_Racked):
    """The fullest rack that has room for the whole job, or else the emptiest racks."""

    chosen_by = ("placement", "topology")
    switch = "placement=topology"
    keys = (_LABEL, Key("topology.wait", "seconds", 0, "How long a job holds out for a single rack."))

    def begin(self) -> None:
        super().begin()
        self._fits_a_rack: dict[Shape, bool] = {}

    def admit(self, job: Job) -> Remark | None:
        until = job.ready_since + self.rules["topology.wait"]
        if self.sim.now >= until or job.shape.node_count == 1 or not self._could_fit(job.shape):
            return None
        usable = self.sim.usable(job)
        if not self.sim.room.place(job, usable) or self._whole(job, usable):
            return None
        self.sim.wake(until)
        return remark("no_rack_free")

    def _could_fit(self, shape: Shape) -> bool:
        if shape not in self._fits_a_rack:
            gangs = (within(shape.gang, rack) for rack in self.racks)
            self._fits_a_rack[shape] = any(fit(gang, self.sim.room.capacity) for gang in gangs)
        return self._fits_a_rack[shape]

    def _whole(self, job: Job, nodes: NodeSet) -> list[NodeSet]:
        return [rack & nodes for rack in self.racks if self.sim.room.place(job, rack & nodes)]

    def prefer(self, job: Job, tiers: list[NodeSet]) -> list[NodeSet]:
        if job.shape.gang[0].number == 1:
            return tiers
        nodes = 0
        for tier in tiers:
            nodes |= tier
        if whole := self._whole(job, nodes):
            racks = [min(whole, key=int.bit_count)]
        else:
            racks = sorted((rack & nodes for rack in self.racks), key=int.bit_count, reverse=True)
        return [tier & rack for rack in (*racks, nodes) for tier in tiers]


class CrossRack(_Racked):
    """It applies under any placement, so that placements can be compared."""

    keys = (
        Key(
            "topology.slowdown",
            "number",
            1,
            "Multiplies the run time of a job that spans racks.",
            least=1,
            most=100,
        ),
        _LABEL,
    )

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return bool(rules["topology.slowdown"] > 1)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        world.assumptions.append(remark("cross_rack", factor=rules["topology.slowdown"]))

    def on_start(self, job: Job) -> None:
        nodes = job.nodes
        if sum(bool(rack & nodes) for rack in self.racks) > 1 and not job.is_as_recorded:
            job.speed /= self.rules["topology.slowdown"]


def _racks(rules: Rules, world: World) -> list[NodeSet]:
    racks: dict[str, NodeSet] = defaultdict(int)
    for index, node in enumerate(world.fleet.nodes):
        if rack := _rack_of(node, rules["topology.label"]):
            racks[rack] |= 1 << index
    return list(racks.values())


def _rack_of(node: Node, label: str | None) -> str | None:
    labels = dict(feature.partition("=")[::2] for feature in node.features or ())
    if label:
        return labels.get(label)
    return node.rack or next(
        (value for name, value in labels.items() if name.endswith(("rack", "switch"))), None
    )
