"""Periods within which the rules, and what the sources cover, do not change."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property

from waitlens.cluster.limits import Check, Ledger, is_shared
from waitlens.cluster.nodes import in_force
from waitlens.timeline.history import FOREVER, LONG_AGO
from waitlens.timeline.ladder import Outlook
from waitlens.timeline.lives import Life
from waitlens.timeline.site import TIMELESS, Site

_RANKING_KEYS = frozenset({"jobs_hidden", "strict", "max_age", "weight.age", "weight.fair_share"})


class Era:
    def __init__(self, site: Site, began: int, ended: int) -> None:
        self.site, self.began, self.ended = site, began, ended
        covered = site.covered(began)
        ranks_known = "settings" in covered and not site.setting("weight.fair_share", at=began)
        self.outlook = Outlook(
            site.picture, covered, bool(site.setting("jobs_hidden", at=began)), ranks_known
        )
        self.blind = self.outlook.blind_spot() is not None
        self.max_age: int = int(site.setting("max_age", at=began) or 0)
        self.ageing: float = (site.setting("weight.age", at=began) or 0) / self.max_age if self.max_age else 0
        self.limits = [limit for limit in site.limits if in_force(limit, began)]
        self.ledger = Ledger(self.limits)

    @cached_property
    def strict_queues(self) -> frozenset[str]:
        names = {setting.name for setting in self.site.settings if setting.key == "strict"}
        return frozenset(name for name in names if self.site.setting("strict", "queue", name, self.began))

    def checks(self, life: Life, at: int) -> tuple[Check, ...]:
        """The limits that may hold the job."""
        if not self.limits or (life.admitted_at is not None and at >= life.admitted_at):
            return ()
        checks = self.ledger.checks(life.who, life.demand)
        if (
            checks
            and life.started_at is not None
            and life.reason_cause != "policy"
            and self.ended > life.started_at
        ):
            # It started under these very limits, so one that it breaks by itself did not apply to it.
            return tuple(
                check for check in checks if is_shared(check.meters[0].limit) and check.can_ever_pass()
            )
        return checks


class Eras:
    def __init__(self, site: Site) -> None:
        ranking = (setting for setting in site.settings if setting.key in _RANKING_KEYS)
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
