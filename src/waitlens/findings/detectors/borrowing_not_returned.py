"""A job within its own share waits, because others use more than theirs and nothing takes it back."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from math import ceil

from waitlens.cluster.limits import Claimant, applies
from waitlens.cluster.nodes import in_force
from waitlens.findings.finding import ADMINS, Detector, Finding
from waitlens.findings.quotas import CLAIMANT, claimant
from waitlens.findings.search import Affected, Row, Search
from waitlens.findings.waits import NO_ROOM, Waits, costliest_waits, is_worth_a_look
from waitlens.model.records import Limit
from waitlens.model.wording import duration, listing

Usage = dict[Claimant, float]  # GPUs held on average during one wait

_CAUSES = ("quota", *NO_ROOM)
_SLACK = 0.05  # of a job's size: averages blur the moments at which jobs start and end


def find(search: Search) -> Finding | None:
    if not is_worth_a_look(search, _CAUSES):
        return None
    cohorts = [limit for limit in search.site.limits if limit.cohort and limit.resource == search.size]
    by_weight = search.site.setting("proportion")
    if not (cohorts or by_weight):
        return None
    waits = costliest_waits(search, _CAUSES)
    rows = []
    for row, usage in _usage(search, waits):
        if owed := _owed_by_cohort(cohorts, row, usage) or (
            by_weight and _owed_by_weight(search, row, usage)
        ):
            rows.append(row | owed)
    if not rows:
        return None
    lenders = Affected.among(rows)
    queue = lenders.worst[0]["queue"]
    powerless = search.site.setting("reclaim", "queue", queue) == "never"
    borrowers = list(dict.fromkeys(name for row in lenders.worst for name in row["borrowers"]))
    return Finding(
        f"{waits.at_least}{lenders.jobs} waited {lenders.longest} "
        f"for quota that {listing(borrowers)} had borrowed and did not give back.",
        f"Let {lenders.worst[0]['share']} reclaim its share from any borrower.",
        lenders,
        partial(_story, search),
        [f"Queue {queue} may not reclaim."] * powerless + waits.caveats,
        {f"queue.{queue}.reclaim": "any"} if queue and cohorts else {},
    )


def _usage(search: Search, waits: Waits) -> Iterator[tuple[Row, Usage]]:
    if not waits.rows:
        return
    usage: dict[int, Usage] = defaultdict(dict)
    for row in search.rows(f"""
        with charged as materialized (
            select {CLAIMANT}, job_no, coalesce(held_{search.size}, 0) as size,
                coalesce(admitted_at, started_at) as began, ran_until as ended
            from internal.attempts
            where cluster = $cluster and started_at < {waits.until:d} and ran_until > {waits.since:d}
        )
        select w.attempt_no, tenant, owner, queue, qos, project, gpu_model, flavors,
            sum(c.size * (least(ended, until) - greatest(began, since)) / (until - since)) as used
        from {waits.sql} w join charged c on began < until and ended > since
        where c.job_no <> w.job_no group by all"""):
        usage[row["attempt_no"]][claimant(row)] = row["used"]
    yield from ((row, usage[row["attempt_no"]]) for row in waits.rows)


def _owed_by_cohort(cohorts: list[Limit], row: Row, usage: Usage) -> Row | None:
    waiter = claimant(row)
    current = [limit for limit in cohorts if in_force(limit, row["since"])]

    def used(limit: Limit) -> float:
        return sum(size for who, size in usage.items() if applies(limit, who))

    for own in (limit for limit in current if applies(limit, waiter)):
        peers = (limit for limit in current if (limit.cohort, limit.flavor) == (own.cohort, own.flavor))
        excess = {peer.name: used(peer) - peer.amount for peer in peers if peer.name != own.name}
        if owed := _owed(row, own.name, own.amount, used(own), excess):
            return owed
    return None


def _owed_by_weight(search: Search, row: Row, usage: Usage) -> Row | None:
    site, queue = search.site, row["queue"]
    if queue is None or row["rule"]:  # a cap of its own held it
        return None
    used: dict[str, float] = defaultdict(float)
    for who, size in usage.items():
        used[who.queue or ""] += size
    wanted = {**used, queue: used[queue] + row["size"]}
    weights = {name: site.setting("weight", "queue", name, row["since"]) or 1 for name in wanted}
    total = sum(getattr(node, search.size) or 0 for node in site.fleet.nodes if in_force(node, row["since"]))
    shares = _shares(total, weights, wanted)
    excess = {name: size - shares[name] for name, size in used.items() if name and name != queue}
    return _owed(row, queue, shares[queue], used[queue], excess)


def _shares(total: float, weights: dict[str, float], wanted: dict[str, float]) -> dict[str, float]:
    """Each queue's part by weight, where what one does not want goes to the others."""
    shares, weight_left = {}, sum(weights.values())
    for name in sorted(wanted, key=lambda name: wanted[name] / weights[name]):
        shares[name] = total * weights[name] / weight_left
        total -= min(shares[name], wanted[name])
        weight_left -= weights[name]
    return shares


def _owed(row: Row, share: str, amount: float, used: float, excess: dict[str, float]) -> Row | None:
    slack = _SLACK * row["size"]
    borrowers = sorted((name for name in excess if excess[name] > slack), key=lambda name: -excess[name])
    if not borrowers or used + row["size"] > amount + slack:
        return None
    borrowed = sum(excess[name] for name in borrowers)
    return {"share": share, "amount": amount, "used": used, "borrowers": borrowers, "borrowed": borrowed}


def _story(search: Search, row: Row) -> str:
    return (
        f"waited {duration(row['seconds'])} although {row['share']} used {row['used']:,.0f} of its share of "
        f"{search.amount(row['amount'])}; {listing(row['borrowers'])} had borrowed about "
        f"{search.amount(ceil(row['borrowed']))}"
    )


DETECTOR = Detector(
    pattern="borrowing_not_returned",
    title="Borrowing not returned",
    find=find,
    thresholds={"min_seconds": 20, "wait_share": 0.5},
    in_diagnosis=True,
    stage="priority",
    owner=ADMINS,
    rollback="Roll back if the borrowers lose more hours of work than the lenders save in waiting.",
    no_replay="The replay only reclaims for a queue that has a quota in a cohort.",
)
