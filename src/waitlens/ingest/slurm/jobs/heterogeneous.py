"""Joins the components of a heterogeneous job (`601+0`, `601+1`) into the one job that waited."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.model.records import Holding
from waitlens.model.resources import packed, unpacked

Fields = dict[str, Any]

_SUMMED = ("nodes", "gpus", "cpus", "memory_mb", "held_gpus", "held_cpus", "held_memory_mb")


def is_component() -> pl.Expr:
    return pl.col("job_id").str.contains("+", literal=True)


def joined(components: pl.DataFrame, facts: Facts) -> pl.DataFrame:
    """One row per attempt. What each component held goes to `facts`, since the shares are unequal."""
    attempts = (
        components.unique(["cluster", "job_id", "submitted_at"], keep="last")
        .with_columns(
            attempt=pl.col("submitted_at").rank("dense").over("cluster", "job_id"),
            offset=pl.col("job_id").str.extract(r"\+(.*)").cast(pl.Int64),
        )
        .sort("number", "attempt", "offset")
        .partition_by("cluster", "number", "attempt")
    )
    jobs = []
    for attempt in attempts:
        parts = attempt.drop("attempt", "offset").to_dicts()
        jobs.append(_job(parts))
        for part in parts:
            for holding in _holdings(part):
                facts.add(holding)
    return pl.DataFrame(jobs, schema=components.schema)


def _job(parts: list[Fields]) -> Fields:
    largest = max(parts, key=lambda part: part["gpus"] or 0)
    job = parts[0] | {name: largest[name] for name in ("queue", "gpu_model", "held_gpu_model")}
    for name in _SUMMED:
        amounts = [part[name] for part in parts if part[name] is not None]
        job[name] = sum(amounts) if amounts else None
    for name in ("eligible_at", "started_at", "ended_at"):
        times = [part[name] for part in parts]
        job[name] = None if None in times else max(times)
    if job["ended_at"] is None:
        job["state"] = next(part["state"] for part in parts if part["ended_at"] is None)
    resources: Counter[str] = Counter()
    for part in parts:
        resources.update(unpacked(part["resources"]))
    shared = all(part["requires"] == largest["requires"] for part in parts)
    return job | {
        "job_id": str(job["number"]),
        "alias": parts[1]["alias"] if len(parts) > 1 else None,
        "requires": largest["requires"] if shared else None,
        "node_names": list(dict.fromkeys(name for part in parts for name in part["node_names"] or ()))
        or None,
        "parts": json.dumps([_member(part) for part in parts]),
        "resources": packed(resources),
        **dict.fromkeys(("as_typed", "grown_by", "held_resources", "placement", "request_complete")),
    }


def _member(part: Fields) -> Fields:
    count = part["nodes"] or 1
    return {
        "count": count,
        "gpus": (part["gpus"] or 0) // count,
        "cpus": (part["cpus"] or 0) / count,
        "memory_mb": (part["memory_mb"] or 0) // count,
        "resources": _each(part["resources"], count),
        "gpu_model": part["gpu_model"],
        "queue": part["queue"],
    }


def _each(resources: str | None, members: int) -> str | None:
    return packed({name: amount / members for name, amount in unpacked(resources).items()})


def _holdings(part: Fields) -> Iterator[Holding]:
    nodes = part["node_names"] or ()
    for index, node in enumerate(nodes):
        gpus, spare = divmod(part["held_gpus"] or 0, len(nodes))
        yield Holding(
            line=part["line"],
            job_id=str(part["number"]),
            node=node,
            began_at=part["started_at"],
            ended_at=part["ended_at"],
            released_at=part["ended_at"],
            gpus=gpus + (index < spare),
            cpus=(part["held_cpus"] or 0) / len(nodes),
            memory_mb=(part["held_memory_mb"] or 0) // len(nodes),
            resources=_each(part["held_resources"] or part["resources"], len(nodes)),
        )
