"""A quota holds jobs back while the nodes have room for them."""

from math import ceil

from waitlens.findings.finding import PLATFORM, Detector, Finding
from waitlens.findings.search import Search
from waitlens.model.wording import duration

_HAD_ROOM = "otherwise in ('scheduler_latency', 'priority')"


def find(search: Search) -> Finding | None:
    limits, spent = search.thresholds, search.theirs("cause_seconds")
    if not search.lasted("quota"):
        return None
    # A cohort already lends what is idle.
    amounts = {
        limit.name: limit.amount
        for limit in search.site.limits
        if limit.resource == "gpus"
        and limit.valid_until is None
        and limit.per in ("group", "tenant", "owner")
        if limit.amount and not (limit.cohort or limit.gpu_model or limit.flavor)
    }
    rules = search.rows(f"""
        select rule, sum(seconds) as held, sum(seconds) filter ({_HAD_ROOM}) as needless from {spent}
        where cause = 'quota' group by rule having needless > 0 order by needless desc, rule""")
    worst = next((row for row in rules if row["rule"] in amounts), None)
    if (
        not worst
        or (needless := worst["needless"] / search.spent_on("admission", "matching")) < limits["queued_share"]
    ):
        return None
    name, amount = worst["rule"], amounts[worst["rule"]]
    held = search.affected(
        f"""select job_id, sum(seconds) as seconds, sum(seconds * size) as cost
            from {spent} spent join {search.jobs} using (job_no)
            where spent.cause = 'quota' and rule = $rule and {_HAD_ROOM} group by job_no, job_id""",
        rule=name,
    )
    if held.count < limits["jobs"]:
        return None
    raised = ceil(amount * limits["raise_by"])
    return Finding(
        f"The quota of {name} held {held.jobs} while there was room for them, for {needless:.0%} of all queued time.",
        f"Raise the quota of {name} from {amount:,.0f} to {search.amount(raised)}.",
        held,
        lambda row: f"was held for {duration(row['seconds'])} with room to start",
        [
            f"That is {worst['needless'] / worst['held']:.0%} of the time that this quota held jobs. "
            "In the rest, lifting it is not known to have helped."
        ],
        {f"quota.{name}.gpus": raised},
    )


DETECTOR = Detector(
    pattern="tight_quota",
    title="Quota holds jobs beside free GPUs",
    find=find,
    thresholds={"min_seconds": 30, "queued_share": 0.05, "jobs": 5, "raise_by": 1.5},
    stage="rules",
    owner=PLATFORM,
    rollback="Roll back if the p90 wait of any other tenant rises by a fifth.",
)
