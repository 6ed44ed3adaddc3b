"""Chooses which column holds which field."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from waitlens.ingest.tables.columns import WRITTEN, Column, holds_ids, key_of, phrase_of, words_of
from waitlens.ingest.tables.names import DURATIONS, TIMES, UNITS, Cue, Usual
from waitlens.ingest.tables.shapes import MODEL

Mapping = dict[str, Column]

_MANY_ROWS = 20
_TRANSLATION = re.compile(r"[(（/\n]")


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


def by_title(columns: Sequence[Column]) -> dict[str, Column]:
    """A date and its time of day go by either title."""
    return {
        key_of(named.title): column
        for column in reversed(columns)
        for named in (column.day or column, column)
    }


def choose(columns: Sequence[Column], usual: Usual, given: dict[str, str], units: dict[str, str]) -> Mapping:
    """The user's choices first, then a known layout's, then the usual titles, then what resembles them."""
    by_key = by_title(columns)
    for layout in _LAYOUTS:
        if all(key_of(title) in by_key for title in layout.telltale):
            given, units = layout.titles | given, layout.units | units
    chosen = {
        name: replace(by_key[key_of(title)], chosen_by="map")
        for name, title in given.items()
        if title and key_of(title) in by_key
    }
    free = unused(columns, chosen)

    def follow(cues: Iterable[Cue]) -> None:
        for cue in (cue for cue in cues if cue.field not in given and cue.field not in chosen):
            if found := next((column for column in free if _bears_out(column, cue)), None):
                free.remove(found)
                chosen[cue.field] = found if cue.pattern else replace(found, chosen_by="guess")

    follow(usual.overruling)
    for paddings in (dict.fromkeys(usual.titles, ""), usual.padding):
        for name, padding in paddings.items():
            if name in given or name in chosen:
                continue
            ranks = [(_rank(column, name, usual.titles[name], padding), at) for at, column in enumerate(free)]
            fitting = (rank for rank in ranks if rank[0] is not None and not _belies(free[rank[1]], name))
            if best := min(fitting, default=None):
                chosen[name] = free.pop(best[1])
    follow(usual.cues)
    return {name: _with_unit(name, chosen[name], units) for name in usual.titles if name in chosen}


def unused(columns: Sequence[Column], mapping: Mapping) -> list[Column]:
    taken = {column.position for column in mapping.values()}
    return [column for column in columns if column.position not in taken]


def _readings(column: Column, name: str) -> list[tuple[str, ...]]:
    """The words of its title, and the same without the last if that is a unit of this field."""
    words = words_of(column.says)
    return [words, words[:-1]] if column.unit in UNITS.get(name, ()) else [words]


def _bears_out(column: Column, cue: Cue) -> bool:
    is_named = any(re.search(cue.pattern, " ".join(reading)) for reading in _readings(column, cue.field))
    return is_named and not re.search(cue.unless, phrase_of(column.says)) and cue.holds(column)


def _belies(column: Column, name: str) -> bool:
    """A queue time may be a moment or a length, "nodes" a count or a list, a "workload" a kind or an id."""
    if name in (*DURATIONS, "queue") and (column.day or column.mostly(WRITTEN.match)):
        return True
    if name in ("job_type", "queue") and len(column.values) >= _MANY_ROWS:
        return holds_ids(column)
    if name == "gpus":
        return column.mostly(MODEL.fullmatch)
    if name in (*DURATIONS, "nodes"):
        return column.mostly(re.compile(r"[^\W\d]|\[").match, 0.6)
    return name in TIMES and column.mostly(lambda cell: not re.search(r"\d", cell), 1)


def _rank(column: Column, name: str, titles: str, padding: str) -> int | None:
    """How early the title stands among a field's usual ones, with the padding left out of both."""
    ranks, title = _ranks(titles, padding), column.says
    for reading in _readings(column, name):
        gist = _gist(reading, padding)
        # A bare "completed" may hold a yes or a no, where "completed on" holds a time.
        if gist in ranks and (not padding or gist != "".join(reading)):
            return ranks[gist]
    if padding and len(halves := _TRANSLATION.split(title)) == 2 and not title.isascii():
        found = [ranks.get(_gist(words_of(half), padding)) for half in halves]  # 租户 (Tenant)
        return None if None in found else found[0]
    return None


@cache
def _ranks(titles: str, padding: str) -> dict[str, int]:
    spellings = (one for title in titles.split() for one in (key_of(title), _gist(words_of(title), padding)))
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
