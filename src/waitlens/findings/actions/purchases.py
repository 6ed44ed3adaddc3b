"""What hardware could be added, and the least of it that meets a target."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

from waitlens.findings.actions.trials import Changes, Trial, Trials
from waitlens.findings.search import Search
from waitlens.findings.waits import NO_ROOM
from waitlens.model.wording import count

_STEPS = (0.02, 0.05, 0.1, 0.2, 0.33, 0.5, 1)  # of what there is


@dataclass(frozen=True)
class Hardware:
    """The kind that the waiting jobs wanted."""

    noun: str
    present: int
    key: str  # of the replay
    base: int = 0  # that key's value without a purchase

    def adding(self, number: int) -> Changes:
        return {self.key: self.base + number}

    def order(self, needed: int, failure_margin: float) -> str:
        """Recorded outages are replayed, but added nodes never fail, so the margin is on top of them."""
        spare = ceil(round(needed * failure_margin / (1 - failure_margin), 6))
        return f"Add {count(needed + spare, self.noun)}" + (
            f" ({spare:,} as failure margin)" if spare else ""
        )


def wanted_hardware(search: Search) -> Hardware | None:
    size, node_knowledge = search.size, search.site.node_knowledge
    nodes = [node for node in search.site.fleet.nodes if node.valid_until is None and getattr(node, size)]
    if not nodes or (node_knowledge == "pool" and len(nodes) > 1):
        return None
    if node_knowledge == "pool":
        total = int(getattr(nodes[0], size))
        return Hardware(search.unit, total, f"pool.{size}", total)
    model = _scarcest_model(search)
    if model is None:
        return Hardware("node", len(nodes), "add_nodes")
    return Hardware(
        f"{model} node", sum(node.gpu_model == model for node in nodes), f"model.{model}.add_nodes"
    )


def _scarcest_model(search: Search) -> str | None:
    """That of the nodes on which the jobs ran that had waited most for room."""
    rows = search.rows(f"""
        select model from (
            select attempt_no, sum(seconds) as seconds from {search.theirs("cause_seconds")}
            where cause in {NO_ROOM} group by attempt_no
        ) join internal.holdings h using (attempt_no) join (
            select name as node, max(gpu_model) as model from internal.machines
            where cluster = $cluster and valid_until is null and gpus > 0 group by name
        ) using (node)
        where model is not null group by model order by sum(seconds * h.gpus) desc, model limit 1""")
    return rows[0]["model"] if rows else None


def sizings(hardware: Hardware, trials: Trials, fixes: Changes, target: float) -> Iterator[tuple[int, Trial]]:
    """A binary search for the smallest step that meets the target, up to twice what there is."""
    steps = sorted({ceil(step * hardware.present) for step in _STEPS})
    while steps:
        middle = len(steps) // 2
        trial = trials.run(
            fixes | hardware.adding(steps[middle]), f"{count(steps[middle], hardware.noun)} more"
        )
        yield steps[middle], trial
        if trial.p90 is None:
            return
        steps = steps[:middle] if trial.meets(target) else steps[middle + 1 :]
