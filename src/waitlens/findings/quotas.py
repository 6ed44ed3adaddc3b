"""How much of each shared quota was used over a period: what jobs counted for, from their admission on."""

import json
from collections import defaultdict
from collections.abc import Hashable
from functools import lru_cache

import polars as pl

from waitlens.findings.scope import Scope
from waitlens.model.data import Data
from waitlens.model.records import Limit
from waitlens.store.reads.findings.quotas import METER_USE, QUEUE_USE, Cap

_SPANS = pl.Schema({"began_at": pl.Int64(), "ended_at": pl.Int64(), "amount": pl.Float64()})


class Quota(Data):
    """One named cap on GPUs, or a guarantee, with its versions and flavors added up. The series are by tick."""

    versions: list[Limit]
    meters: list[int]
    amount: pl.Series
    used: pl.Series
    unplaced: pl.Series  # of what is used: by jobs that were admitted, and had no nodes yet

    @property
    def limit(self) -> Limit:
        return self.versions[-1]

    @property
    def borrowed(self) -> pl.Series:
        return (self.used - self.amount).clip(0)


def whose(limit: Limit | Cap) -> tuple[tuple[str, ...], ...]:
    """Its owners and its tenants, where its name does not say."""
    return tuple(tuple(names) for names in (limit.owners, limit.tenants) if names and limit.name not in names)


@lru_cache(maxsize=1)
def quotas(scope: Scope) -> list[Quota]:
    versions, meters, grid = defaultdict(list), defaultdict(list), scope.grid
    kept = _guarantees(scope)
    for limit in [*scope.site.limits, *kept]:
        is_shared = (limit.resource, limit.measure) == (scope.size, "level") and limit.per in (
            "group",
            "tenant",
        )
        if is_shared and not limit.is_cohort and scope.overlaps(limit.valid_from, limit.valid_until):
            versions[_key(limit)].append(limit)
    if not versions or not grid.listed.any():
        return []
    for cap in scope.all(Cap):
        meters[_key(cap)].append(cap.meter_no)
    by_meter = grid.changes(scope.frame(METER_USE), "meter_no")
    by_queue = grid.changes(scope.frame(QUEUE_USE, queues=[limit.name for limit in kept]), "queue")
    found = []
    for key, limits in versions.items():
        if limits[0].kind == "guarantee":
            use = grid.levels(by_queue.filter(queue=limits[0].name).drop("queue"))
        else:
            use = grid.levels(by_meter.filter(pl.col("meter_no").is_in(meters[key])).drop("meter_no"))
        amounts = {(limit.flavor, limit.valid_from, limit.valid_until): limit.amount for limit in limits}
        spans = pl.DataFrame([(*when[1:], amount) for when, amount in amounts.items()], _SPANS, orient="row")
        found.append(Quota(limits, meters[key], grid.summed(spans)["amount"], use["used"], use["unplaced"]))
    return found


def _key(limit: Limit | Cap) -> Hashable:
    return limit.name, limit.kind, limit.per, limit.gpu_model, whose(limit)


def _guarantees(scope: Scope) -> list[Limit]:
    return [
        Limit(
            name=kept.name,
            kind="guarantee",
            resource="gpus",
            amount=gpus,
            queues=[kept.name],
            valid_from=kept.valid_from,
            valid_until=kept.valid_until,
        )
        for kept in scope.site.settings
        if kept.key == "guarantee_gpus" and (gpus := json.loads(kept.value))
    ]
