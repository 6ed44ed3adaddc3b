"""Shortest job first, by time limit, or with `estimates=exact` by true run time."""

from waitlens.replay.job import Job
from waitlens.replay.policy import Policy


class ShortestFirst(Policy):
    chosen_by = ("order", "sjf")

    def score(self, job: Job) -> float:
        return -job.estimate
