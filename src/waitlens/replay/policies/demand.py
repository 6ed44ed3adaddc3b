"""More, less or later work. A job that runs as the replay begins is left alone."""

from typing import Final

from waitlens.replay.job import UNLIMITED
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.selection import of_class
from waitlens.replay.policies.parts.windows import windows
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import job_count, remark
from waitlens.replay.world import Submission, World, shrunk


class Shrink(Policy):
    keys = (Key("class.*.shrink", "number", None, "Its jobs ask for this share of their size.", most=1),)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        shares = rules.each("class.*.shrink")

        def smaller(spec: Submission) -> Submission:
            share = of_class(shares, spec)
            return spec if share is None or spec.running else shrunk(spec, share)

        world.rewrite(smaller)
        world.assumptions.append(remark("shrunk_runs_longer"))


class Defer(Policy):
    keys = (
        Key("class.*.defer", "seconds", None, "Its jobs are held back for this long.", most=UNLIMITED),
        Key(
            "class.*.defer_to", "text", None, "Its jobs are held back until these hours, such as 20:00-06:00."
        ),
    )

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        delays, hours = rules.each("class.*.defer"), windows("class.*.defer_to", rules, world.zone)

        def later(spec: Submission) -> Submission:
            at = spec.submitted_at + (of_class(delays, spec) or 0)
            if window := of_class(hours, spec):
                at = max(at, window.around(at)[0])
            return spec._replace(eligible_at=at) if at > max(spec.submitted_at, spec.eligible_at) else spec

        world.rewrite(later)
        world.assumptions.append(remark("deferral_is_wait"))


class Drop(Policy):
    keys = (Key("class.*.drop", "flag", None, "Its jobs are never submitted."),)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        dropped = rules.each("class.*.drop")
        world.rewrite(lambda spec: None if of_class(dropped, spec) and not spec.running else spec)


_GOLDEN: Final = (5**0.5 - 1) / 2  # its multiples spread evenly, and fall into step with no workload


class ScaleLoad(Policy):
    """More or fewer jobs of the same kinds, at the same times."""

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
            remark("load_copied" if added >= 0 else "load_dropped", jobs=job_count(abs(added)))
        )


def _copy(spec: Submission, no: int, copy: int) -> Submission:
    """Copies of an array's tasks form another array, so that they do not use up its throttle."""
    suffix = f" (copy {copy})"
    return spec._replace(
        no=no, job_id=spec.job_id + suffix, array_id=spec.array_id and spec.array_id + suffix
    )
