"""Time limits that are close to the true run times."""

from math import ceil, inf

from waitlens.replay.keys import Key, Rules
from waitlens.replay.policy import Policy
from waitlens.replay.world import Submission, World


class AccurateLimits(Policy):
    """Unlike `estimates=exact`, this changes what jobs ask for, so lanes and limits on time see it too."""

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
        world.assumptions.append(f"Owners can tell their run times to within a factor of {factor:g}.")
