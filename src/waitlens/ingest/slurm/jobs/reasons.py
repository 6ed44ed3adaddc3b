"""What Slurm's reason codes and job states mean."""

import re

# A job with one of these is not eligible: the cause, and a key of causes.WHYS.
_GATES = (
    (r"^JobHeldUser|^job.requeued.in.special", "user_hold", None),
    (r"^JobHoldMaxRequeue|fail.*requeued.held", "approval", "held_after_failure"),
    (r"^JobHeldAdmin|^job.requeued.in.held", "approval", None),
    (r"^BeginTime", "begin_time", None),
    (r"^DependencyNeverSatisfied", "dependency", "never_satisfied"),
    (r"^Dependency", "dependency", None),
    (r"^JobArrayTaskLimit", "policy", "array_throttle"),
    (r"^Reservation$", "reservation", "reservation_not_begun"),
)
NOT_PERMITTED = r"permitted.to.use.this.partition|^(Account|QOS)NotAllowed"

# The first match counts. Resources, Priority and ReqNodeNotAvail describe a place in the queue, not a cause.
_RULES = (
    (r"Jobs?(Limit|Per)|PerJob|PerNode|TimeLimit.|.TimeLimit|^QOSMin|^MaxMemPerLimit", "policy"),
    (
        rf"^Partition|^Invalid|^AccountingPolicy|^Reservation(.*[dD]eleted|.*[iI]nvalid)|{NOT_PERMITTED}",
        "policy",
    ),
    (r"^(Assoc|QOS)Grp|Per(User|Account)|ResourceLimit$|^QOSUsageThreshold", "quota"),
    (r"^BadConstraints", "infeasible"),
    (r"^Licenses", "license"),
    (r"^BurstBufferResources|^MpiPortsBusy|^NvidiaImexChannels", "capacity"),
    (r"^Reservation$", "reservation"),
    (r"^NodeDown|^MaxPoweredUpNodes", "node_unavailable"),
)

_STATES = {
    "pending": "PENDING PD REQUEUE_HOLD RH REQUEUE_FED RF RESV_DEL_HOLD RD SPECIAL_EXIT SE EXPEDITING",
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

REASON_COLUMNS = {"reason_cause": str, "reason_gate": str, "reason_why": str}
STATE_COLUMNS = {"state": str, "requeued": bool, "ended_by": str}


def read_reason(reason: str) -> tuple[str | None, str | None, str | None]:
    """The cause that it states for an eligible job; the one for a job that is not; and more about that one."""
    reason = reason.replace(" ", "_")  # Slurm prints some as a sentence, with either
    cause = next((cause for pattern, cause in _RULES if re.search(pattern, reason.partition(",")[0])), None)
    for pattern, gate, why in _GATES:
        if re.search(pattern, reason):
            return cause, gate, why
    return cause, None, None


def is_pending(state: str | None) -> bool:
    return _STATE_OF.get(state or "") == "pending"


def read_state(text: str) -> tuple[str, bool | None, str | None]:
    """Its word in the model, whether the job goes on in another row, and who cancelled it."""
    word, _, actor = text.upper().partition(" BY ")
    if word.endswith("+"):
        word = next((known for known in _STATE_OF if known.startswith(word[:-1].split(" ")[0])), word)
    if word not in _STATE_OF:
        raise ValueError("State is not one of Slurm's job states; check that the columns are in order")
    return _STATE_OF[word], word in _GOES_ON or None, f"uid {actor}" if actor.isdigit() else None
