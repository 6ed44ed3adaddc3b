"""More or fewer jobs of the same kinds, at the same times."""

from typing import Final

from waitlens.model.wording import count
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policy import Policy
from waitlens.replay.world import Submission, World

_GOLDEN: Final = (5**0.5 - 1) / 2  # its multiples spread evenly, and fall into step with no workload


class ScaleLoad(Policy):
    keys = (Key("load", "number", 1, "Multiplies the number of jobs, by copying or dropping some.", most=10),)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        scaled: list[Submission] = []
        for position, spec in enumerate(world.submissions):
            times = 1 if spec.running else int(rules["load"] + position * _GOLDEN % 1)
            for copy in range(times):
                scaled.append(_copy(spec, -len(scaled), copy) if copy else spec)
        added = len(scaled) - len(world.submissions)
        world.submissions = scaled
        world.assumptions.append(
            f"The load is scaled by {'copying' if added >= 0 else 'dropping'} {count(abs(added), 'job')}, "
            "picked evenly. Waits are those of the recorded jobs."
        )


def _copy(spec: Submission, no: int, copy: int) -> Submission:
    """Copies of an array's tasks form another array, so that they do not use up its throttle."""
    suffix = f" (copy {copy})"
    return spec._replace(
        no=no, job_id=spec.job_id + suffix, array_id=spec.array_id and spec.array_id + suffix
    )
