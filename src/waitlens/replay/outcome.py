"""What one run gives."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from waitlens.replay.job import Job
from waitlens.replay.remarks import Remark, remark

NO_FIT = remark("no_fit")
_NO_TURN = remark("no_turn")


@dataclass(slots=True)
class Outcome:
    """Every job is in `waits` or in `never`, by `Submission.no`."""

    waits: dict[int, float] = field(default_factory=dict)  # over all of its attempts
    never: dict[int, Remark] = field(default_factory=dict)  # why it did not start
    ends: dict[int, float] = field(default_factory=dict)  # of those that did all their work
    preempted: Counter[int] = field(default_factory=Counter)
    lost: float = 0  # seconds of work thrown away, times the job's size
    remarks: set[Remark] = field(default_factory=set)
    figures: dict[str, float] = field(default_factory=dict)  # what policies count, by a code

    # Until the last submission, in the cluster's unit times seconds.
    used: float = 0
    stranded: float = 0
    seconds: float = 0
    size: int = 0
    is_pool: bool = False
    per_unit: int = 1  # CPUs are counted in thousandths

    def close(self, left: Iterable[Job], size: int) -> None:
        self.size = size
        for job in left:
            if not job.starts:
                self.never[job.spec.no] = (job.refusal or _NO_TURN) if job.shape.nodes else NO_FIT

    @property
    def preemptions(self) -> int:
        return self.preempted.total()

    @property
    def lost_hours(self) -> float:
        return self.lost / self.per_unit / 3_600

    @property
    def fragmentation(self) -> float | None:
        """Unknown in a pool, which has no nodes to be partly used."""
        return None if self.is_pool else self.share(self.stranded)

    def share(self, amount: float) -> float | None:
        return amount / self.size / self.seconds if self.size and self.seconds else None
