"""The rules that were in force, and the delay that each caused."""

from collections import defaultdict
from datetime import datetime

from waitlens.findings.detectors.rules import overdue
from waitlens.findings.scope import Scope
from waitlens.model.data import Data
from waitlens.model.records import Limit, Reservation, Setting
from waitlens.store.reads.review.jobs import RuleDelay


class Version(Data):
    """With those of its bounds that lie within the period."""

    record: Limit | Setting | Reservation
    since: datetime | None = None
    until: datetime | None = None


class Rule(RuleDelay):
    """Sources name the rule behind a wait by its bare name, so rules of one name are one."""

    versions: list[Version]
    expired_at: datetime | None


class Rules(Data):
    in_force: list[Rule]
    scheduling: list[Version]
    inferred: list[str]  # the keys among those that were worked out from the jobs
    assumed: list[tuple[str, str, str]]  # scope, name and key of those that are only the scheduler's defaults
    missing: list[str]


def rules(scope: Scope) -> Rules:
    def within(at: int | None) -> datetime | None:
        return scope.time(at) if at and scope.began < at < scope.ended else None

    def versions(records: list[Limit] | list[Setting]) -> list[Version]:
        return [
            Version(record, within(record.valid_from), within(record.valid_until))
            for record in records
            if scope.overlaps(record.valid_from, record.valid_until)
        ]

    site, named = scope.site, defaultdict(list)
    reservations = [
        Version(each) for each in site.reservations if scope.overlaps(each.began_at, each.ended_at)
    ]
    strict = [each for each in site.settings if (each.key, each.value) == ("strict", "true")]
    for version in [*versions(site.limits), *reservations, *versions(strict)]:
        named[version.record.name].append(version)
    delays = {delay.name: delay for delay in scope.all(RuleDelay)}
    expiries = {rule.name or rule.key or "": rule.expired_at for rule in overdue(scope)}
    in_force = [
        Rule(
            **vars(delays.get(name) or RuleDelay(name, 0, 0, 0, None, [])),
            versions=named[name],
            expired_at=expiries.get(name),
        )
        for name in {*named, *delays, *expiries}
    ]
    in_force.sort(key=lambda rule: (-rule.job_hours, rule.name))
    return Rules(
        in_force,
        versions(site.rules),
        site.inferred,
        [
            (each.scope, each.name, each.key)
            for each in site.rules
            if each.key in (site.setting("assumed", each.scope, each.name) or ())
        ],
        scope.missing("limits", "reservations", "settings"),
    )
