"""Enough GPUs are free for a large job, but small jobs sit on a part of each node."""

from functools import partial

from waitlens.findings.finding import ADMINS, Detector, Finding
from waitlens.findings.search import Affected, Row, Search
from waitlens.findings.waits import HELD, costliest_waits, with_holders
from waitlens.model.wording import count, duration

_SMALL = "h.job_size <= $small_share * w.size and h.size < w.size / w.nodes"
_FIGURES = f"""
    count(distinct h.job_no) filter ({_SMALL}) as holders, count(distinct h.node) filter ({_SMALL}) as spoiled,
    max(h.job_size) filter ({_SMALL}) as largest,
    coalesce(sum({HELD} / h.size) filter ({_SMALL}), 0) as node_seconds"""


def find(search: Search) -> Finding | None:
    # A member that needs less of a node is kept out by CPUs or memory rather than by scattered jobs.
    node = f"(select median({search.size}) from internal.machines where cluster = $cluster and {search.size} > 0)"
    waits = costliest_waits(search, ["fragmentation"], only=f"{search.size} / nodes > {node} / 2")
    rows = [
        row
        for row in with_holders(search, waits, _FIGURES)
        if row["spoiled"] >= search.thresholds["nodes"] and row["node_seconds"] >= row["seconds"]
    ]
    if not rows:
        return None
    blocked = Affected.among(rows)
    if search.site.setting("placement") == "spread":
        advice, placement = "Pack jobs onto the fullest nodes instead of spreading them.", "pack"
    else:
        advice, placement = (
            "Place small jobs where they leave the most whole nodes free.",
            "least_fragmentation",
        )
    return Finding(
        f"{waits.at_least}{count(blocked.count, 'large job')} waited "
        f"{blocked.longest} with enough {search.unit}s free, "
        "because small jobs were scattered over the nodes.",
        advice,
        blocked,
        partial(_story, search),
        waits.caveats,
        {"placement": placement},
    )


def _story(search: Search, row: Row) -> str:
    return (
        f"waited {duration(row['seconds'])} for {search.amount(row['size'])} on {count(row['nodes'], 'node')} "
        f"with enough free, while {count(row['holders'], 'job')} of at most {search.amount(row['largest'])} "
        f"held a part of {count(row['spoiled'], 'node')}"
    )


DETECTOR = Detector(
    pattern="small_jobs_block_large",
    title="Small jobs keep large ones from forming",
    find=find,
    thresholds={"min_seconds": 30, "wait_share": 0.33, "small_share": 0.75, "nodes": 2},
    in_diagnosis=True,
    stage="shapes",
    owner=ADMINS,
    rollback="Roll back if the p90 wait of small jobs rises by a fifth, or packed jobs run slower.",
)
