"""`squeue` in any format that has a header. Only a format with SUBMIT_TIME can add jobs.

JOBID PARTITION  NAME USER   STATE         SUBMIT_TIME START_TIME NODES NODELIST(REASON)
 4802       gpu train  ada PENDING 2025-03-10T09:00:00        N/A     1 (Resources)
"""

import re
from collections.abc import Iterable

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm import table
from waitlens.ingest.slurm.hostlist import NO_NODES
from waitlens.ingest.slurm.jobs.arrays import task_ids
from waitlens.ingest.slurm.jobs.columns import Row
from waitlens.ingest.slurm.jobs.controller import as_of_now, sharing, value
from waitlens.ingest.slurm.jobs.listing import Listing
from waitlens.ingest.slurm.jobs.options import spelled
from waitlens.ingest.slurm.jobs.reasons import is_pending
from waitlens.ingest.slurm.jobs.times import taken_at
from waitlens.ingest.source import Source
from waitlens.model.records import Event

_COLUMNS = {
    **{
        "name": "jobname",
        "st": "state",
        "time": "elapsed",
        "time_limit": "timelimit",
        "time_limi": "timelimit",
    },
    **{"submit_time": "submit", "eligible_time": "eligible", "start_time": "start", "end_time": "end"},
    **{"restart_count": "restarts", "nodes": "nnodes", "cpus": "ncpus", "features": "constraints"},
    **{"tres_per_node": "reqgres", "gres": "reqgres", "work_dir": "workdir", "accrue_time": "accruing"},
}
_ONLY_SQUEUE = {"st", "nodelist(reason)", "submit_time", "time_limi", "time_left", "tres_per_node", "reason"}
_HAS_TIMES = "squeue -a -o %all"
_TELLING_NAME = 20  # characters: a name that is cut here is still known by them


def _table(source: Source) -> table.Table | None:
    def is_squeue(found: table.Table) -> bool:
        names = set(found.names)
        is_ours = "jobid" in names and names & {"st", "state"} and names & _ONLY_SQUEUE
        return bool(is_ours) and not found.is_saved and (found.header or "").isupper()

    return (found := table.find(source, is_squeue)) and found.renamed(lambda name: _COLUMNS.get(name, name))


def read(source: Source, facts: Facts) -> None:
    layout = _table(source)
    assert layout, "read is only called on a file that was claimed"
    # From 26.05 any job shows OVER_SUBSCRIBE=NO, which until then only an exclusive one did.
    tells_sharing = "sluid" not in layout.names and bool(re.search(r"\bOK\b", source.head))
    rows = (
        (number, _row(cells if layout.delimiter else _whole(cells), tells_sharing))
        for number, cells in table.rows(layout, source, facts)
    )
    if {"submit", "start"} <= set(layout.names):
        listing = Listing(source, facts, is_live=True)
        listing.add_rows(rows)
        listing.finish()
    else:
        _note_reasons(rows, taken_at(source), facts)


def _whole(cells: dict[str, str]) -> dict[str, str]:
    """Without the values that were cut short."""
    name = cells.get("jobname", "")
    kept = {"jobname": name.removesuffix("+")} if len(name) > _TELLING_NAME else {}
    return {column: text for column, text in cells.items() if not text.endswith("+")} | kept


def _row(cells: dict[str, str], tells_sharing: bool) -> Row:
    row = {name: value(text) for name, text in cells.items()}
    # `%all` has two of each. Its first priority is a fraction of the largest there can be.
    row["jobidraw"] = row.get("jobid again")
    row["priority"] = row.get("priority again") or row.get("priority")
    where_or_why = cells.get("nodelist(reason)", "")
    if where_or_why.startswith("("):
        row |= {"reason": row.get("reason") or where_or_why[1:].removesuffix(")"), "nodelist": NO_NODES}
    elif where_or_why:
        row["nodelist"] = where_or_why
    if "." in (row.get("priority") or ""):
        row["priority"] = None
    options = {
        "nodelist": row.get("req_nodes"),
        "exclude": row.get("exc_nodes"),
        "dependency": row.get("dependency"),
        "gpus": row.get("tres_per_job"),
        "exclusive": sharing(row.get("exclusive"), row.get("over_subscribe") if tells_sharing else None),
        "mem": row.get("min_memory") == "0" and "0",
        "threads-per-core": row.get("threads_per_core") == "1" and "1",
        "contiguous": row.get("contiguous") == "1",
        "nice": row.get("nice"),
    }
    side = "reqtres" if is_pending(row.get("state")) else "alloctres"  # it is the request while the job waits
    return as_of_now(row | {side: row.get("tres_alloc"), "options": spelled(options), "exclusive": None})


def _note_reasons(rows: Iterable[tuple[int, Row]], at: int | None, facts: Facts) -> None:
    """Without submit times there are no waits: only what the scheduler said, of jobs known from elsewhere."""
    for number, row in rows:
        if at is None or not is_pending(row.get("state")) or not row.get("reason"):
            facts.skipped += 1
            continue
        facts.used += 1
        for job in task_ids((row["jobid"] or "").partition("+")[0], facts):
            facts.add(Event(line=number, job_id=job, happened_at=at, kind="skipped", detail=row["reason"]))
    facts.saw_clock(at)
    use = "only its pending reasons were kept" if at else "without --as-of it was not used"
    facts.remarks.append(
        f"This squeue format lacks submit or start times, so {use}. `{_HAS_TIMES}` has them."
    )


READER = Reader(
    "squeue",
    "`squeue`, in any format with a header",
    lambda source: bool(_table(source)),
    read,
    header=lambda source: found.header if (found := _table(source)) else None,
)
