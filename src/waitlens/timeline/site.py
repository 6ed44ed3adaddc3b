"""A cluster's nodes and rules, as the store has them."""

import json
from collections import defaultdict
from functools import cached_property
from math import ceil
from typing import Any

from waitlens.cluster.nodes import Fleet, in_force
from waitlens.cluster.reservations import ReservedNodes
from waitlens.model.records import Limit, Outage, Reservation, Setting
from waitlens.model.vocabulary import OF_THE_SOURCES, OWN_RANKS, NodeKnowledge
from waitlens.store.blockers import Question
from waitlens.store.open import Store
from waitlens.store.reads import site as stored
from waitlens.store.reads import waiting
from waitlens.store.reads.stretches import Caused, Holder, InTheWay, caused

DEFAULT_PASS_SECONDS = 60
_PATIENT_PASSES, LEAST_PATIENCE = 3, 10
# An export of these describes the cluster rather than a period, so it holds before and after it.
TIMELESS = frozenset({"nodes", "settings", "limits", "all_jobs", OWN_RANKS})


class Site:
    """Each part is read when it is first used."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.in_the_way: dict[tuple[int, Question], list[tuple[InTheWay, Holder]]] = {}  # kept by blockers.py
        self._caused: dict[int, list[Caused]] = {}
        self._waits: dict[int, list[waiting.WaitingAttempt]] = {}

    def waits_of(self, job_no: int) -> list[waiting.WaitingAttempt]:
        """A job's attempts as the timeline judges them."""
        if job_no not in self._waits:
            self._waits[job_no] = waiting.of_job(self.store, job_no)
        return self._waits[job_no]

    def caused(self, job_no: int) -> list[Caused]:
        """A job's stretches that have a cause."""
        if job_no not in self._caused:
            self._caused[job_no] = caused(self.store, job_no)
        return self._caused[job_no]

    @cached_property
    def known(self) -> stored.Knowledge:
        return stored.knowledge(self.store)

    @property
    def node_knowledge(self) -> NodeKnowledge:
        return self.known.knowledge

    @cached_property
    def source_paths(self) -> dict[int, str]:
        return stored.source_paths(self.store)

    @cached_property
    def fleet(self) -> Fleet:
        return Fleet(stored.machines(self.store), self.known.asked)

    @cached_property
    def limits(self) -> list[Limit]:
        return stored.records(self.store, Limit)

    @cached_property
    def reservations(self) -> list[Reservation]:
        return stored.records(self.store, Reservation)

    @cached_property
    def reserved_nodes(self) -> list[ReservedNodes]:
        found = (ReservedNodes.around(reservation, self.fleet) for reservation in self.reservations)
        return [reserved for reserved in found if reserved.nodes]

    @cached_property
    def outages(self) -> list[Outage]:
        return stored.records(self.store, Outage)

    @cached_property
    def settings(self) -> list[Setting]:
        return stored.records(self.store, Setting)

    @property
    def rules(self) -> list[Setting]:
        """The settings that are the scheduler's."""
        return [setting for setting in self.settings if setting.key not in OF_THE_SOURCES]

    @property
    def inferred(self) -> list[str]:
        """The keys of the settings that no source gives."""
        return self.setting("inferred") or []

    @property
    def has_own_ranks(self) -> bool:
        return any(what == OWN_RANKS for what, _began, _ended in self.coverage)

    @cached_property
    def priority_words(self) -> dict[float, str]:
        """The source's word for each rank, where the jobs' `qos` is something else."""
        words = defaultdict(list)
        for (scope, word, key), versions in sorted(self._versions.items()):
            if (scope, key) == ("qos", "rank"):
                words[versions[0][1]].append(word)
        return {rank: "/".join(alike) for rank, alike in words.items()}

    @cached_property
    def coverage(self) -> list[stored.Covered]:
        return stored.coverage(self.store)

    @cached_property
    def _versions(self) -> dict[tuple[str, str, str], list[tuple[Setting, Any]]]:
        """With their values, the newest first."""
        versions = defaultdict(list)
        for setting in reversed(self.settings):
            versions[setting.scope, setting.name, setting.key].append((setting, json.loads(setting.value)))
        return versions

    def setting(self, key: str, scope: str = "cluster", name: str | None = "", at: int | None = None) -> Any:
        """Its value at that time (by default the newest), or None."""
        for version, value in self._versions.get((scope, name or "", key), ()):
            if at is None or in_force(version, at):
                return value
        return None

    def ever_set(self, *keys: str) -> list[Any]:
        """The values that these keys have had, for anyone."""
        known = (each for each in self.settings if each.key in keys and each.scope != "unmodelled")
        return [value for each in known if (value := json.loads(each.value)) is not None]

    def covered(self, at: int) -> frozenset[str]:
        """The keys of vocabulary.COVERAGE that some source vouches for at that time."""
        return frozenset(
            what
            for what, began, ended in self.coverage
            if what in TIMELESS or ((began is None or began <= at) and (ended is None or at < ended))
        )

    def covered_between(self, what: str, began: int, ended: int) -> list[tuple[int, int]]:
        """The parts of that time for which some source vouches, in order."""
        spans = [(since, until) for kind, since, until in self.coverage if kind == what]
        if spans and what in TIMELESS:
            return [(began, ended)]
        parts = ((max(since or began, began), min(until or ended, ended)) for since, until in spans)
        return sorted((since, until) for since, until in parts if since < until)

    @cached_property
    def pass_seconds(self) -> int:
        return ceil(self.setting("pass_seconds") or DEFAULT_PASS_SECONDS)

    @property
    def patience(self) -> int:
        """A fit that lasts longer is not the scheduler's latency."""
        return max(_PATIENT_PASSES * self.pass_seconds, LEAST_PATIENCE)


_latest: list[Site] = []


def load_site(store: Store) -> Site:
    """The same Site for as long as the same open store is asked for, since reading it is the costly part."""
    if not _latest or _latest[0].store is not store:
        _latest[:] = [Site(store)]
    return _latest[0]
