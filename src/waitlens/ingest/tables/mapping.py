"""Chooses which column holds which field."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from waitlens.ingest.tables.map_file import UNITS
from waitlens.ingest.tables.quantities import UNIT_OF


@dataclass(frozen=True)
class Column:
    position: int
    title: str
    unit: str | None = None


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
def words_of(title: str) -> tuple[str, ...]:
    """ "Submit Time (UTC)", "submitTimeUTC" and "submit_time_utc" are the same words."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", title))
    return tuple(re.findall(r"[^\W_]+", spaced.lower()))


def key_of(title: str) -> str:
    return "".join(words_of(title))


def choose(
    titles: Sequence[str], usual: dict[str, str], given: dict[str, str], units: dict[str, str]
) -> Mapping:
    """The user's choices first, then a known layout's, then the usual titles."""
    exact: dict[str, Column] = {}
    measured: dict[str, Column] = {}
    for position, title in enumerate(titles):
        words = words_of(title)
        unit = UNIT_OF.get(words[-1]) if len(words) > 1 else None
        exact.setdefault("".join(words), Column(position, title, unit))
        if unit:
            measured.setdefault("".join(words[:-1]), Column(position, title, unit))
    for layout in _LAYOUTS:
        if all(key_of(title) in exact for title in layout.telltale):
            given, units = layout.titles | given, layout.units | units

    chosen = {name: exact[key_of(title)] for name, title in given.items() if title and key_of(title) in exact}
    for name in (name for name in usual if name not in given):
        taken = {column.position for column in chosen.values()}
        fitting = {
            key: column for key, column in measured.items() if column.unit in UNITS.get(name, ())
        } | exact
        found = (fitting.get(key_of(title)) for title in usual[name].split())
        if column := next((column for column in found if column and column.position not in taken), None):
            chosen[name] = column
    return {name: _with_unit(name, chosen[name], units) for name in usual if name in chosen}


def _with_unit(name: str, column: Column, units: dict[str, str]) -> Column:
    unit = units.get(name, column.unit)
    return replace(column, unit=unit if unit in UNITS.get(name, ()) else None)
