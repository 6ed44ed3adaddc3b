"""What a job needed in order to start, from what it asked for and what it got.

ReqTRES understates: it lacks what the site adds, and the nodes that a total is spread over. AllocTRES overstates
where the job was exclusive, or got more nodes than its least. The assembler adds what only the site's files tell.
"""

import json
import re
from collections.abc import Callable
from functools import lru_cache
from math import ceil
from typing import NamedTuple, TypeVar

from waitlens.ingest.slurm import tres
from waitlens.ingest.slurm.jobs.options import by_name, whole_number
from waitlens.ingest.slurm.tres import Tres
from waitlens.model.resources import MODEL_PREFIX, packed

T = TypeVar("T")

GIVEN = (
    *("started", "hosts", "size_options", "reqtres", "alloctres", "reqgres", "allocgres", "licenses"),
    *("reqmem", "reqcpus", "ncpus", "reqnodes", "nnodes"),
)
# Slurm books `--gpus=16` as one node until it places the job, and refuses what no nodes could ever hold.
_USUAL_MOST_GPUS = 8
_NOTHING = Tres()
_ROUNDING = 1.01  # of memory that is printed as 1.50T


class Size(NamedTuple):
    """Columns of an Attempt, but for the last three."""

    nodes: int | None
    gpus: int | None
    cpus: int | None
    memory_mb: int | None
    resources: str | None
    gpu_model: str | None
    size_unknown: bool | None
    as_typed: str | None
    grown_by: list[str] | None
    flexible: bool | None
    members_share_nodes: bool | None
    exclusive: bool | None
    exclusive_owner: bool | None
    held_gpus: int | None
    held_cpus: int | None
    held_memory_mb: int | None
    held_resources: str | None
    held_gpu_model: str | None
    typed_gpus: int | None  # where its options say otherwise than its request, as after an edit
    tres_names_gpus: bool | None  # None: it has no TRES
    unreadable: list[str] | None  # "column: why"


class _Row:
    """Reads its cells, and remembers those that could not be read."""

    def __init__(self, cells: dict[str, str | None]) -> None:
        self._cells = cells
        self.options = by_name(typed) if (typed := cells["size_options"]) else {}
        least, _, most = self.options.get("nodes", "").partition("-")
        self.node_range = whole_number(least), whole_number(most.partition(":")[0] or least)
        self.unreadable: dict[str, str] = {}

    def read(self, column: str, parse: Callable[[str], T]) -> T | None:
        try:
            return parse(text) if (text := self._cells[column]) else None
        except ValueError as error:
            self.unreadable[column] = str(error)
            return None

    def typed(self, nodes: int, gres_column: str) -> Tres:
        """The devices and licences that its options come to on so many nodes. TRES lack those not accounted for."""
        options = self.options
        if not (options or self._cells[gres_column] or self._cells["licenses"]):
            return _NOTHING
        tasks = whole_number(options.get("ntasks")) or nodes * (
            whole_number(options.get("ntasks-per-node")) or 1
        )
        found = (self.read(gres_column, tres.gres) or _NOTHING).times(nodes)
        for name, times in (("gres", nodes), ("gpus-per-node", nodes), ("gpus-per-task", tasks), ("gpus", 1)):
            if name in options:
                found = _typed_gres(options[name], name != "gres").times(times).over(found)
        licenses = self.read("licenses", tres.licenses) or _typed_licenses(options.get("licenses", ""))
        return found._replace(others={**found.others, **licenses})


def _typed_gres(text: str, only_gpus: bool) -> Tres:
    try:
        return tres.gres(re.sub(r"(^|,)(?!gres|gpu\b|cpu=)", r"\1gpu:", text) if only_gpus else text)
    except ValueError:
        return _NOTHING


def _typed_licenses(text: str) -> dict[str, int]:
    try:
        return tres.licenses(text)
    except ValueError:
        return {}


