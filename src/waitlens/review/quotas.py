"""Shared quotas and guarantees: how much was used, borrowed and lent, and how long it took to get back."""

import json
from collections import defaultdict
from dataclasses import dataclass
from statistics import median

import polars as pl
from polars import col

from waitlens.cluster.limits import Claimant, applies
from waitlens.model.records import Limit
from waitlens.review.grid import Grid
from waitlens.review.rule_words import holders
from waitlens.review.scope import Data, Scope, share

_WHO = "tenant, owner, queue, qos, project, coalesce(held_gpu_model, gpu_model) as model"
_NUMBER = "hash([tenant, owner, queue, qos, project, coalesce(held_gpu_model, gpu_model)]) as number"
_ATTEMPTS = """internal.attempts
    where cluster = $cluster and submitted_at < $ended and coalesce(ran_until, waited_until) >= $began
        and greatest({size}, held_{size}) > 0"""


@dataclass
class Quota:
    """One named cap on GPUs, with its versions and flavors added up. The series are by tick."""

    limit: Limit
    users: set[Claimant]
    amount: pl.Series
    used: pl.Series


@dataclass
class Quotas:
    claimants: list[Claimant]  # of all jobs in the period
    quotas: list[Quota]

    def of(self, field: str) -> dict[str | None, Quota]:
        """By tenant or project: the smallest quota that covers all of its jobs and is not shared with others."""
        members = defaultdict(set)
        for who in self.claimants:
            members[getattr(who, field)].add(who)
        found = {}
        for quota in sorted(self.quotas, key=lambda quota: -float(quota.amount.sum())):
            names = {getattr(who, field) for who in quota.users}
            if quota.limit.per == field or (quota.limit.per == "group" and len(names) == 1):
                found.update({name: quota for name in names if members[name] <= quota.users})
        return found


def read_quotas(scope: Scope, grid: Grid) -> Quotas:
    versions = defaultdict(list)
    for limit in [*scope.site.limits, *_guarantees(scope)]:
        shared = limit.resource == scope.size and limit.per in ("group", "tenant")
        if shared and scope.overlaps(limit.valid_from, limit.valid_until):
            versions[limit.name, limit.kind, limit.per, limit.gpu_model, holders(limit)].append(limit)
    if not versions or not grid.listed.any():
        return Quotas([], [])

    # Each claimant has a number, since a million rows of names are slow to group.
    numbers = scope.dicts(f"select distinct {_WHO}, {_NUMBER} from {_ATTEMPTS}")
    claimants = {Claimant(*names): number for *names, number in map(dict.values, numbers)}
    spans = scope.frame(f"""
        select {_NUMBER}, started_at as began_at, coalesce(released_at, ran_until) as ended_at, held_{{size}} as used
        from {_ATTEMPTS} and started_at is not null""")
    parts = grid.changes(spans, "number").partition_by("number", as_dict=True, include_key=False)
    unused = pl.DataFrame(schema={"tick": pl.Int64, "used": pl.Float64})
    quotas = []
    for limits in versions.values():
        users = {who for limit in limits for who in claimants if applies(limit, who)}
        changes = pl.concat([unused, *(parts.get((claimants[who],), unused) for who in users)])
        quotas.append(Quota(limits[-1], users, _amount(grid, limits), grid.levels(changes)["used"]))
    return Quotas(list(claimants), quotas)


def _guarantees(scope: Scope) -> list[Limit]:
    return [
        Limit(
            name=kept.name,
            kind="guarantee",
            resource="gpus",
            amount=json.loads(kept.value),
            queues=[kept.name],
            valid_from=kept.valid_from,
            valid_until=kept.valid_until,
        )
        for kept in scope.site.settings
        if kept.key == "guarantee_gpus" and json.loads(kept.value)
    ]


def _amount(grid: Grid, limits: list[Limit]) -> pl.Series:
    rows = {(limit.flavor, limit.valid_from, limit.valid_until): limit.amount for limit in limits}
    spans = pl.DataFrame(
        [(began, ended, amount) for (_, began, ended), amount in rows.items()],
        schema={"began_at": pl.Int64, "ended_at": pl.Int64, "amount": pl.Float64},
        orient="row",
    )
    return grid.levels(grid.changes(spans))["amount"]


def quota_use(scope: Scope, grid: Grid, quotas: list[Quota]) -> list[Data]:
    """The most used first."""
    shared = [quota for quota in quotas if quota.limit.per == "group"]
    rows = []
    for quota in shared:
        granted, cohort = grid.hours(quota.amount), quota.limit.cohort
        row: Data = {
            "name": quota.limit.name,
            "kind": quota.limit.kind,
            "gpu_model": quota.limit.gpu_model,
            "for": holders(quota.limit) or None,
            "gpus": quota.amount.max(),
            "granted_gpu_hours": granted,
            "used_gpu_hours": grid.hours(quota.used),
            "peak_gpus": quota.used.max(),
            "full_share": share(
                grid.hours((quota.used >= quota.amount) & (quota.used > 0)), grid.hours(quota.amount > 0)
            ),
            "cohort": cohort,
            "borrowed_gpu_hours": None,
            "lent_gpu_hours": None,
            "reclaim": None,
        }
        if cohort:
            lent = _lent(quota, [other for other in shared if other.limit.cohort == cohort])
            row["borrowed_gpu_hours"] = grid.hours((quota.used - quota.amount).clip(0))
            row["lent_gpu_hours"] = grid.hours(lent)
            row["reclaim"] = _reclaim(scope, grid, quota, lent)
        rows.append(row)
    return sorted(rows, key=lambda row: (-row["used_gpu_hours"], row["name"]))


def _lent(quota: Quota, cohort: list[Quota]) -> pl.Series:
    """Nothing records whose GPUs were borrowed, so each lender bears it in proportion to what it left idle."""

    def spare(member: Quota) -> pl.Series:
        idle = (member.amount - member.used).clip(0)
        return idle if member.limit.lending_limit is None else idle.clip(0, member.limit.lending_limit)

    borrowed = pl.DataFrame([(m.used - m.amount).clip(0).alias(str(n)) for n, m in enumerate(cohort)])
    offered = pl.DataFrame([spare(member).alias(str(n)) for n, member in enumerate(cohort)])
    return spare(quota) * (borrowed.sum_horizontal() / offered.sum_horizontal()).fill_nan(0).clip(0, 1)


def _reclaim(scope: Scope, grid: Grid, quota: Quota, lent: pl.Series) -> Data | None:
    """The waits of jobs that were within their own quota when they came, while some of it was lent out."""
    if not lent.sum():
        return None
    waits = scope.frame(
        f"""
        select {_WHO}, submitted_at, {{size}} as size, seconds
        from (select * from {_ATTEMPTS} and submitted_at >= $began) join (
            select attempt_no, sum(seconds)::bigint as seconds from internal.cause_seconds
            where cluster = $cluster and cause in ('quota', 'preemption') group by attempt_no
        ) using (attempt_no) where queue in (select unnest($queues))""",
        queues=list({who.queue for who in quota.users}),
    ).with_columns(tick=grid.tick("submitted_at").clip(0, grid.ticks - 1))
    room = (quota.amount - quota.used).gather(waits["tick"])
    owed = waits.filter(lent.gather(waits["tick"]) > 0, col("size") <= room)
    seconds = [row[-2] for row in owed.rows() if Claimant(*row[:6]) in quota.users]
    return {"jobs": len(seconds), "median": median(seconds), "max": max(seconds)} if seconds else None
