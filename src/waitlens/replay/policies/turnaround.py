"""Time limits, and the time in which a job holds its GPUs and does no work."""

from math import ceil, inf

from waitlens.replay.job import UNLIMITED, Job
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.world import Submission, World


class Estimates(Policy):
    """What plans take a job's run time to be."""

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
            world.assumptions.append(remark("no_time_limits"))

    def on_submit(self, job: Job) -> None:
        job.estimate = min(max(job.work, 1), UNLIMITED)

    on_edit = on_submit


class AccurateLimits(Policy):
    """Time limits that are close to the true run times.

    Unlike `estimates=exact`, this changes what jobs ask for, so lanes and limits on time see it too.
    """

    keys = (
        Key(
            "accurate_limits", "number", None, "No time limit exceeds this multiple of the run time.", least=1
        ),
    )

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        factor = rules["accurate_limits"]

        def tightened(spec: Submission) -> Submission:
            longest = max([1, spec.run, *(run for _, run in spec.reruns)])
            limit = ceil(longest * factor)
            return spec._replace(time_limit=limit) if limit < (spec.time_limit or inf) else spec

        world.rewrite(tightened)
        world.assumptions.append(remark("accurate_limits", factor=factor))


class FasterPreparation(Policy):
    keys = (Key("max_preparation", "seconds", None, "No job takes longer from allocation to its process."),)

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        return None if any(spec.preparation for spec in world.submissions) else remark("no_preparation")

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        most = rules["max_preparation"]

        def faster(spec: Submission) -> Submission:
            saved = min(spec.preparation, spec.run) - most
            return (
                spec._replace(run=spec.run - saved, preparation=most)
                if saved > 0 and not spec.running
                else spec
            )

        world.rewrite(faster)


class FasterRelease(Policy):
    keys = (Key("max_release", "seconds", None, "No job takes longer from its end to giving back its GPUs."),)

    @classmethod
    def missing(cls, rules: Rules, world: World) -> Remark | None:
        delayed = any(spec.release or spec.release_if_evicted for spec in world.submissions)
        return None if delayed else remark("no_release")

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        most = rules["max_release"]

        def faster(spec: Submission) -> Submission:
            if_evicted = spec.release_if_evicted and min(spec.release_if_evicted, most)
            return spec._replace(release=min(spec.release, most), release_if_evicted=if_evicted)

        world.rewrite(faster)
