"""Fixes as Slurm's commands and settings."""

from dataclasses import replace
from math import ceil
from shlex import join, quote

from waitlens.ingest.slurm.tres import name_of
from waitlens.model.fixes import Command, Fix, JobName
from waitlens.model.stretch import RuleHit

_QOS_FIELDS = {
    ("group", "level"): "GrpTRES",
    ("tenant", "level"): "MaxTRESPerAccount",
    ("owner", "level"): "MaxTRESPerUser",
    ("job", "level"): "MaxTRESPerJob",
    ("node", "level"): "MaxTRESPerNode",
    ("group", "remaining"): "GrpTRESRunMins",
    ("tenant", "remaining"): "MaxTRESRunMinsPerAccount",
    ("owner", "remaining"): "MaxTRESRunMinsPerUser",
    ("job", "remaining"): "MaxTRESMinsPerJob",
    ("group", "spent"): "GrpTRESMins",
}
_JOB_COUNTS = {"group": "GrpJobs", "tenant": "MaxJobsPerAccount", "owner": "MaxJobsPerUser"}


def command(fix: Fix, job: JobName) -> Command | None:
    """None where Slurm has no such command."""
    number, names = quote(job.job_id), ",".join(fix.names)

    def update(field: str, value: object, before: object, job_id: str = job.job_id) -> Command:
        do, undo = (
            join(["scontrol", "update", f"JobId={job_id}", f"{field}={to}"]) for to in (value, before)
        )
        return Command(do, undo)

    match fix.kind:
        case "release_hold" | "activate":
            return Command(f"scontrol release {number}", f"scontrol uhold {number}")
        case "approve" | "lift_gate":
            return Command(f"scontrol release {number}", f"scontrol hold {number}")
        case "start_now":
            return update("StartTime", "now", fix.before or "TIME")
        case "drop_dependency":
            return update("Dependency", "", ":".join(["TYPE", *(fix.names or ["JOB"])]))
        case "set_time_limit":
            return update("TimeLimit", int(fix.value or 0) // 60 or "MINUTES", _minutes(fix.before))
        case "set_throttle":
            return update("ArrayTaskThrottle", fix.value, fix.before, job.array_id or job.job_id)
        case "set_priority":
            # A hold and a release hand the priority back to the plugin.
            undo = f"scontrol hold {number} && scontrol release {number}"
            return update("Priority", ceil(fix.value or 0), None)._replace(undo=undo)
        case "drop_nice":
            return update("Nice", 0, round(float(fix.before or 0)))
        case "any_model":
            return update("Gres", f"gpu:{fix.value}", f"gpu:{fix.before}:{fix.value}")
        case "any_node":
            return update(*_node_choice(fix.names))
        case "drop_placement":
            option, _, most = names.partition("=")
            if option == "--switches":
                return update("Switches", 0, most)
            return update("Contiguous", "no", "yes") if option == "--contiguous" else None
        case "cancel":
            return Command(f"scancel {number}")
        case "return_nodes":
            nodes = f"scontrol update {quote(f'NodeName={names}')}"
            return Command(f"{nodes} State=RESUME", f"{nodes} State=DRAIN Reason=REASON")
        case "start_queue":
            partition = f"scontrol update {quote(f'PartitionName={names}')}"
            return Command(f"{partition} State=UP", f"{partition} State=DOWN")
        case "raise_limit":
            return _raise(fix.limit, fix.value or 0, job) if fix.limit else None
        case "join_reservation":
            field, who = ("Accounts", job.tenant) if fix.before == "tenants" else ("Users", job.owner)
            admit, bar = (
                join(["scontrol", "update", f"ReservationName={names}", f"{field}{sign}={who}"])
                for sign in "+-"
            )
            move = update("ReservationName", names, "")
            return Command(f"{admit} && {move.do}", f"{bar}  # once the job has ended") if who else None
        case "deeper_backfill":
            return Command("scontrol show config | grep SchedulerParameters  # raise bf_max_job_*")
        case "show_job":
            if job.is_pending:
                return Command(f"scontrol show job {number}")
            return Command(
                f"sacct -j {number} -X -D -P -o JobID,Reason,ReqTRES,AllocTRES,NodeList,SubmitLine"
            )
        case "show_options":
            return Command(
                f"scontrol write batch_script {number} -" if job.is_pending else f"sacct -j {number} -B"
            )
        case "show_decisions":
            flags = "scontrol setdebugflags {0}Backfill {0}SelectType"
            return Command(flags.format("+"), flags.format("-"))
        case "show_nodes":
            return Command(join(["scontrol", "show", "nodes", *filter(None, [names])]))
        case "show_limits":
            return Command("scontrol show assoc_mgr flags=assoc,qos")
        case "show_reservations":
            return Command("scontrol show reservations")
        case "show_setting":
            shown = "{ scontrol show config; scontrol show partitions; }"
            return Command(f"{shown} | grep -i -F -e {quote(names)}")


def _minutes(seconds: float | str | None) -> int | str:
    return ceil(float(seconds) / 60) if seconds else "UNLIMITED"


def _node_choice(clauses: tuple[str, ...]) -> tuple[str, str, str]:
    """The field that rules nodes out, its value that rules out none, and its present value."""
    options = [option for clause in clauses for option in clause.split("|")]
    for field, prefix in (("ReqNodeList", "node="), ("ExcNodeList", "!node=")):
        if named := [option.removeprefix(prefix) for option in options if option.startswith(prefix)]:
            return field, "", ",".join(named)
    return (
        "Features",
        "",
        "&".join(f"({each})" if "|" in each and len(clauses) > 1 else each for each in clauses),
    )


def _raise(limit: RuleHit, amount: float, job: JobName) -> Command | None:
    if limit.is_license:
        setting = "{}  # in slurm.conf, beside any others; then: scontrol reconfigure"
        return Command(
            *(setting.format(quote(f"Licenses={limit.rule}:{ceil(each)}")) for each in (amount, limit.limit))
        )
    if limit.kind == "partition":
        field = {"seconds": "MaxTime", "nodes": "MaxNodes"}.get(limit.resource)
        start = ["scontrol", "update", f"PartitionName={limit.rule}"]
    elif limit.kind.endswith("QOS"):
        field, start = _field(limit), ["sacctmgr", "modify", "qos", limit.rule, "set"]
    elif limit.kind.endswith("account"):
        whose = ["account", limit.rule]
        if limit.kind != "account":
            whose = ["user", job.owner or "USER", "where", f"account={limit.rule}"]
        # An association's own share is its group, and only the count of its jobs has a field for each user.
        field = _field(replace(limit, per="group") if limit.per == "owner" else limit)
        field = "MaxJobs" if (limit.resource, limit.per) == ("jobs", "owner") else field
        start = ["sacctmgr", "modify", *whose, "set"]
    else:
        return None
    if field is None:
        return None
    do, undo = (join([*start, f"{field}={_value(limit, each)}"]) for each in (amount, limit.limit))
    return Command(do, undo)


def _field(limit: RuleHit) -> str | None:
    if limit.resource == "seconds":
        return "MaxWall"
    if limit.resource == "jobs":
        return "GrpWall" if limit.measure == "spent" else _JOB_COUNTS.get(limit.per)
    return _QOS_FIELDS.get((limit.per, "level" if limit.measure == "distinct" else limit.measure))


def _value(limit: RuleHit, amount: float) -> str:
    number = ceil(amount / 60 if limit.counts_time else amount)
    if limit.resource in ("seconds", "jobs") or limit.kind == "partition":
        return str(number)
    tres = name_of(limit.resource)
    return f"{tres}:{limit.gpu_model}={number}" if limit.gpu_model else f"{tres}={number}"
