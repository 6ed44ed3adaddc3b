"""A request as PBS spells it, `select=2:ncpus=8:ngpus=4+1:ncpus=2`, or Torque, `nodes=2:ppn=8:gpus=4+gpu07:ppn=2`."""

import json
import re
from functools import lru_cache
from typing import Any

from waitlens.ingest.tables.quantities import MEGABYTES, with_units
from waitlens.model.units import clock_seconds

Member = tuple[str, int, int, int]  # its node, GPUs, CPUs and megabytes

_COUNTED = dict.fromkeys(("ncpus", "ppn", "procs"), "cpus") | dict.fromkeys(("ngpus", "gpus", "gpu"), "gpus")
_SIZES = ("gpus", "cpus", "memory_mb")


def request_of(pairs: dict[str, str]) -> tuple[dict[str, Any], list[Member] | None]:
    """Fields of an attempt, and where each member ran if that was not one of a kind on each node."""
    asked = tuple((key[14:], value) for key, value in pairs.items() if key.startswith("Resource_List."))
    request, chunks = _asked(asked)
    hosts = re.findall(r"(?:^|\+)([^/+]+)", pairs.get("exec_host", ""))
    names = list(dict.fromkeys(hosts))
    held = len(re.findall(r"-gpu/\d", pairs.get("exec_gpus", "")))
    request = request | {"node_names": names or None, "gpus": request["gpus"] or held}
    # PBS lists a host for each member, and Torque for each CPU or run of CPUs.
    places = next((each for each in (names, hosts) if len(each) == request["nodes"]), None)
    if not places or not (request["parts"] or places is hosts):
        return request, None
    sizes = (chunk for chunk in chunks for _ in range(chunk["count"]))
    members = [
        (node, size["gpus"], size["cpus"], size["memory_mb"])
        for node, size in zip(places, sizes, strict=True)
    ]
    return request, members if sum(member[1] for member in members) == request["gpus"] else None


@lru_cache(maxsize=2**12)
def _asked(listed: tuple[tuple[str, str], ...]) -> tuple[dict[str, Any], list[dict[str, int]]]:
    asked = dict(listed)
    specs = list(
        filter(None, (asked.get("select") or asked.get("nodes") or asked.get("nodect", "")).split("+"))
    )
    chunks = [_chunk(spec) for spec in specs]
    whole = _sizes([(key, value) for key, value in listed if "=" not in value])
    sums = {name: sum(chunk["count"] * chunk[name] for chunk in chunks) for name in _SIZES}
    nodes = sum(chunk["count"] for chunk in chunks)
    cpus = max(sums["cpus"], whole.get("cpus", 0))
    per_cpu = round(with_units(asked.get("pmem", ""), MEGABYTES) or 0)
    hosts = [re.search(r"^(?!\d+(?::|$))([\w.-]+)(?::|$)|\b(?:host|vnode)=([\w.-]+)", spec) for spec in specs]
    is_unequal = len({tuple(chunk[name] for name in _SIZES) for chunk in chunks}) > 1
    return {
        "nodes": nodes or None,
        "cpus": cpus or None,
        "gpus": sums["gpus"] or whole.get("gpus", 0),
        "memory_mb": whole.get("memory_mb") or sums["memory_mb"] or per_cpu * cpus or None,
        "parts": json.dumps(chunks) if is_unequal and sums["gpus"] >= whole.get("gpus", 0) else None,
        "requires": ["|".join(f"node={host[1] or host[2]}" for host in hosts if host)]
        if hosts and all(hosts)
        else None,
        "time_limit": int(clock_seconds(re.findall(r"(?:^|:)(\d+)", asked.get("walltime", "")))) or None,
        "exclusive": "excl" in asked.get("place", ""),
        "members_share_nodes": "select" in asked and "scatter" not in asked.get("place", ""),
    }, chunks


def _chunk(spec: str) -> dict[str, int]:
    first = spec.partition(":")[0].partition("#")[0]
    usual = {"count": int(first) if first.isdecimal() else 1, "gpus": 0, "cpus": 1, "memory_mb": 0}
    return usual | _sizes(re.findall(r"(\w+)=(\w+)", spec))


def _sizes(pairs: list[tuple[str, str]]) -> dict[str, int]:
    counts = {_COUNTED[name]: int(value) for name, value in pairs if name in _COUNTED and value.isdecimal()}
    memory = with_units(dict(pairs).get("mem", ""), MEGABYTES)
    return counts | ({"memory_mb": round(memory)} if memory else {})
