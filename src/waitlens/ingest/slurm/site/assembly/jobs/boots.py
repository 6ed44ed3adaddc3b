"""Jobs that were given nodes which were switched off. Slurm moves their Start to after the boot."""

import json
import re

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Archive
from waitlens.ingest.slurm.site.assembly.config import Config
from waitlens.ingest.slurm.site.assembly.history import LATEST
from waitlens.ingest.slurm.site.assembly.jobs.known import KEY, Named, known
from waitlens.ingest.slurm.site.assembly.sites import Sites
from waitlens.model.records import Span

_BOOTS = pl.Schema(
    {"job_id": str, "submitted_at": int, "since": int, "until": int, "source_id": int, "line": int}
)
_SAME_MOMENT = 2  # seconds
_NOTICED_WITHIN = 30  # seconds: the controller looks this often for nodes that have come up
_LONGEST_BOOT = 1800  # seconds, where no configuration says; a partition may allow longer than the cluster

col = pl.col


def corrections(archive: Archive, sites: Sites, facts: Facts) -> pl.DataFrame:
    config = Config(sites.history.at("config", LATEST))
    allowed = re.match(r"\d+", config.get("ResumeTimeout")) if config.is_whole else None
    longest = max(int(allowed[0]) if allowed else 0, _LONGEST_BOOT) + _NOTICED_WITHIN
    boots = pl.concat([_logged(archive), _accounted(archive, longest)]).unique(
        KEY, keep="first", maintain_order=True
    )
    boots = boots.filter(col("since") < col("until"))
    spans = boots.select("source_id", "line", "job_id", began_at="since", ended_at="until")
    facts.add_frame(Span, spans.with_columns(cause=pl.lit("environment"), why=pl.lit("node_boot"), firm=True))
    return boots.select(*KEY, started_at="since", process_at="until")


def _logged(archive: Archive) -> pl.DataFrame:
    notes = [(note, json.loads(note.body)) for note in archive.notes("boot")]
    if not notes:
        return pl.DataFrame(schema=_BOOTS)
    attempts = Named(archive, {note.key for note, _ in notes}, ("started_at",))
    found = [
        (job["job_id"], job["submitted_at"], boot["since"], boot["until"], note.source_id, note.line)
        for note, boot in notes
        if (job := attempts.at(note.key, boot["since"])).get("started_at")
        and boot["since"] - _SAME_MOMENT <= job["started_at"] <= boot["until"] + _SAME_MOMENT
    ]
    return pl.DataFrame(found, _BOOTS, orient="row")


def _accounted(archive: Archive, longest: int) -> pl.DataFrame:
    """A node's time switched off ends as it is allocated: to the jobs that then waited, and start on it next."""
    woken = [
        (note.key, json.loads(note.body)["at"], note.source_id, note.line) for note in archive.notes("woken")
    ]
    if not woken:
        return pl.DataFrame(schema=_BOOTS)
    wakings = pl.DataFrame(woken, ["node", "since", "source_id", "line"], orient="row").sort(
        "since", "source_id"
    )
    starts = known(archive, ("eligible_at", "started_at", "node_names")).drop_nulls(
        ["started_at", "node_names"]
    )
    return (
        starts.select(*KEY, "eligible_at", until="started_at", node="node_names")
        .explode("node")
        .sort("until")
        .join_asof(
            wakings, left_on="until", right_on="since", by="node", tolerance=longest, check_sortedness=False
        )
        .filter(col("until") == col("until").min().over("node", "since"))
        .filter(pl.coalesce("eligible_at", "submitted_at") <= col("since"))
        .sort("since", "node", descending=True)
        .select(_BOOTS.names())
    )
