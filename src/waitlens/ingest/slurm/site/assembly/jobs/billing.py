"""What each job counts against a limit on `billing`, by its partition's TRESBillingWeights, or else its CPUs."""

from functools import partial

import polars as pl

from waitlens.ingest.distinct import derived
from waitlens.ingest.reader import Archive
from waitlens.ingest.slurm.site import parameters
from waitlens.ingest.slurm.site.assembly.jobs.known import KEY, known
from waitlens.ingest.slurm.site.assembly.sites import Sites
from waitlens.ingest.slurm.tres import BILLING, resource_of
from waitlens.model.records import Limit
from waitlens.model.resources import packed, unpacked

_HELD = ("gpus", "cpus", "memory_mb", "gpu_model", "resources")


def corrections(archive: Archive, sites: Sites, limits: list[Limit]) -> pl.DataFrame:
    if not any(limit.resource == BILLING for limit in limits):
        return pl.DataFrame()
    jobs = known(archive, ("queue", "nodes", *_HELD, *(f"held_{name}" for name in _HELD)))
    sizes = (pl.coalesce(f"held_{name}", name).alias(name) for name in _HELD)
    given = jobs.select(sites.period_of(jobs["submitted_at"]), "queue", "nodes", *sizes)
    return jobs.select(KEY).hstack(derived(given, partial(_billed, sites), {"resources": str}))


def _billed(
    sites: Sites,
    period: int,
    queue: str | None,
    gpu_model: str | None,
    resources: str | None,
    **basic: float | None,
) -> tuple[str | None]:
    site, amounts = sites.at(period), {**unpacked(resources), **basic}
    on_nodes, licenses = [0.0], 0.0
    for name, weight in parameters.weights(
        site.partition(queue).get("tresbillingweights") or "cpu=1"
    ).items():
        cost = weight * (amounts.get(resource_of(name) or "") or 0)
        if name.startswith("license/"):
            licenses += cost
        elif name.partition(":")[2].lower() in ("", (gpu_model or "").lower()):
            on_nodes.append(cost)
    total = max(on_nodes) if "max_tres" in site.config.flags("PriorityFlags") else sum(on_nodes)
    return (packed({BILLING: int(total + licenses)}),)
