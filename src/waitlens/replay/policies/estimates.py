"""What plans take a job's run time to be."""

from waitlens.replay.job import UNLIMITED, Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policy import Policy
from waitlens.replay.world import World


class Estimates(Policy):
    keys = (
        Key(
            "estimates",
            "choice",
            "requested",
            "Plans use time limits, or true run times.",
            ("requested", "exact"),
        ),
    )

    @classmethod
    def applies(cls, rules: Rules, world: World) -> bool:
        return rules["estimates"] == "exact" or not any(spec.time_limit for spec in world.submissions)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        if rules["estimates"] != "exact" and rules["backfill"] != "none":
            world.assumptions.append("No job has a time limit, so backfill plans with true run times.")

    def on_submit(self, job: Job) -> None:
        job.estimate = min(max(job.work, 1), UNLIMITED)
