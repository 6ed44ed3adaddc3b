"""Writes down what the site's rules mean for its jobs, so that SQL need not state those rules again."""

import json
from dataclasses import asdict
from itertools import pairwise

from waitlens.cluster.limits import Ledger
from waitlens.model.units import FOREVER, LONG_AGO
from waitlens.store import timeline_rows
from waitlens.store.reads import node_use, usage
from waitlens.timeline.meters import MeterNumbers
from waitlens.timeline.site import Site

_TERMS = ("exclusive", "exclusive_owner", "oversubscribe", "placement_rules")


def save_queue_terms(site: Site) -> None:
    settings = [setting for setting in site.settings if setting.key in _TERMS]
    changes = sorted(
        {time for each in settings for time in (each.valid_from, each.valid_until) if time is not None}
    )
    rows = []
    for queue in node_use.queues(site.store) if settings else ():
        for began, ended in pairwise([LONG_AGO, *changes, FOREVER]):
            exclusive, by_owner, oversubscribe, rules = (
                site.setting(key, "queue", queue, began) for key in _TERMS
            )
            rules = [*(rules or ()), *(site.setting("placement_rules", at=began) or ())]
            terms = {
                "exclusive": exclusive or None,
                "exclusive_owner": by_owner or None,
                "oversubscribe": oversubscribe if (oversubscribe or 1) > 1 else None,
                "placement": json.dumps(rules) if rules else None,
            }
            rows += (
                [{"queue": queue, "began_at": began, "ended_at": ended, **terms}]
                if any(terms.values())
                else []
            )
    timeline_rows.replace(site.store, "queue_terms", rows)


def save_meters(site: Site) -> None:
    ledger, numbers = Ledger(site.limits), MeterNumbers(site)  # of every version at once
    claimants = usage.claimants(site.store) if site.limits else []
    users = [
        {"meter_no": number, **who._asdict(), "flavors": list(who.flavors)}
        for who in claimants
        for number in {numbers[meter] for meter in ledger.charged(who)}
    ]
    meters = {numbers[meter]: meter for meter in ledger.meters()}
    rows = [
        {"meter_no": number, "share_of": meter.share_of, **asdict(meter.limit)}
        for number, meter in meters.items()
    ]
    timeline_rows.replace(site.store, "meters", rows)
    timeline_rows.replace(site.store, "meter_users", users)
