"""Less time in which a job holds its GPUs and does no work."""

from waitlens.replay.keys import Key, Rules
from waitlens.replay.policy import Policy
from waitlens.replay.world import Submission, World


class FasterPreparation(Policy):
    keys = (Key("max_preparation", "seconds", None, "No job takes longer from allocation to its process."),)

    @classmethod
    def missing(cls, rules: Rules, world: World) -> str | None:
        return (
            None if any(spec.preparation for spec in world.submissions) else "no job has a preparation time"
        )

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
    def missing(cls, rules: Rules, world: World) -> str | None:
        delayed = any(spec.release or spec.release_if_evicted for spec in world.submissions)
        return None if delayed else "no job has a release delay"

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        most = rules["max_release"]

        def faster(spec: Submission) -> Submission:
            if_evicted = spec.release_if_evicted and min(spec.release_if_evicted, most)
            return spec._replace(release=min(spec.release, most), release_if_evicted=if_evicted)

        world.rewrite(faster)
