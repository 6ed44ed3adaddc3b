"""What the controller's listings (scontrol, squeue, jobcomp, JSON) share, on the way to sacct's columns."""

import re
from dataclasses import dataclass

from waitlens.ingest.slurm.jobs.columns import NO_NODES, Row
from waitlens.ingest.slurm.jobs.reasons import read_reason

_NOTHING = frozenset({"", "(null)", "N/A", "n/a"})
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
    times = {name: f"{name.title()}Time" for name in ("submit", "eligible", "start", "end")}
    return {
        **{column: value(fields.get(key)) for column, key in (same | times).items()},
        "jobid": job_id(*map(fields.get, keys)),
        "jobidraw": fields.get("JobId"),
        "user": user,
        "uid": uid,
        "timelimit": fields.get("TimeLimit"),
        "nodelist": (value(fields["NodeList"]) or NO_NODES) if "NodeList" in fields else None,
    }


@dataclass(frozen=True, kw_only=True)
class Asked:
    """Parts of a request that accounting forgets. They are passed on as the options that set them."""

    nodelist: str | None = None
    exclude: str | None = None
    dependency: str | None = None
    nodes: str | None = None
    ntasks: str | None = None
    gpus: str | None = None
    throttle: object = None
    sharing: str | None = None

    def options(self) -> str:
        names = ("nodelist", "exclude", "dependency", "nodes", "ntasks", "gpus")
        words = [f"--{name}={text}" for name in names if (text := value(getattr(self, name)))]
        words += [f"--array=%{self.throttle}"] if self.throttle else []
        words += ["--exclusive"] if (self.sharing or "").upper() in ("NO", "NONE", "EXCLUSIVE") else []
        return " ".join(words)


def with_gpus(tres: str | None, per_job: str | None) -> str | None:
    """A site that does not account for GPUs leaves them out of TRES, though `--gpus` still shows."""
    asked = re.search(r"gpu(:[^:=,]+)?[:=]([0-9]+)(?:,|$)", per_job or "")
    if not asked or "gres/gpu" in (tres or ""):
        return tres
    return ",".join(filter(None, (tres, f"gres/gpu{asked[1] or ''}={asked[2]}")))


def as_of_now(row: Row) -> Row:
    """A live reason is current, unlike accounting's: a job that has a gate's reason is not eligible."""
    if row.get("state") in ("COMPLETING", "CG"):
        return _while_completing(row)
    gate = read_reason(row.get("reason") or "")[1]
    if gate is None or row.get("state") not in ("PENDING", "PD", "REQUEUE_HOLD", "SPECIAL_EXIT"):
        return row
    begins = (row.get("eligible") or row.get("start")) if gate == "begin_time" else None
    return row | {"eligible": begins or "Unknown"}


def _while_completing(row: Row) -> Row:
    """Only the nodes that are still cleaning up are listed, and a requeued job has its next submit time."""
    is_requeued = (row.get("submit") or "") > (row.get("start") or "")
    return row | {"nodelist": None, "nnodes": None, "state": "PENDING" if is_requeued else row["state"]}
