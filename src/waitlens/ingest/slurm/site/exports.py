"""The read-only commands that export a cluster."""

import shlex

_ASSOCIATION_COLUMNS = (
    "Cluster,ID,Account,User,Partition,ParentName,Share,Priority,QOS,GrpJobs,GrpTRES,GrpWall,"
    "GrpTRESMins,GrpTRESRunMins,MaxJobs,MaxTRES,MaxTRESPerNode,MaxWall,MaxTRESMins,GrpJobsAccrue,MaxJobsAccrue"
)
_ACCRUAL_COLUMNS = "Name,GrpJobsAccrue,MaxJobsAccruePU,MaxJobsAccruePA"  # not among the default ones
_RESERVATION_COLUMNS = "Cluster,ID,Name,NodeName,Associations,Flags,TRES,Start,End"
_TRANSACTION_COLUMNS = "Time,Action,Actor,Cluster,Where,Info"  # each cluster numbers its own associations
_FILES = {
    "nodes": ("scontrol-nodes.txt", "scontrol-partitions.txt"),
    "settings": ("scontrol-config.txt",),
    "limits": ("sacctmgr-qos.txt", "sacctmgr-assoc.txt"),
    "limit_history": ("sacctmgr-transactions.txt", "sacctmgr-tres.txt"),
    "reservations": ("sacctmgr-reservation.txt",),
    "outages": ("sacctmgr-event.txt",),
}
# A column of known shape stands between any two of free text, to tell them apart.
JOB_COLUMNS = (
    *("JobID", "JobIDRaw", "Cluster", "User", "UID", "Account", "Partition", "QOS", "Priority", "State"),
    *("Reason", "Flags", "Restarts", "Submit", "Eligible", "Start", "End", "Elapsed", "Suspended"),
    *("Timelimit", "NNodes", "ReqTRES", "AllocTRES", "NodeList", "Reservation", "WCKey", "Constraints"),
    *("NCPUS", "Licenses", "Exclusive", "SegmentSize", "ReqReservation", "ReqNodes", "JobName", "ExitCode"),
    "SubmitLine",
)
_ONLY_IN_NEW_VERSIONS = {"Restarts", "Licenses", "Exclusive", "SegmentSize", "ReqReservation"}
USUAL_JOB_COLUMNS = tuple(name for name in JOB_COLUMNS if name not in _ONLY_IN_NEW_VERSIONS)
_CONTROLLER_LOG = "cp $(scontrol show config | awk '/^SlurmctldLogFile/ {print $3}') slurmctld.log"
_NODE_LOGS = (
    "log=$(scontrol show config | awk '/^SlurmdLogFile/ {print $3}'); "
    "for node in $(sinfo -ahN -o %N | sort -u); do scp $node:${log/\\%[nh]/$node} slurmd-$node.log; done"
)


def site_commands(since: str) -> dict[str, list[str]]:
    """By the name of the file to keep the output in. `since` is a local ISO 8601 time."""
    show, start = ["sacctmgr", "-P", "show"], f"Start={since}"
    return {
        "scontrol-config.txt": ["scontrol", "show", "config"],
        "scontrol-nodes.txt": ["scontrol", "-a", "show", "nodes"],
        "scontrol-partitions.txt": ["scontrol", "-a", "show", "partitions"],
        "scontrol-reservations.txt": ["scontrol", "show", "reservations"],
        "scontrol-licenses.txt": ["scontrol", "show", "licenses"],
        "scontrol-topology.txt": ["scontrol", "show", "topology"],
        "sacctmgr-qos.txt": [*show, "qos"],
        "sacctmgr-qos-accrual.txt": [*show, "qos", f"format={_ACCRUAL_COLUMNS}"],
        "sacctmgr-assoc.txt": [*show, "assoc", f"format={_ASSOCIATION_COLUMNS}"],
        "sacctmgr-tres.txt": [*show, "tres"],
        "sacctmgr-transactions.txt": [*show, "transactions", start, f"format={_TRANSACTION_COLUMNS}"],
        "sacctmgr-event.txt": [*show, "event", start],
        "sacctmgr-reservation.txt": [*show, "reservation", start, f"format={_RESERVATION_COLUMNS}"],
    }


def how_to_get(what: str, since: str) -> str | None:
    """The shell command for a key of vocabulary.COVERAGE."""
    since = since[:19]  # Slurm's commands take no offset
    if what in _FILES:
        commands = site_commands(since)
        return "; ".join(f"{shlex.join(commands[name])} > {name}" for name in _FILES[what])
    return {
        "jobs": f"sacct -a -D -P -S {since} -E now -o {','.join(USUAL_JOB_COLUMNS)} > sacct.txt",
        "all_jobs": "scontrol show config > scontrol-config.txt",
        "actions": _CONTROLLER_LOG,
        "preparation": _NODE_LOGS,
        "release": _NODE_LOGS,
        "startup": "cp SUBMIT_DIR/slurm-JOBID.out .",
    }.get(what)
