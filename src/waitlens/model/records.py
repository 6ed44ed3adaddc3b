"""What sources say, in words that belong to no scheduler.

Times are whole seconds since the epoch, and None means "this source does not say".
A list that is None is unknown; one that is empty is known to be empty.

Every job has GPUs, CPUs and memory, so those are columns. Any other resource is a name that a reader reports, in
`resources`: see model/resources.py.
"""

from dataclasses import dataclass
from types import NoneType, UnionType
from typing import get_args, get_type_hints

# How a time stands in a note's body, so that it can be checked, and moved when its zone is corrected.
NOTE_TIME = r'"(?:at|time|since|until|deadline|\w+_at)": (-?\d+)'

# A GPU is idle while it is measured below this percentage for at least so many seconds.
IDLE_BELOW, SHORTEST_IDLE = 10, 300


@dataclass(slots=True, kw_only=True)
class Record:
    """Where a fact was read. `Facts.add` fills in the source for a reader; an assembler copies its note's."""

    source_id: int = 0
    line: int | None = None


@dataclass(slots=True, kw_only=True)
class Attempt(Record):
    """One pass of a job through the queue.

    Records that share `job_id`, `uid` and `submitted_at` describe one attempt, and are merged column by
    column, newest first. Attempts with one `uid` are one job. Without a `uid`, an attempt continues the
    previous one of its id if that was requeued or never seen to end; otherwise the id was reused.

    An assembler's record with no `state` is a correction, whose values win: store/sql/merge/attempts.sql lists them.
    """

    job_id: str
    submitted_at: int  # when this attempt entered the queue
    state: str  # one of vocabulary.STATES
    uid: str | None = None  # one that is made up ends in "@" and the first submission, then perhaps ".N"
    alias: str | None = None  # another id by which logs know the job
    member_ids: list[str] | None = None  # of its pods, by which a user may also ask for it
    array_id: str | None = None
    array_limit: int | None = None  # tasks of the array that may run at once
    cluster: str | None = None  # only when one file holds several clusters
    observed_at: int | None = None  # when this was true; default: when the source was taken
    requeued: bool | None = None  # it ended, and the job went back into the queue

    name: str | None = None
    tenant: str | None = None
    owner: str | None = None
    owner_uid: str | None = None  # turns an actor such as "uid 2007" into a name
    project: str | None = None
    job_type: str | None = None
    queue: str | None = None
    other_queues: list[str] | None = None  # a pending job may wait in several
    qos: str | None = None  # QOS or priority class
    other_qos: list[str] | None = None  # a pending job may name several
    priority: float | None = None  # higher goes first
    priority_at: int | None = None  # when it had that priority, ageing included; None: at submission
    nice: float | None = None  # by which its owner lowered that priority
    ages: bool | None = None  # False: a limit kept it from gaining priority with age

    eligible_at: int | None = None  # when holds, dependencies and begin times were over
    gate_cause: str | None = None  # why it was not eligible; without eligible_at, it never became so
    gate_why: str | None = None  # more about that, as a key of causes.WHYS
    gate_rule: str | None = None  # such as the reservation that had not begun
    expected_at: int | None = None  # the scheduler's own estimate of its start, while it is pending
    admitted_at: int | None = None  # a recorded admission: from here it uses quota, and limits let it be
    started_at: int | None = None  # first complete allocation
    process_at: int | None = None  # its process ran
    first_step_at: int | None = None
    ended_at: int | None = None
    released_at: int | None = None
    suspended_seconds: int | None = None
    run_seconds: int | None = None  # only for a record with no start time: input to a replay
    time_limit: int | None = None  # seconds

    # What it needed in order to start, as totals over `nodes` equal members, with all that the scheduler added.
    nodes: int | None = None
    gpus: int | None = None  # whole accelerators of any vendor
    cpus: float | None = None
    memory_mb: int | None = None
    resources: str | None = None
    accelerator: str | None = None  # the resource's own name, where a cluster may have several that never mix
    gpu_share: float | None = None  # how many devices its shares of one (in `resources`) come to
    size_unknown: bool | None = None  # its GPUs are not known: unreadable, or not accounted for
    as_typed: str | None = (
        None  # JSON: those of nodes, most_nodes, gpus, cpus and memory_mb that its owner gave otherwise
    )
    grown_by: list[str] | None = None  # why it needs more than that, as keys of causes.GROWTH
    request_complete: bool | None = None  # the source shows every option, so none can hide in a script
    independent: bool | None = None  # its members are no gang: each starts, and works, by itself
    autoscaled: bool | None = (
        None  # nodes may be added for it, so those that exist do not show that it cannot start
    )
    members_share_nodes: bool | None = None  # members are pods: several may land on one node
    flexible: bool | None = None  # `nodes` is only a minimum. With the one above, its GPUs may lie anywhere
    exclusive: bool | None = None  # it shares no node with any other job
    exclusive_owner: bool | None = None  # it shares nodes only with its owner's jobs
    gpu_model: str | None = None  # asked for; alternatives are joined by "|"
    requires: list[str] | None = None  # every clause must hold: "a|b|!c" over Node.features and "node=NAME"
    prefers: list[str] | None = None  # clauses that it would like, and can do without
    placement: str | None = None  # JSON: a list of placement.Rule
    marks: list[str] | None = None  # by which the placement rules of any job know this one's members
    tolerates: list[str] | None = None  # entries of Node.taints, their keys (before "=" or ":"), or "*"
    parts: str | None = (
        None  # unequal members: JSON [{count, gpus, cpus, memory_mb, resources, gpu_model, queue}]
    )
    reservation: str | None = None
    flavors: list[str] | None = None  # the quota flavors that it may use; None: any
    depends_on: list[str] | None = None  # job ids

    # What it got. Spread evenly over `node_names` unless there are Holding records.
    node_names: list[str] | None = None
    held_gpus: int | None = None  # these four default to the request
    held_cpus: float | None = None
    held_memory_mb: int | None = None
    held_resources: str | None = None
    held_gpu_model: str | None = None
    held_flavors: list[str] | None = None
    backfilled: bool | None = None

    reason: str | None = None  # the scheduler's own last word, as it spelled it
    reason_cause: str | None = None  # the cause that the reason states, if it states one
    preempted_by: str | None = None  # job id
    ended_by: str | None = None  # who cancelled it

    deadline: int | None = None
    value: float | None = None
    checkpoint_seconds: int | None = None
    interruptible: bool | None = None
    min_gpus: int | None = None  # an elastic job can shrink to this


