"""The columns of a job listing. Every format is put into these, which are sacct's but for a few."""

Row = dict[str, str | None]

TIMES = ("submit", "eligible", "start", "end")

OF_SACCT = (
    *("jobid", "jobidraw", "cluster", "jobname", "user", "uid", "account", "wckey", "partition", "qos"),
    *("priority", "state", "reason", "flags", "restarts", "reservation", "constraints", "submitline"),
    *(*TIMES, "elapsed", "elapsedraw", "suspended", "planned", "timelimit", "timelimitraw"),
    *("reqtres", "alloctres", "reqgres", "allocgres", "reqmem", "reqcpus", "ncpus", "reqnodes", "nnodes"),
    *("nodelist", "licenses", "exclusive", "reqreservation", "segmentsize"),
)
USED = (
    *OF_SACCT,
    "complete",  # set where `options` has all that bears on the job's place
    *("gate", "why"),  # why it is not eligible, where its reason alone does not say
    "accruing",  # since when it has gained priority with age
    "options",  # what a live listing says of the request, spelled as sbatch's options
    "seen",  # when the scheduler last looked at the job
    "releasing",  # the nodes that it still holds, having ended
    "endedby",  # who cancelled it, by name
)

SYNONYMS = {
    "reserved": "planned",
    "alloccpus": "ncpus",
    "cpus": "ncpus",
    "name": "jobname",
}
