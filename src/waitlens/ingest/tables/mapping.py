"""Chooses which column holds which field."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta, timezone
from functools import cache, lru_cache

from waitlens.ingest.tables.map_file import UNITS
from waitlens.ingest.tables.names import SIMPLIFIED, Usual
from waitlens.ingest.tables.quantities import UNIT_OF

_ZONE = re.compile(r"(?i)(?:(北京时间)|(?:utc|gmt) ?(?:([+-])([01]?\d)(?::?([0-5]\d))?)?)\W*$")
_TRANSLATION = re.compile(r"[(（/\n]")


@dataclass(frozen=True)
class Column:
    position: int
    title: str
    unit: str | None = None
    zone: timezone | None = None


Mapping = dict[str, Column]


@dataclass(frozen=True)
class _Layout:
    """A published table whose titles do not say all that they mean."""

    telltale: tuple[str, ...]
    titles: dict[str, str]
    units: dict[str, str]


_LAYOUTS = (
    # Alibaba: the machines of 2020, the instances of 2025 and the spot jobs of 2026.
    _Layout(("cap_mem", "cap_gpu"), {}, {"memory_mb": "gb"}),
    _Layout(("instance_sn", "app_name"), {"project": "app_name", "job_type": "role"}, {"memory_mb": "gb"}),
    _Layout(
        ("organization", "gpu_request", "worker_num"),
        {"gpus_per_node": "gpu_request", "cpus_per_node": "cpu_request"},
        {},
    ),
)


@lru_cache(maxsize=4096)
def _words(title: str) -> tuple[str, ...]:
    """The same for "Submit Time", "submitTime" and "submit_time"."""
    plain = unicodedata.normalize("NFKC", title).translate(SIMPLIFIED)
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", plain).lower()))


@lru_cache(maxsize=4096)
def key_of(title: str) -> str:
    return "".join(_words(title))


def choose(titles: Sequence[str], usual: Usual, given: dict[str, str], units: dict[str, str]) -> Mapping:
    """The user's choices first, then a known layout's, then the usual titles, then what resembles them."""
    columns = [_column(position, title) for position, title in enumerate(titles)]
    by_key = {key_of(column.title): column for column in reversed(columns)}
    for layout in _LAYOUTS:
        if all(key_of(title) in by_key for title in layout.telltale):
            given, units = layout.titles | given, layout.units | units

    chosen = {
        name: by_key[key_of(title)] for name, title in given.items() if title and key_of(title) in by_key
    }
    free = [column for column in columns if column not in chosen.values()]
    for paddings in (dict.fromkeys(usual.titles, ""), usual.padding):
        for name, padding in paddings.items():
            if name in given or name in chosen:
                continue
            ranks = [(_rank(column, name, usual.titles[name], padding), at) for at, column in enumerate(free)]
            if best := min((rank for rank in ranks if rank[0] is not None), default=None):
                chosen[name] = free.pop(best[1])
    return {name: _with_unit(name, chosen[name], units) for name in usual.titles if name in chosen}


def _column(position: int, title: str) -> Column:
    if zone := _ZONE.search(title):
        beijing, sign, hours, minutes = zone.groups()
        offset = timedelta(hours=8 if beijing else int(hours or 0), minutes=int(minutes or 0))
        return Column(position, title, zone=timezone(-offset if sign == "-" else offset))
    words = _words(title)
    return Column(position, title, UNIT_OF.get(words[-1]) if len(words) > 1 else None)


def _rank(column: Column, name: str, titles: str, padding: str) -> int | None:
    """How early the title stands among a field's usual ones, with the padding left out of both."""
    ranks = _ranks(titles, padding)
    title = _ZONE.sub("", column.title) if column.zone else column.title
    words = _words(title)
    readings = [words, words[:-1]] if column.unit in UNITS.get(name, ()) else [words]
    for reading in readings:
        gist = _gist(reading, padding)
        # A bare "completed" may hold a yes or a no, where "completed on" holds a time.
        if gist in ranks and (not padding or gist != "".join(reading)):
            return ranks[gist]
    if padding and len(halves := _TRANSLATION.split(title)) == 2 and not title.isascii():
        found = [ranks.get(_gist(_words(half), padding)) for half in halves]  # 租户 (Tenant)
        return None if None in found else found[0]
    return None


@cache
def _ranks(titles: str, padding: str) -> dict[str, int]:
    spellings = (one for title in titles.split() for one in (key_of(title), _gist(_words(title), padding)))
    return {spelling: rank for rank, spelling in enumerate(dict.fromkeys(spellings)) if spelling}


@lru_cache(maxsize=4096)
def _gist(words: tuple[str, ...], padding: str) -> str:
    return (_pattern(padding).sub("", " ".join(words)) if padding else "".join(words)).replace(" ", "")


@cache
def _pattern(padding: str) -> re.Pattern[str]:
    """Chinese has no spaces, so its words match anywhere."""
    words = (rf"(?<![a-z]){word}(?![a-z])" if word.isascii() else word for word in padding.split())
    return re.compile("|".join(words))


def _with_unit(name: str, column: Column, units: dict[str, str]) -> Column:
    unit = units.get(name, column.unit)
    return replace(column, unit=unit if unit in UNITS.get(name, ()) else None)