@dataclass(slots=True, kw_only=True)
class JobFact(Record):
    """Belongs to the latest attempt, submitted by its time, of the job with this uid, else id or alias."""

    job_id: str
    uid: str | None = None


@dataclass(slots=True, kw_only=True)
class Holding(JobFact):
    """What one member of a job held on one node."""

    node: str
    began_at: int
    ended_at: int | None = None  # its work ended, or it was told to go
    released_at: int | None = None  # None: still held
    gpus: int = 0
    cpus: float = 0
    memory_mb: int = 0
    resources: str | None = None


@dataclass(slots=True, kw_only=True)
class Span(JobFact):
    """A part of a job's life whose cause a source records. Where two overlap, the later one wins."""

    began_at: int
    ended_at: int | None = None  # None: until the job started, ended or was exported
    cause: str  # its segment follows from it
    firm: bool = True  # False: only the scheduler's claim, used where rebuilt state cannot say
    rule: str | None = None
    blockers: list[str] | None = None  # job ids
    why: str | None = None  # a key of causes.WHYS
    detail: str | None = None  # the source's own words, never ours


@dataclass(slots=True, kw_only=True)
class Event(Record):
    """Something that happened, to a job (linked as a JobFact is) or to the cluster.

    Kinds with a meaning: vocabulary.MANUAL_ACTIONS (`priority_changed` has the new `value`); `preempted`
    (`other_job` is the preemptor); `process_started` (the last one counts), `first_step` and `released` (of
    `node`, else of every node), which set those times of the attempt; `releasing` (it still held `node`);
    `skipped` (a pass left it waiting, for
    `rule` or `detail`); `priority_seen` (`value`, and its `factors`); `edited` (one `field` of the request, and
    what it was `before`); `clock_fault` (its times run backwards); `rule_changed` (no job; `field` may say
    that it was deleted, stopped, restarted or edited, and `detail` then is its kind). Any other kind is only shown.
    """

    happened_at: int
    kind: str
    job_id: str | None = None
    uid: str | None = None
    actor: str | None = None
    node: str | None = None
    rule: str | None = None
    other_job: str | None = None
    value: float | None = None
    factors: str | None = (
        None  # JSON: points by age, fair_share, size, queue, qos, tenant, site, nice or resources
    )
    field: str | None = (
        None  # of Attempt: queue, qos, tenant, time_limit, nodes, gpus, cpus, memory_mb, requires or reservation
    )
    before: str | None = None  # JSON; None if no source says
    detail: str | None = None  # the source's own words, never ours


@dataclass(slots=True, kw_only=True)
class Sample(Record):
    """How busy GPUs were measured to be, on average over a time. Where there is no sample, nothing is known.

    It is of one `device` of a `node`, of all of a node's GPUs, or of all of a job's. With `job_id` and a node, it is
    of what that job held there. Samples of two sources may overlap. docs/usage.md says how readings are merged.
    """

    # gpu_util: time in which a kernel ran. engine_active: the same, also for MIG. sm_active: cores in use.
    metric: str  # or gpu_peak: the highest gpu_util
    value: float  # percent, 0 to 100
    lowest: float | None = None  # of the readings that were merged; None: the source gave only the mean
    highest: float | None = None
    began_at: int | None = None  # both None: all of the job's time at work. Equal: one reading, at an instant
    ended_at: int | None = None
    job_id: str | None = None  # an id or alias, or a pod as "namespace/name"
    node: str | None = None
    device: str | None = None  # its index or UUID; "3/1" is instance 1 of GPU 3


