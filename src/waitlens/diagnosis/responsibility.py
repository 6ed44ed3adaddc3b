"""Is a delay the owner's doing or the platform's?"""

from typing import Literal, NamedTuple

from waitlens.cluster.resources import WHOLE_NODE
from waitlens.diagnosis.delay import Delay
from waitlens.model.causes import CAUSES, Party

Grounds = Literal[
    "cause",  # as is usual for it
    "over_limit",
    "own_throttle",
    "not_permitted",
    "mended_by_owner",
    "own_reservation",
    "long_time_limit",
    "whole_nodes",
    "nice",
    "own_jobs",
    "own_team",
    "flavor",
    "unseen",
    "deactivated",
    "daemons",
]


class Responsibility(NamedTuple):
    party: Party
    grounds: Grounds


def responsibility(delay: Delay) -> Responsibility:
    life, cause, blockers = delay.life, delay.cause, delay.blockers.heaviest
    job, growth, edit = life.job, set(life.growth), delay.ended_with("edited")
    is_limit, is_split = cause in ("quota", "policy"), cause == "fragmentation"
    wants_whole = is_split and (
        ("exclusive" in growth and WHOLE_NODE in delay.stranded_by)
        or ("all_memory" in growth and "memory_mb" in delay.stranded_by)
    )
    owners = {blocker.owner for blocker in blockers} if delay.knows_every_blocker else set()
    tenants = (
        {blocker.tenant for blocker in blockers}
        if delay.knows_every_blocker or delay.rule == job.tenant
        else set()
    )
    hit = delay.rule_hit
    is_teams_limit = hit and hit.role == "own" and not hit.lent and hit.per in ("owner", "tenant")
    tests: tuple[tuple[object, Party, Grounds], ...] = (
        (delay.asks_too_much, "owner", "over_limit"),
        (delay.is_array_throttle, "owner", "own_throttle"),
        (delay.why in ("not_permitted", "queue_missing"), "owner", "not_permitted"),
        (
            cause == "policy" and not delay.why and edit and edit.actor == job.owner,
            "owner",
            "mended_by_owner",
        ),
        (delay.why == "reservation_not_begun", "owner", "own_reservation"),
        (cause == "reservation" and delay.reservation_is_ahead, "both", "long_time_limit"),
        (delay.why == "deactivated", "unknown", "deactivated"),
        (delay.why == "daemons_leave_too_little", "both", "daemons"),
        (wants_whole, "owner", "whole_nodes"),
        (cause == "priority" and (life.attempts[-1].nice or 0) > 0, "both", "nice"),
        (cause == "constraint" and delay.flavor, "platform", "flavor"),
        (cause == "scheduler_latency" and delay.unseen_obstacles, "unknown", "unseen"),
        ((is_split or cause == "capacity") and job.owner and owners == {job.owner}, "both", "own_jobs"),
        (
            is_limit and blockers and (is_teams_limit or (job.tenant and tenants == {job.tenant})),
            "both",
            "own_team",
        ),
    )
    found = (Responsibility(party, grounds) for holds, party, grounds in tests if holds)
    return next(found, Responsibility(CAUSES[cause].party, "cause"))
