"""Shrink, defer or drop a class of jobs. One that runs as the replay begins is left alone."""

from waitlens.replay.job import UNLIMITED
from waitlens.replay.keys import Key, Rules
from waitlens.replay.policies.parts.resizing import shrunk
from waitlens.replay.policies.parts.selection import of_class
from waitlens.replay.policies.parts.windows import windows
from waitlens.replay.policy import Policy
from waitlens.replay.world import Submission, World


class Shrink(Policy):
    keys = (Key("class.*.shrink", "number", None, "Its jobs ask for this share of their size.", most=1),)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        shares = rules.each("class.*.shrink")

        def smaller(spec: Submission) -> Submission:
            share = of_class(shares, spec)
            return spec if share is None or spec.running else shrunk(spec, share)

        world.rewrite(smaller)
        world.assumptions.append("A shrunk job does the same work: at half the size it runs twice as long.")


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
        world.assumptions.append("The time for which a job is deferred counts as its wait.")


class Drop(Policy):
    keys = (Key("class.*.drop", "flag", None, "Its jobs are never submitted."),)

    @classmethod
    def prepare(cls, rules: Rules, world: World) -> None:
        dropped = rules.each("class.*.drop")
        world.rewrite(lambda spec: None if of_class(dropped, spec) and not spec.running else spec)