@dataclass(slots=True, kw_only=True)
class Dated(Record):
    """One version of something that changes. The first known version has no `valid_from`."""

    valid_from: int | None = None
    valid_until: int | None = None
    observed_at: int | None = None  # when this version was first seen


@dataclass(slots=True, kw_only=True)
class Node(Dated):
    """A machine, or with `is_pool` a number of GPUs or CPUs whose machines are not known."""

    name: str
    gpus: int = 0
    cpus: float | None = None
    memory_mb: int | None = None
    resources: str | None = None  # with "gpus:MODEL" for each model, if it has several
    shares: list[str] | None = (
        None  # those of its resources that are cut from its `gpus`, which go whole or as these
    )
    accelerator: str | None = None
    gpu_model: str | None = None  # several are joined by "|"
    queues: list[str] | None = None  # None: it serves every queue
    features: list[str] | None = (
        None  # a label, or a level of the network, appears as "key" and as "key=value"
    )
    taints: list[str] | None = None
    rack: str | None = None  # rack or leaf switch
    is_pool: bool = False


@dataclass(slots=True, kw_only=True)
class Outage(Record):
    """A node, or a queue, that took no new jobs."""

    began_at: int
    ended_at: int | None = None
    node: str | None = None
    queue: str | None = None
    state: str = "down"  # down, drained, cordoned, stopped, or coming: an autoscaler is adding it
    gpus: int | None = None  # only this many of the node's GPUs are out
    stops_admitted: bool | None = None  # a stopped queue also holds the jobs that it has admitted
    reason: str | None = None
    actor: str | None = None


@dataclass(slots=True, kw_only=True)
class Reservation(Record):
    """Nodes set aside. Only jobs that name it run there, or with `automatic` any job of its users."""

    name: str
    began_at: int
    ended_at: int | None = None
    planned_end: int | None = None  # where it was deleted early
    created_at: int | None = None
    nodes: list[str] | None = None
    tenants: list[str] | None = None
    owners: list[str] | None = None
    maintenance: bool = False
    automatic: bool = False
    flexible: bool = False  # its jobs may also use other nodes and times
    floats_by: int | None = None  # from `began_at` to `ended_at`, it always lies this many seconds ahead


@dataclass(slots=True, kw_only=True)
class Limit(Dated):
    """A cap on the jobs that match every one of its filters."""

    name: str  # the bare name of the QOS, account, queue or quota
    kind: str  # what the name is the name of, in the site's words: "account", "QOS", "queue"...
    resource: str  # gpus, cpus, memory_mb, nodes, jobs, seconds (of time limit), or a name in `resources`
    amount: float
    # What is set against the amount. level: what jobs hold. distinct: the different nodes that they are on.
    # remaining: what they hold, times the seconds left of their time limits. spent: what they have held, times seconds.
    measure: str = "level"
    half_life: int | None = None  # of what was spent
    is_license: bool = False
    per: str = "group"  # what shares the amount: group (all matching jobs), tenant, owner, job or node

    tenants: list[str] | None = None
    owners: list[str] | None = None
    queues: list[str] | None = None
    qos: str | None = None
    project: str | None = None
    gpu_model: str | None = None

    slot: str | None = None  # of the matching limits with one slot, only the lowest `precedence` applies
    precedence: int = 0

    flavor: str | None = None  # limits that differ only in flavor are alternatives
    cohort: str | None = None  # limits of one cohort, resource and flavor lend to each other
    is_cohort: bool = (
        False  # it is the cohort `name` itself: no job is charged to it, and `cohort` is its parent
    )
    borrowing_limit: float | None = None
    lending_limit: float | None = None

    expires_at: int | None = None  # when it was meant to end, as an exception


@dataclass(slots=True, kw_only=True)
class Setting(Dated):
    """A scheduling rule other than a limit. docs/architecture.md lists the keys."""

    scope: str  # cluster, queue, qos, tenant, owner, or unmodelled (seen, in the scheduler's own spelling)
    name: str = ""  # of the queue, QOS or tenant; "tenant/owner" for an owner
    key: str
    value: str  # JSON
    expires_at: int | None = None


@dataclass(slots=True, kw_only=True)
class Note(Record):
    """Something that only makes sense beside other files. Its family's assembler turns it into records."""

    kind: str
    key: str
    body: str  # JSON, holding no command line, environment value or secret
    observed_at: int | None = None  # default: when the source was taken


@dataclass(slots=True, kw_only=True)
class Rejected(Record):
    """Input that could not be read."""

    field: str | None = None  # only this value was lost; None: the whole row
    reason: str  # what is wrong and the way out; never the row's own text, which may hold secrets


@dataclass(frozen=True)
class SourceInfo:
    """A source that is in the store."""

    source_id: int
    path: str
    format: str
    observed_at: int
    covered_from: int | None


def column_types(kind: type) -> dict[str, object]:
    def required(hint: object) -> object:
        options = get_args(hint) if isinstance(hint, UnionType) else (hint,)
        return next(option for option in options if option is not NoneType)

    return {name: required(hint) for name, hint in get_type_hints(kind).items()}
