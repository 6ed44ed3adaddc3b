"""Quota that its holder leaves unused nearly all the time, while others wait for theirs."""

from waitlens.findings.finding import PLATFORM, Detector, Finding
from waitlens.findings.quotas import Quota, quotas
from waitlens.findings.search import Affected, Search
from waitlens.model.wording import listing

_NAMED = 5


def find(search: Search) -> Finding | None:
    if not search.spent_on("quota"):  # then nobody would gain from it
        return None
    shared = quotas(search)
    idle = sorted((quota for quota in shared if _is_idle(search, quota)), key=_unused, reverse=True)
    if not idle:
        return None
    names = [quota.name for quota in idle]
    others = search.affected(
        f"""select job_id, sum(seconds * size) as cost
            from {search.theirs("cause_seconds")} spent join {search.jobs} using (job_no)
            where spent.cause = 'quota' and not list_contains($idle, rule)
                and otherwise in ('scheduler_latency', 'priority', 'unknown')
            group by job_no, job_id""",
        idle=names,
    )
    if not others.count:
        return None
    unused = sum(map(_unused, idle))
    return Finding(
        f"{listing(names)} left {search.amount(unused)} of quota unused on average, while {others.jobs} "
        "of others waited for quota with room to run.",
        f"Move half of the quota of {names[0]} to those who wait for theirs.",
        Affected(others.worst, others.count, min(others.cost or 0, unused * search.seconds)),
        evidence=[
            f"{quota.name} used {quota.mean_use:,.1f} of its {search.amount(quota.amount)} on average, "
            f"and {max(quota.used):,.1f} in its busiest twelfth of the period."
            for quota in idle[:_NAMED]
        ],
        changes=_moved(search, idle[0], shared),
    )


def _is_idle(search: Search, quota: Quota) -> bool:
    quiet = sum(used <= search.thresholds["used_share"] * quota.amount for used in quota.used)
    return quiet >= search.thresholds["time_share"] * len(quota.used)


def _unused(quota: Quota) -> float:
    return quota.amount - quota.mean_use


def _moved(search: Search, giver: Quota, shared: list[Quota]) -> dict[str, object]:
    """Half of it goes to the quota that held jobs the longest."""
    held = search.rows(f"""select rule from {search.theirs("cause_seconds")} where cause = 'quota'
        group by rule order by sum(seconds) desc, rule""")
    amounts = {quota.name: quota.amount for quota in shared if quota.name != giver.name}
    taker = next((row["rule"] for row in held if row["rule"] in amounts), None)
    if taker is None or search.size != "gpus":
        return {}
    moved = giver.amount // 2
    return {f"quota.{giver.name}.gpus": giver.amount - moved, f"quota.{taker}.gpus": amounts[taker] + moved}


DETECTOR = Detector(
    pattern="idle_quota",
    title="Chronically idle quota",
    find=find,
    thresholds={"period_seconds": 3 * 86_400, "used_share": 0.25, "time_share": 0.8},
    cost_is="of others' waiting while this quota was unused",
    stage="rules",
    owner=PLATFORM,
    observe_days=28,
    rollback="Give it back if the giver's jobs start to wait for quota.",
)
