"""What the engine asks of a policy, and tells it."""

from collections.abc import Iterable

from waitlens.cluster.fit import NodeSet
from waitlens.model.records import Reservation
from waitlens.replay.job import Eviction, Job
from waitlens.replay.remarks import Remark

Standing = tuple[float, float]  # tier and score


class Hooks:
    """The engine calls only those that a policy overrides, in the order of registration."""

    def begin(self) -> None:
        """Set up state and timers. Policies registered earlier have begun."""

    # Order. Answers are added up, and asked for again only after `sim.rerank`.

    def tier(self, job: Job) -> float:
        """A higher tier goes first, whatever the scores."""
        return 0

    def score(self, job: Job) -> float:
        """Within a tier the higher score goes first, then the earlier job."""
        return 0

    def scores(self, jobs: list[Job]) -> Iterable[float]:
        """`score` for the whole queue. Override it only for speed."""
        return map(self.score, jobs)

    def revise(self, job: Job, standing: Standing) -> Standing:
        """Replace the sums, for an order that adding cannot give."""
        return standing

    # Admission and placement

    def admit(self, job: Job) -> Remark | None:
        """Why it may not start now, or None. A refused job blocks nobody and books nothing.

        If only time can end the refusal, call `sim.wake`.
        """
        return None

    def usable(self, job: Job, nodes: NodeSet) -> NodeSet:
        """Those of these nodes that it may use now."""
        return nodes

    def lends(self, reservation: Reservation, job: Job) -> bool:
        """True lets it onto the nodes of a reservation that is not its own. Called by `Reservations`."""
        return False

    def prefer(self, job: Job, tiers: list[NodeSet]) -> list[NodeSet]:
        """Reorder or split the sets of nodes that are tried in turn. They come fullest first."""
        return tiers

    # Preemption. These are called by `Evictor`, which a policy that offers victims `uses`.

    def victims(self, job: Job) -> Iterable[Job]:
        """The running jobs that it may evict, the most expendable first."""
        return ()

    def spares(self, victim: Job, job: Job) -> bool:
        """True protects the victim from this job."""
        return False

    def exposes(self, victim: Job, job: Job) -> bool:
        """True lets this job evict the victim even where `preempt_mode` is off. It is then requeued."""
        return False

    def leave(self, victim: Job, eviction: Eviction) -> None:
        """Change how the victim leaves."""

    def on_preempt(self, victim: Job, eviction: Eviction) -> None:
        """It has been told to leave."""

    # What happens

    def before_pass(self) -> None:
        """Something changed, and the main pass is about to run."""

    def after_pass(self) -> None:
        """The main pass has run."""

    def on_submit(self, job: Job) -> None:
        """It arrived and has not queued yet. `sim.hold` keeps it out."""

    def on_edit(self, job: Job) -> None:
        """Its `spec` and `shape` have changed, while it holds nothing."""

    def on_queue(self, job: Job) -> None:
        """It is about to be ranked and queued, for the first time or again."""

    def on_grant(self, job: Job) -> None:
        """It got its quota ahead of its nodes. Called by `TwoStep`."""

    def on_refused(self, job: Job) -> None:
        """The main pass did not admit it."""

    def on_blocked(self, job: Job, usable: NodeSet) -> None:
        """The main pass admitted it, and found no room on these nodes."""

    def on_start(self, job: Job) -> None:
        """It has its placement."""

    def on_end(self, job: Job) -> None:
        """It stopped running: finished, or evicted if it has an `eviction`."""

    def on_release(self, job: Job) -> None:
        """Its resources are back. It still shows its `placement`, and its `eviction` if it had one."""

    def on_done(self, job: Job) -> None:
        """It will not run again: it finished, or was cancelled or withdrawn."""
