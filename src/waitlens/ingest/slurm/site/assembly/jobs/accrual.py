"""Jobs that a limit such as MaxJobsAccruePerUser kept from gaining priority with age."""

from collections.abc import Iterator
from heapq import heappush, heappushpop

import polars as pl

from waitlens.ingest.reader import Archive
from waitlens.ingest.slurm.site.assembly.accounts import Accounts
from waitlens.ingest.slurm.site.assembly.history import LATEST
from waitlens.ingest.slurm.site.assembly.jobs.known import KEY, known
from waitlens.ingest.slurm.site.assembly.sites import Sites
from waitlens.ingest.slurm.site.parameters import number

_OF_QOS = {"maxjobsaccruepu": ["owner"], "maxjobsaccruepa": ["tenant"], "grpjobsaccrue": []}

col = pl.col


def corrections(archive: Archive, sites: Sites) -> pl.DataFrame:
    """By the limits as they last were."""
    if not (caps := list(_caps(sites))):
        return pl.DataFrame()
    columns = ("queue", "qos", "tenant", "owner", "eligible_at", "started_at", "gate_cause", "observed_at")
    waits = (
        known(archive, columns)
        .with_columns(
            since=pl.coalesce("eligible_at", pl.when(col("gate_cause").is_null()).then("submitted_at")),
            until=pl.coalesce("started_at", "ended_at", "observed_at"),
        )
        .filter(col("since") < col("until"))
        .sort("since", col("job_id").str.len_bytes(), "job_id")
    )
    groups = (
        (group, most)
        for applies, per, most in caps
        for _, group in waits.filter(applies).group_by(per or pl.lit(0))
    )
    kept = [
        group.filter(_mostly_kept(group, most)).select(KEY) for group, most in groups if group.height > most
    ]
    return pl.concat(kept).unique().with_columns(ages=False) if kept else pl.DataFrame()


def _caps(sites: Sites) -> Iterator[tuple[pl.Expr, list[str], int]]:
    """Which jobs each is for, by what they are counted apart, and how many may age at once."""
    partitions = sites.history.at("partitions", LATEST)
    for name, entry in sites.rules.at("qos", LATEST).items():
        queues = [queue for queue, partition in partitions.items() if partition.get("qos").lower() == name]
        for field in entry.having(_OF_QOS):
            if (most := number(entry.get(field))) is not None:
                yield (col("qos") == name) | col("queue").is_in(queues), _OF_QOS[field], most
    accounts = Accounts(sites.rules.at("assoc", LATEST))
    for account, user, partition, entry in accounts.rows():
        if partition:
            continue
        whose = (
            (col("tenant") == account) & (col("owner") == user)
            if user
            else col("tenant").is_in(accounts.within(account))
        )
        if (most := number(entry.get("grpjobsaccrue"))) is not None:
            yield whose, [], most
        if (most := number(entry.get("maxjobsaccrue"))) is not None:
            yield whose, ["tenant", "owner"], most


def _mostly_kept(waits: pl.DataFrame, most: int) -> pl.Series:
    """A job begins to age once fewer than `most` earlier ones still wait. True where that was past half its wait."""
    last_to_leave: list[int] = []
    kept = []
    for since, until in waits.select("since", "until").iter_rows():
        is_full = len(last_to_leave) == most
        kept.append(is_full and (not most or 2 * last_to_leave[0] > since + until))
        (heappushpop if is_full else heappush)(last_to_leave, until)
    return pl.Series(kept)
