"""Periods within which the rules, and what the sources cover, do not change."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from waitlens.cluster.limits import Check, Ledger, is_shared
from waitlens.cluster.nodes import in_force
from waitlens.cluster.priority import Ageing
from waitlens.model.units import FOREVER, LONG_AGO
from waitlens.store.reads.waiting import WaitingAttempt
from waitlens.timeline.ladder import Coverage
from waitlens.timeline.site import TIMELESS, Site

_ORDERING_KEYS = frozenset(
    {"jobs_hidden", "keeps_line", "strict", "tier", "max_age", "weight.age", "weight.fair_share"}
)


class Era:
    def __init__(self, site: Site, began: int, ended: int) -> None:
        self.site, self.began, self.ended = site, began, ended
        covered = site.covered(began)
        self.coverage = Coverage(
            site.node_knowledge,
            covered,
            jobs_hidden=bool(site.setting("jobs_hidden", at=began)),
            ranks_known="settings" in covered and not site.setting("weight.fair_share", at=began),
            keeps_line=site.setting("keeps_line", at=began) is not False,
        )
        self.blind = self.coverage.blind_spot() is not None
        self.limits_are_dated = "limit_history" in covered
        self.ageing = Ageing(
            site.setting("weight.age", at=began) or 0, int(site.setting("max_age", at=began) or 0)
        )
        self.limits = [limit for limit in site.limits if in_force(limit, began)]
        self.ledger = Ledger(self.limits)

    @cached_property
    def strict_queues(self) -> frozenset[str]:
        return frozenset(name for name, is_strict in self._by_queue("strict").items() if is_strict)

    @cached_property
    def _tiers(self) -> dict[str, float]:
        tiers = self._by_queue("tier")
        return tiers if len(set(tiers.values())) > 1 else {}

    def tier(self, attempt: WaitingAttempt) -> float:
        return (
            max((self._tiers.get(queue, 0) for queue in attempt.request.queues), default=0)
            if self._tiers
            else 0
        )

    def checks(self, attempt: WaitingAttempt, at: int, as_it_started: bool = True) -> tuple[Check, ...]:
        """The limits that may hold the job. Before an edit, its request is not `as_it_started`."""
        if not self.limits or (attempt.admitted_at is not None and at >= attempt.admitted_at):
            return ()
        checks = self.ledger.checks(attempt.who, attempt.demand)
        if checks and attempt.reason_cause not in ("quota", "policy") and self._has_budgets:
            # What was spent before the store begins, and any reset, are not known. So it takes the scheduler's word.
            checks = tuple(check for check in checks if check.meters[0].limit.measure != "spent")
        started_here = attempt.started_at is not None and self.ended > attempt.started_at
        if checks and started_here and as_it_started and attempt.reason_cause != "policy":
            # It started under these very limits, so one that it breaks by itself did not apply to it.
            return tuple(
                check for check in checks if is_shared(check.meters[0].limit) and check.can_ever_pass()
            )
        return checks

    @cached_property
    def _has_budgets(self) -> bool:
        return any(limit.measure == "spent" for limit in self.limits)

    def _by_queue(self, key: str) -> dict[str, float]:
        names = {setting.name for setting in self.site.settings if setting.key == key}
        return {name: self.site.setting(key, "queue", name, self.began) or 0 for name in names}


class Eras:
    def __init__(self, site: Site) -> None:
        ranking = (setting for setting in site.settings if setting.key in _ORDERING_KEYS)
        bounds = {time for rule in (*site.limits, *ranking) for time in (rule.valid_from, rule.valid_until)}
        bounds.update(time for what, *period in site.coverage if what not in TIMELESS for time in period)
        self._site = site
        self._bounds = [LONG_AGO, *sorted(time for time in bounds if time is not None), FOREVER]
        self._eras: dict[int, Era] = {}

    def at(self, time: int) -> Era:
        index = bisect_right(self._bounds, time)
        if index not in self._eras:
            self._eras[index] = Era(self._site, self._bounds[index - 1], self._bounds[index])
        return self._eras[index]

    def between(self, began: int, ended: int) -> Iterator[Era]:
        while began < ended:
            yield (era := self.at(began))
            began = era.ended
