"""A cluster's nodes and rules, as the store has them."""

import json
from collections import defaultdict
from dataclasses import fields
from functools import cached_property
from typing import Any, TypeVar

from waitlens.cluster.nodes import Fleet, in_force
from waitlens.cluster.reservations import Fence
from waitlens.model.records import Limit, Node, Outage, Record, Reservation, Setting
from waitlens.store.open import Store

R = TypeVar("R", bound=Record)

DEFAULT_PASS_SECONDS = 60
# An export of these describes the cluster rather than a period, so it holds before and after it.
TIMELESS = frozenset({"nodes", "settings", "limits", "all_jobs"})


def read_records(store: Store, kind: type[R], table: str, order: str) -> list[R]:
    names = [field.name for field in fields(kind)]
    rows = store.rows(
        f"select {', '.join(names)} from internal.{table} where cluster = $cluster order by {order}"
    )
    # A column that a reader left out is null, and takes the record's default.
    return [
        kind(**{name: value for name, value in zip(names, row, strict=True) if value is not None})
        for row in rows
    ]


class Site:
    """Each part is read when it is first used."""

    def __init__(self, store: Store) -> None:
        self.store = store

    @cached_property
    def picture(self) -> str:
        """How well the nodes are known: nodes, inferred, pool or none."""
        rows = self.store.rows("select picture from internal.pictures where cluster = $cluster")
        return str(rows[0][0]) if rows else "none"

    @cached_property
    def fleet(self) -> Fleet:
        return Fleet(read_records(self.store, Node, "machines", "name, valid_from nulls first"))

    @cached_property
    def limits(self) -> list[Limit]:
        return read_records(
            self.store, Limit, "limits", "precedence, name, resource <> 'gpus', resource, per, flavor, line"
        )

    @cached_property
    def reservations(self) -> list[Reservation]:
        return read_records(self.store, Reservation, "reservations", "began_at, name")

    @cached_property
    def fences(self) -> list[Fence]:
        fences = (Fence.around(reservation, self.fleet) for reservation in self.reservations)
        return [fence for fence in fences if fence.nodes]

    @cached_property
    def outages(self) -> list[Outage]:
        return read_records(self.store, Outage, "outages", "began_at, node, queue")

    @cached_property
    def settings(self) -> list[Setting]:
        return read_records(self.store, Setting, "settings", "scope, name, key, valid_from nulls first")

    @cached_property
    def coverage(self) -> list[tuple[str, int | None, int | None]]:
        return self.store.rows(
            "select what, began_at, ended_at from internal.coverage where cluster = $cluster order by all"
        )

    @cached_property
    def _versions(self) -> dict[tuple[str, str, str], list[Setting]]:
        versions = defaultdict(list)
        for setting in self.settings:
            versions[setting.scope, setting.name, setting.key].append(setting)
        return versions

    def setting(self, key: str, scope: str = "cluster", name: str | None = "", at: int | None = None) -> Any:
        """Its value at that time (by default the newest), or None."""
        versions = self._versions.get((scope, name or "", key), [])
        found = [version for version in versions if at is None or in_force(version, at)]
        return json.loads(found[-1].value) if found else None

    def covered(self, at: int) -> frozenset[str]:
        """The keys of vocabulary.COVERAGE that some source vouches for at that time."""
        return frozenset(
            what
            for what, began, ended in self.coverage
            if what in TIMELESS or ((began is None or began <= at) and (ended is None or at < ended))
        )

    @cached_property
    def pass_seconds(self) -> int:
        return int(self.setting("pass_seconds") or DEFAULT_PASS_SECONDS)


_latest: list[Site] = []


def load_site(store: Store) -> Site:
    """The same Site for as long as the same open store is asked for, since reading it is the costly part."""
    if not _latest or _latest[0].store is not store:
        _latest[:] = [Site(store)]
    return _latest[0]
