"""What the controller's listings (scontrol, squeue, jobcomp, JSON) share, on the way to sacct's columns."""

import re

from waitlens.ingest.slurm.hostlist import NO_NODES
from waitlens.ingest.slurm.jobs.columns import TIMES, Row
from waitlens.ingest.slurm.jobs.reasons import NOT_PERMITTED, is_pending, read_reason
from waitlens.ingest.slurm.tres import NOTHING

_NOTHING = NOTHING - {"None"}  # which can be a name, and of a time says that it has not come
PAIR = re.compile(r"(?<!\S)([A-Za-z][\w/:]*)=(\S*(?: \d\d:\d\d(?::\d\d)?)?)")  # a time may have a space


def value(text: str | None) -> str | None:
    return None if text is None or text in _NOTHING else text.strip('"')


def pairs(text: str, name_key: str, key_after_name: str) -> dict[str, str]:
    """`Key=Value` words. The job's name is free text, so it runs up to the key that is known to follow it."""
    name = re.search(rf"(?s)\s{name_key}=(.*?)\s+(?={key_after_name}=)", text)
    if name:
        text = f"{text[: name.start()]} {text[name.end() :]}"
    found = dict(reversed(PAIR.findall(text)))  # comments and commands come last, and must not win
    return found | {name_key: name[1]} if name else found


def job_id(raw: object, array: object, tasks: object, leader: object, offset: object) -> str:
    """The id that sacct would print. `tasks` is one task or a list of them."""
    if array and tasks not in (None, ""):
        return f"{array}_{tasks}" if str(tasks).isdigit() else f"{array}_[{tasks}]"
    return f"{leader}+{offset or 0}" if leader else str(raw)


def described(fields: dict[str, str]) -> Row:
    """The keys that jobcomp and scontrol spell alike."""
    user, _, uid = fields.get("UserId", "").removesuffix(")").partition("(")
    keys = ("JobId", "ArrayJobId", "ArrayTaskId", "HetJobId", "HetJobOffset")
    same = {"state": "JobState", "partition": "Partition", "account": "Account", "qos": "QOS"}
    times = {name: f"{name.title()}Time" for name in TIMES}
    return {
        **{column: value(fields.get(key)) for column, key in (same | times).items()},
        "jobid": job_id(*map(fields.get, keys)),
        "jobidraw": fields.get("JobId"),
        "user": user,
        "uid": uid,
        "timelimit": fields.get("TimeLimit"),
        "nodelist": (value(fields["NodeList"]) or NO_NODES) if "NodeList" in fields else None,
    }


def sharing(exclusive: str | None, oversubscribe: str | None) -> str | bool:
    """As the value of --exclusive. Until 26.05 OverSubscribe said it, whose NO is now what any job shows."""
    word = (
        exclusive or {"NO": "NODE", "NONE": "NODE"}.get((oversubscribe or "").upper(), oversubscribe) or ""
    ).upper()
    return "user" if word == "USER" else word in ("NODE", "TOPO", "EXCLUSIVE", "TRUE")


def as_of_now(row: Row) -> Row:
    """A live reason is current, unlike accounting's: a job that has a gate's reason is not eligible."""
    if row.get("state") in ("COMPLETING", "CG"):
        return _while_completing(row)
    if not is_pending(row.get("state")):
        return row
    reason = row.get("reason") or ""
    cause, gate, _ = read_reason(reason)
    if re.search(NOT_PERMITTED, reason) and "," not in (row.get("partition") or ""):
        return row | {"eligible": "Unknown", "gate": "policy", "why": "not_permitted"}
    if row.get("priority") == "0" and not (cause or gate):  # held, whatever its reason says
        return row | {"eligible": "Unknown", "gate": "approval"}
    if gate is None or cause:  # Reservation is also the reason of a job whose reservation is full
        return row
    begins = (row.get("eligible") or row.get("start")) if gate == "begin_time" else None
    return row | {"eligible": begins or "Unknown"}


def _while_completing(row: Row) -> Row:
    """Only the nodes that are still cleaning up are listed, and a requeued job has its next submit time."""
    is_requeued = (row.get("submit") or "") > (row.get("start") or "")
    return row | {
        "releasing": row.get("nodelist") if row.get("nodelist") != NO_NODES else None,
        "nodelist": None,
        "nnodes": None,
        "state": "PENDING" if is_requeued else row["state"],
    }
