"""The columns of a job listing. Every format is put into these, which are sacct's unless marked."""

import re

Row = dict[str, str | None]

NO_NODES = "None assigned"
STEP_ID = re.compile(r"^[0-9][^.\[]*\.")  # a cut list of tasks has dots too
TIMES = ("submit", "eligible", "start", "end")

USED = (
    *("jobid", "jobidraw", "cluster", "jobname", "user", "uid", "account", "wckey", "partition", "qos"),
    *("priority", "state", "reason", "flags", "restarts", "reservation", "constraints", "submitline"),
    *(*TIMES, "elapsed", "elapsedraw", "suspended", "planned", "timelimit", "timelimitraw"),
    *("reqtres", "alloctres", "reqgres", "allocgres", "reqmem", "reqcpus", "ncpus", "reqnodes", "nnodes"),
    *("nodelist", "licenses", "exclusive", "reqreservation", "segmentsize"),
    "complete",  # not sacct's: set where `options` has all that bears on the job's place
    *("gate", "why"),  # not sacct's: why it is not eligible, where its reason alone does not say
    "accruing",  # not sacct's: since when it has gained priority with age
    "options",  # not sacct's: what a live listing says of the request, spelled as sbatch's options
    "seen",  # not sacct's: when the scheduler last looked at the job
    "endedby",  # not sacct's: who cancelled it, by name
)

_SYNONYMS = {
    "reserved": "planned",
    "alloccpus": "ncpus",
    "cpus": "ncpus",
    "name": "jobname",
}

_TIME = r"(?:\d{4}[-/.]\d\d[^|\n]*+|\d++|Unknown|None|N/A)"
_WORD = r"[^|\s]*+"
_COUNT = r"(?:[\d.]++[KMG]?)?"
_DURATION = r"(?:[\d:.-]++|UNLIMITED|Partition_Limit|INVALID)?"
_TRES = r"(?:[^|\s=]++=[^|\s]*+)?"

# These are never empty, so they tell where a row begins.
ANCHORS = {
    "jobid": r"\d[^|\n]*+",
    "jobidraw": r"\d[^|\n]*+",
    "state": r"[A-Z][A-Z_]++(?: by -?\d++)?",
    "ncpus": r"[\d.]++[KMG]?",
    **dict.fromkeys(TIMES, _TIME),
}

SHAPES = {
    **ANCHORS,
    **dict.fromkeys(("user", "cluster", "partition", "qos"), _WORD),
    **dict.fromkeys(("uid", "gid", "priority", "nnodes", "reqnodes", "reqcpus", "allocnodes"), _COUNT),
    **dict.fromkeys(("elapsed", "suspended", "planned", "timelimit", "cputime"), _DURATION),
    **dict.fromkeys(("reqtres", "alloctres"), _TRES),
    **dict.fromkeys(("exitcode", "derivedexitcode"), r"(?:\d++:\d++)?"),
}

_PIECES = r"(?:\|[^|]++)*?"

# Typed by people and printed unescaped, so they may hold pipes and newlines. The value is the likely shape.
FREE_TEXT = {
    **dict.fromkeys(
        ("jobname", "comment", "admincomment", "systemcomment", "extra", "container"),
        rf"(?:[^|]++{_PIECES})?",
    ),
    "workdir": rf"(?:/[^|]*+{_PIECES})?",
    **dict.fromkeys(("stdout", "stderr", "stdin"), rf"(?:/[^|]*+{_PIECES}|[^|]*+)"),
    **dict.fromkeys(("constraints", "licenses"), r"(?:[^|\s]++(?:\|[^|\s]++)*?)?"),
    "submitline": r"(?:\S*?(?:sbatch|srun|salloc)[^|]*+(?:\|[^|]*+)*?)?",
}


def canonical(heading: str) -> str:
    """`JobName%30` and `jobname` are one column."""
    name = heading.strip().strip('"').partition("%")[0].lower()
    return _SYNONYMS.get(name, name)
