"""What Slurm's reason codes and job states mean."""

import re

# A job with one of these is not eligible.
GATES = {
    "JobHeldUser": "user_hold",
    "JobHeldAdmin": "approval",
    "JobHoldMaxRequeue": "approval",
    "BeginTime": "begin_time",
    "Dependency": "dependency",
    "DependencyNeverSatisfied": "dependency",
    "JobArrayTaskLimit": "policy",
}

# The first match counts. Resources, Priority and ReqNodeNotAvail describe a place in the queue, not a cause.
_RULES = (
    (r"Jobs?(Limit|Per)|PerJob|PerNode|TimeLimit.|.TimeLimit|^QOSMin|^MaxMemPerLimit", "policy"),
    (r"^Partition|^Invalid|NotAllowed$|^AccountingPolicy|^Reservation(Deleted|Invalid)", "policy"),
    (r"^(Assoc|QOS)Grp|Per(User|Account)|ResourceLimit$|^QOSUsageThreshold", "quota"),
    (r"^BadConstraints", "infeasible"),
    (r"^Licenses|^BurstBufferResources|^MpiPortsBusy|^NvidiaImexChannels", "capacity"),
    (r"^Reservation$", "reservation"),
    (r"^NodeDown|^MaxPoweredUpNodes", "node_unavailable"),
)

_STATES = {
    "pending": "PENDING PD REQUEUE_HOLD RH REQUEUE_FED RF RESV_DEL_HOLD RD SPECIAL_EXIT SE",
    "running": "RUNNING R CONFIGURING CF POWER_UP_NODE SIGNALING SI",
    "suspended": "SUSPENDED S STOPPED ST",
    "completed": "COMPLETED CD COMPLETING CG STAGE_OUT SO RESIZING RS",
    "failed": "FAILED F NODE_FAIL NF BOOT_FAIL BF OUT_OF_MEMORY OOM LAUNCH_FAILED",
    "timeout": "TIMEOUT TO DEADLINE DL",
    "preempted": "PREEMPTED PR",
    "cancelled": "CANCELLED CA REQUEUED RQ REVOKED RV",
}
_STATE_OF = {word: state for state, words in _STATES.items() for word in words.split()}
_GOES_ON = ("REQUEUED", "RQ", "RESIZING", "RS")

REASON_COLUMNS = {"reason_cause": str, "reason_gate": str}
STATE_COLUMNS = {"state": str, "requeued": bool, "ended_by": str}


def read_reason(reason: str) -> tuple[str | None, str | None]:
    """The cause that it states for an eligible job, and the one for a job that is not."""
    code = re.split(r"[,\s]", reason)[0]
    if gate := GATES.get(code):
        return None, gate
    if re.search("(launch.failed|job).requeued.(in.)?held", reason, re.IGNORECASE):
        return None, "approval"
    return next((cause for pattern, cause in _RULES if re.search(pattern, code)), None), None


def read_state(text: str) -> tuple[str, bool | None, str | None]:
    """Its word in the model, whether the job goes on in another row, and who cancelled it."""
    word, _, actor = text.upper().partition(" BY ")
    if word.endswith("+"):
        word = next((known for known in _STATE_OF if known.startswith(word[:-1].split(" ")[0])), word)
    if word not in _STATE_OF:
        raise ValueError("State is not one of Slurm's job states; check that the columns are in order")
    return _STATE_OF[word], word in _GOES_ON or None, f"uid {actor}" if actor.isdigit() else None
