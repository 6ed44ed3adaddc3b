"""What each column's values look like. Slurm escapes nothing, so a row with spare delimiters is cut by shape."""

STEP_ID = r"^[0-9][^.\[]*\."  # a cut list of tasks has dots too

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
    **dict.fromkeys(("submit", "eligible", "start", "end"), _TIME),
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

# The same in tables that list no jobs, whose other columns may be anything.
SITE_FREE_TEXT = {
    **dict.fromkeys(("reason", "info"), r"[^|]*+(?:\|[^|]*+)*?"),
    "where": r"(?:[^|]|(?<= )\|\|(?= ))*+",  # of a transaction: (id_assoc=9 || id_assoc=10)
}
