"""What the site's network makes of a job's rules of placement."""

from functools import partial
from math import ceil

import polars as pl

from waitlens.ingest.distinct import derived
from waitlens.ingest.reader import Archive
from waitlens.ingest.slurm.notes import words
from waitlens.ingest.slurm.site.assembly import settings
from waitlens.ingest.slurm.site.assembly.history import Table
from waitlens.ingest.slurm.site.assembly.jobs.known import KEY, known
from waitlens.ingest.slurm.site.assembly.sites import Sites
from waitlens.model.placement import Rule, packed, unpacked


def corrections(archive: Archive, sites: Sites) -> pl.DataFrame:
    sizes = {time: _block_sizes(sites.history.at("racks", time)) for time in sites.times}
    jobs = known(archive, ("nodes", "placement"), having=() if any(sizes.values()) else ("placement",))
    if jobs.is_empty():
        return jobs
    given = jobs.select(sites.period_of(jobs["submitted_at"]), "nodes", "placement")
    return (
        jobs.select(KEY)
        .hstack(derived(given, partial(_in_force, sites, sizes), {"placement": str}))
        .drop_nulls()
    )


def _block_sizes(racks: Table) -> list[int]:
    """Smallest first. Without BlockSizes, the smallest block gives the only one."""
    blocks = pl.Series(
        [entry.get("block") for entry in racks.values() if entry.get("block")], dtype=pl.String
    )
    if blocks.is_empty():
        return []
    listed = map(int, words(next(iter(racks.values())).get("blocksizes")))
    return list(filter(None, listed)) or [min(blocks.unique_counts())]


def _in_force(
    sites: Sites, sizes: dict[int, list[int]], period: int, nodes: int | None, placement: str | None
) -> tuple[str | None]:
    config, rules = sites.at(period).config, []
    for rule in unpacked(placement):
        if rule.level == "switch" and config.plans_by("tree"):
            most = settings.switch_wait(config)
            wait = most if rule.gives_up_after is None else rule.gives_up_after
            rules.append(rule._replace(gives_up_after=min(wait, most) if config.is_whole else wait))
        elif rule.level != "switch" and (rule.level != "block" or config.plans_by("block")):
            rules.append(rule)
    has_segments = any(rule.level == "block" for rule in rules)
    if sizes.get(period) and config.plans_by("block") and nodes and nodes > 1 and not has_segments:
        rules.append(Rule("together", "topology.conf", "block", most=_most_blocks(nodes, sizes[period])))
    return (None if tuple(rules) == unpacked(placement) else packed(rules) or "[]",)


def _most_blocks(nodes: int, sizes: list[int]) -> int:
    """A job takes as few as it can of the largest size that is below its own, each made of the smallest."""
    size = max((size for size in sizes if size < nodes), default=sizes[0])
    return ceil(nodes / size) * ceil(size / sizes[0])
