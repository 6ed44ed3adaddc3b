"""The limits' meters, as the store knows them."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

from waitlens.cluster.meters import Meter
from waitlens.store.reads import usage
from waitlens.store.reads.site import secret
from waitlens.timeline.site import Site


class MeterNumbers(dict[Meter, int]):
    """The same in every load. They are keyed by the store's secret, since they stand for people too."""

    def __init__(self, site: Site) -> None:
        self._key, self._cluster = secret(site.store).encode(), site.store.cluster

    def __missing__(self, meter: Meter) -> int:
        limit = replace(meter.limit, source_id=0, line=None, valid_until=None, observed_at=None)
        digest = hashlib.blake2b(
            repr((self._cluster, limit, meter.share_of)).encode(), key=self._key, digest_size=6
        )
        return self.setdefault(meter, int.from_bytes(digest.digest()))


def open_budgets(site: Site, meters: Iterable[Meter], at: int) -> None:
    """Each budget of what is spent begins with what had been by then."""
    for meter in meters:
        if meter.limit.measure == "spent" and meter.limit.per != "job":
            meter.used = usage.spent(site.store, meter, at)
        meter.advance(at)
