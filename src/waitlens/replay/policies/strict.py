"""In a strict queue no job passes an earlier one."""

from waitlens.replay.job import Job
from waitlens.replay.keys import Key
from waitlens.replay.policy import Policy


class StrictQueues(Policy):
    keys = (
        Key("queue.*.strict", "flag", False, "No job of this queue passes an earlier one.", names="queue"),
    )

    def begin(self) -> None:
        self._strict = {queue for queue, strict in self.rules.each("queue.*.strict").items() if strict}
        self._heads: dict[str | None, Job] = {}

    def before_pass(self) -> None:
        self._heads.clear()

    def admit(self, job: Job) -> str | None:
        queue = job.spec.queue
        if queue not in self._strict or job.granted:
            return None
        head = self._heads.get(queue)
        if head is None or head.state != "waiting" or head.granted or job.rank < head.rank:
            waiting = (other for other in self.sim.queue if other.spec.queue == queue and not other.granted)
            head = self._heads[queue] = next(waiting, job)
        return None if head is job else f"job {head.spec.job_id} is ahead of it in the strict queue {queue}"
