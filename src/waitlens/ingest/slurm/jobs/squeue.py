"""`squeue` in any format that has a header. Only a format with SUBMIT_TIME can add jobs."""

import re
from collections.abc import Iterable, Iterator

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm.jobs import aligned
from waitlens.ingest.slurm.jobs.arrays import task_ids
from waitlens.ingest.slurm.jobs.columns import NO_NODES, Row
from waitlens.ingest.slurm.jobs.controller import as_of_now, sharing, value
from waitlens.ingest.slurm.jobs.delimited import Delimited, numbered
from waitlens.ingest.slurm.jobs.listing import Listing
from waitlens.ingest.slurm.jobs.options import spelled
from waitlens.ingest.slurm.jobs.reasons import is_pending
from waitlens.ingest.source import Source
from waitlens.model.records import Event

_COLUMNS = {
    **{"JOBID": "jobid", "NAME": "jobname", "USER": "user", "UID": "uid", "ACCOUNT": "account", "QOS": "qos"},
    **{"PARTITION": "partition", "ST": "state", "STATE": "state", "REASON": "reason", "PRIORITY": "priority"},
    **{"SUBMIT_TIME": "submit", "ELIGIBLE_TIME": "eligible", "START_TIME": "start", "END_TIME": "end"},
    **{"TIME": "elapsed", "TIME_LIMIT": "timelimit", "TIME_LIMI": "timelimit", "RESTART_COUNT": "restarts"},
    **{"NODES": "nnodes", "CPUS": "ncpus", "NODELIST": "nodelist", "FEATURES": "constraints"},
    **{"TRES_PER_NODE": "reqgres", "GRES": "reqgres", "RESERVATION": "reservation", "CLUSTER": "cluster"},
    **{"COMMENT": "comment", "WORK_DIR": "workdir", "LICENSES": "licenses", "ACCRUE_TIME": "accruing"},
}
_ONLY_SQUEUE = {"ST", "NODELIST(REASON)", "SUBMIT_TIME", "TIME_LIMI", "TIME_LEFT", "TRES_PER_NODE", "REASON"}
_HAS_TIMES = "squeue -a -o %all"


def _header(source: Source) -> str | None:
    return aligned.find_header(
        source, lambda words: "JOBID" in words and bool(words & {"ST", "STATE"} and words & _ONLY_SQUEUE)
    )


def read(source: Source, facts: Facts) -> None:
    header = _header(source) or ""
    # From 26.05 any job shows OVER_SUBSCRIBE=NO, which until then only an exclusive one did.
    tells_sharing = "SLUID" not in header and bool(re.search(r"\bOK\b", source.head))
    rows = ((number, _row(cells, tells_sharing)) for number, cells in _cells(source, header, facts))
    if "SUBMIT_TIME" in header and "START_TIME" in header:
        listing = Listing(source, facts, is_live=True)
        listing.add_rows(rows)
        listing.finish()
    else:
        _note_reasons(rows, aligned.taken_at(source), facts)


def _cells(source: Source, header: str, facts: Facts) -> Iterator[tuple[int, dict[str, str]]]:
    if "JOBID" not in map(str.strip, header.split("|")) or "|" not in header:
        for number, cells in aligned.rows(source, header, facts):
            yield number, {_COLUMNS.get(heading, heading): text for heading, text in cells.items()}
        return
    names = [_COLUMNS.get(heading.strip(), heading.strip() or "_") for heading in header.split("|")]
    # `%all` has PRIORITY twice, and the first is a fraction of the largest there can be.
    if names.count("priority") > 1:
        names[names.index("priority")] = "_"
    first_row = source.head.split("\n").index(header) + 2
    for frame in Delimited(names, header, wanted=names).cells(numbered(source, first_row, facts), facts):
        for row in frame.iter_rows(named=True):
            yield row.pop("line"), {name: text.strip() for name, text in row.items()}


def _row(cells: dict[str, str], tells_sharing: bool) -> Row:
    row = {name: value(text) for name, text in cells.items()}
    where_or_why = cells.get("NODELIST(REASON)", "")
    if where_or_why.startswith("("):
        row |= {"reason": row.get("reason") or where_or_why[1:].removesuffix(")"), "nodelist": NO_NODES}
    elif where_or_why:
        row["nodelist"] = where_or_why
    if "." in (row.get("priority") or ""):
        row["priority"] = None
    options = {
        "nodelist": row.get("REQ_NODES"),
        "exclude": row.get("EXC_NODES"),
        "dependency": row.get("DEPENDENCY"),
        "gpus": row.get("TRES_PER_JOB"),
        "exclusive": sharing(row.get("EXCLUSIVE"), row.get("OVER_SUBSCRIBE") if tells_sharing else None),
        "mem": row.get("MIN_MEMORY") == "0" and "0",
        "threads-per-core": row.get("THREADS_PER_CORE") == "1" and "1",
        "contiguous": row.get("CONTIGUOUS") == "1",
        "nice": row.get("NICE"),
    }
    side = "reqtres" if is_pending(row.get("state")) else "alloctres"  # it is the request while the job waits
    return as_of_now(row | {side: row.get("TRES_ALLOC"), "options": spelled(options)})


def _note_reasons(rows: Iterable[tuple[int, Row]], taken_at: int | None, facts: Facts) -> None:
    """Without submit times there are no waits: only what the scheduler said, of jobs known from elsewhere."""
    for number, row in rows:
        if taken_at is None or not is_pending(row.get("state")) or not row.get("reason"):
            facts.skipped += 1
            continue
        facts.used += 1
        for job in task_ids((row["jobid"] or "").partition("+")[0], facts):
            facts.add(
                Event(line=number, job_id=job, happened_at=taken_at, kind="skipped", detail=row["reason"])
            )
    facts.saw_clock(taken_at)
    use = "only its pending reasons were kept" if taken_at else "without --as-of it was not used"
    facts.remarks.append(
        f"This squeue format lacks submit or start times, so {use}. `{_HAS_TIMES}` has them."
    )


READER = Reader(
    "squeue",
    "`squeue`, in any format with a header",
    lambda source: bool(_header(source)),
    read,
    header=_header,
)