@lru_cache(maxsize=2**15)
def size(started: bool, hosts: int | None, **cells: str | None) -> Size:
    row = _Row(cells)
    requested, allocated = row.read("reqtres", tres.parse), row.read("alloctres", tres.parse)
    shown_nodes, shown_cpus = row.read("nnodes", _count), row.read("ncpus", _count)
    got = hosts or (allocated and allocated.nodes) or shown_nodes
    asked = _asked(row, requested, got, shown_cpus)
    held = _NOTHING
    if started:
        got = got or asked.nodes
        held = (allocated or _NOTHING).over(row.typed(got or 1, "allocgres"))
        gpus = 0 if held.gpus is None and allocated else held.gpus
        held = held._replace(nodes=got, cpus=held.cpus or shown_cpus, gpus=gpus)

    sharing = row.options.get("exclusive")
    on_its_least = not started or (held.nodes or 1) <= (asked.nodes or 1)
    exclusive = sharing in ("", "topo") or (on_its_least and 0 < (asked.gpus or 0) < (held.gpus or 0))
    if on_its_least:
        needed, flexible = (
            asked.over(held) if exclusive else held.over(asked),
            _may_spread(row, asked, started),
        )
    else:
        needed, flexible = _on_fewer_nodes(row, asked, held, exclusive)
    as_typed = _as_typed(row, asked, needed if on_its_least else asked)
    resources = packed({**needed.others, **_by_model(asked)})
    held_resources = packed({**held.others, **_by_model(held)}) if started else None
    is_scattered = flexible and "gpus" in row.options and not row.options.keys() & {"nodes", "ntasks"}
    typed_gpus = row.typed(asked.nodes or 1, "reqgres").gpus
    listed = [each for each in (requested, allocated) if each]
    return Size(
        nodes=needed.nodes,
        gpus=needed.gpus,
        cpus=needed.cpus,
        memory_mb=needed.memory_mb,
        resources=resources,
        gpu_model=asked.gpu_model,
        size_unknown=(needed.gpus is None and any(name.endswith("res") for name in row.unreadable)) or None,
        as_typed=json.dumps(as_typed) if as_typed else None,
        grown_by=_grown_by(row.options, exclusive, started, "cpus" in as_typed) or None,
        flexible=flexible,
        members_share_nodes=is_scattered or None,
        exclusive=exclusive or None,
        exclusive_owner=sharing == "user" or None,
        held_gpus=held.gpus,
        held_cpus=held.cpus,
        held_memory_mb=held.memory_mb,
        held_resources=None if held_resources == resources else held_resources,
        held_gpu_model=held.gpu_model,
        typed_gpus=typed_gpus if typed_gpus != asked.gpus else None,
        tres_names_gpus=any(each.gpus is not None for each in listed) if listed else None,
        unreadable=[f"{column}: {why}" for column, why in row.unreadable.items()] or None,
    )


def _asked(row: _Row, requested: Tres | None, got: int | None, shown_cpus: int | None) -> Tres:
    listed = requested or _NOTHING
    nodes = listed.nodes or row.read("reqnodes", _count) or row.node_range[0] or got
    cpus = listed.cpus or row.read("reqcpus", _count) or shown_cpus
    memory, per = row.read("reqmem", _memory) or (0, "")
    asked = listed.over(row.typed(nodes or 1, "reqgres"))
    return asked._replace(
        nodes=nodes,
        cpus=cpus,
        memory_mb=listed.memory_mb or memory * ({"n": nodes, "c": cpus}.get(per, 1) or 0) or None,
        gpus=0 if asked.gpus is None and requested else asked.gpus,
    )


def _may_spread(row: _Row, asked: Tres, started: bool) -> bool | None:
    """Whether it asked for a total, which more nodes than its least could make up."""
    least, most = row.node_range
    if row.typed(1, "reqgres").gpus and not row.options.keys() & {"gpus", "gpus-per-task"}:
        return False if least else None  # each further node would have to bring as many GPUs again
    if least:
        return most != least
    is_dense = not started and (asked.gpus or 0) > _USUAL_MOST_GPUS * (asked.nodes or 1)
    totals = (row.options.get(name, "1").rpartition(":")[2].rpartition("=")[2] for name in ("gpus", "ntasks"))
    return is_dense or any(total != "1" for total in totals) or None


def _on_fewer_nodes(row: _Row, asked: Tres, held: Tres, exclusive: bool) -> tuple[Tres, bool]:
    """For a job that got more nodes than its least: what it needed, and whether that is a total to spread."""
    least, got, gpus = asked.nodes or 1, held.nodes or 1, held.gpus or 0
    is_total = gpus == asked.gpus if gpus else (held.cpus or 0) * least < (asked.cpus or 0) * got
    # Each further node brought its own CPUs and GPUs, so the tasks did not call for them: it gave a range.
    grew_evenly = not is_total and (held.cpus or 0) * least >= (asked.cpus or 0) * got and (gpus or least > 1)
    if len(set(row.node_range)) > 1 or grew_evenly:
        nodes = least
    elif gpus and is_total:
        nodes = max(least, min(got, ceil(gpus / _USUAL_MOST_GPUS)))
    else:
        nodes = got
    if exclusive:
        return asked.over(held)._replace(nodes=nodes), is_total

    def share(wanted: int | None, given: int | None) -> int | None:
        if wanted is None or given is None:
            return given or wanted
        return max(wanted, given * nodes // got)

    others = {name: share(asked.others.get(name), amount) or 0 for name, amount in held.others.items()}
    amounts = share(asked.cpus, held.cpus), share(asked.memory_mb, held.memory_mb)
    return Tres(*amounts, nodes, share(asked.gpus, held.gpus), others={**asked.others, **others}), is_total


def _as_typed(row: _Row, asked: Tres, needed: Tres) -> dict[str, int]:
    typed = {}
    if asked.cpus and asked.cpus < (needed.cpus or 0):
        typed["cpus"] = asked.cpus
        if asked.gpus is not None and asked.gpus < (needed.gpus or 0):  # old versions omit them from ReqTRES
            typed["gpus"] = asked.gpus
    if "mem" in row.options:
        typed["memory_mb"] = 0
    elif asked.memory_mb and asked.memory_mb * _ROUNDING < (needed.memory_mb or 0):
        typed["memory_mb"] = asked.memory_mb
    least, most = row.node_range
    return typed | ({"most_nodes": most} if most and most != least else {})


def _grown_by(options: dict[str, str], exclusive: bool, started: bool, cpus_grew: bool) -> list[str]:
    """As far as its options tell. Of a job that waits, the assembler checks `whole_cores` against the nodes."""
    one_thread = options.get("hint") == "nomultithread" or options.get("threads-per-core") == "1"
    signs = {
        "exclusive": exclusive,
        "all_memory": "mem" in options,
        "whole_cores": one_thread and (cpus_grew or not started),
        "socket_binding": cpus_grew and not one_thread and "enforce-binding" in options.get("gres-flags", ""),
    }
    return [why for why, holds in signs.items() if holds]


def _by_model(amounts: Tres) -> dict[str, int]:
    """Several models on one node. Of several nodes, nothing says which had which."""
    is_mixed = len(amounts.gpu_models) > 1 and amounts.nodes == 1
    return {MODEL_PREFIX + model: count for model, count in amounts.gpu_models.items()} if is_mixed else {}


@lru_cache(maxsize=2**10)
def _count(text: str) -> int | None:
    """A pending job may give a range, whose least is what it needs."""
    return tres.count(text.partition("-")[0]) or None


@lru_cache(maxsize=2**10)
def _memory(text: str) -> tuple[int, str]:
    """Before 21.08, `4Gn` and `4Gc` meant per node and per CPU, and `0?` nothing."""
    return tres.megabytes(re.sub("[nc?]$", "", text)), text[-1]
