"""Groups pods, owners, Workloads and PodGroups into the job that the user knows."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from waitlens.ingest.kubernetes.assembly.cluster import Cluster
from waitlens.ingest.kubernetes.assembly.recall import recalled_pods
from waitlens.ingest.kubernetes.objects import (
    Action,
    Notice,
    Object,
    Owner,
    Pod,
    PodGroup,
    Ref,
    Role,
    Workload,
    earliest,
    made_up_uid,
)
from waitlens.ingest.kubernetes.reading.pods import LEADER_SET, POD_GROUP_LABEL, application

PROMPT_SECONDS = 10  # longer than any controller takes to react

_NO_GANGS = ("Deployment", "ReplicaSet", "DaemonSet", "StatefulSet", "ReplicationController", "Workflow")
_NOT_JOBS = ("CronJob", "Node", "ScheduledSparkApplication", "CronWorkflow")  # each run is a job instead
_WRAPPERS = ("JobSet", "TrainJob", "AppWrapper", "MPIJob", "RayJob")  # the jobs inside are only their parts
_LONGEST_CHAIN = 10


@dataclass(slots=True, kw_only=True)
class Job:
    kind: str
    namespace: str
    name: str
    uid: str
    owner: Owner | None = None
    children: list[Owner] = field(default_factory=list)
    pods: list[Pod] = field(default_factory=list)  # oldest first
    asides: list[Pod] = field(default_factory=list)  # no members: placeholders, and the pods of its preludes
    part_of: str | None = None  # the id of its LeaderWorkerSet
    workloads: list[Workload] = field(default_factory=list)
    group: PodGroup | None = None
    notices: list[Notice] = field(default_factory=list)  # about any of these but the pods
    actions: list[Action] = field(default_factory=list)

    @property
    def id(self) -> str:
        return f"{self.namespace or 'default'}/{self.name}"

    @property
    def parts(self) -> list[Object]:
        return [part for part in (self.owner, *self.workloads, self.group, *self.pods, *self.asides) if part]

    @property
    def witness(self) -> Object:
        """The object whose file and line stand for the job."""
        return self.owner or self.workload or self.group or self.parts[0]

    @property
    def workload(self) -> Workload | None:
        return self.workloads[-1] if self.workloads else None

    @property
    def maker(self) -> Owner | None:
        """Whose template its pods are made from. A TrainJob leaves that to its JobSet."""
        inner = (child for child in self.children if child.kind == "JobSet")
        return next((one for one in (self.owner, *inner) if one and one.roles), None)

    @property
    def roles(self) -> list[Role]:
        """Its members as it first needed them. Later slices of an elastic job come while it runs."""
        maker = self.maker
        first = next((one for one in self.workloads[::-1] if not one.is_resize), self.workload)
        if roles := (first and first.roles) or (maker and maker.roles):
            return [role for role in roles if not (maker and role.name in maker.preludes)]
        places = Counter(pod.shape for pod in self.asides if pod.is_placeholder)
        return [Role(number, shape) for shape, number in places.items()]

    @property
    def is_independent(self) -> bool:
        if self.group and self.group.least > 1:
            return False
        return self.kind in _NO_GANGS or bool(self.owner and self.owner.independent)

    @property
    def own_queue(self) -> str | None:
        return next(
            (part.own_queue for part in (self.group, *self.pods[:1]) if part and part.own_queue), None
        )

    @property
    def volcano_queue(self) -> str | None:
        return (self.group and self.group.volcano_queue) or (self.owner and self.owner.volcano_queue) or None

    @property
    def local_queue(self) -> str | None:
        named = (*self.workloads[::-1], self.owner, *self.pods[:1])
        return next((part.queue for part in named if part and part.queue), None)

    @property
    def created(self) -> int:
        # An owner without a template may be far older than its pods, and was not waiting meanwhile.
        parts = [part for part in self.parts if part is not self.owner or self.maker]
        return earliest(*(part.created for part in parts or self.parts)) or 0

    def said(self, *reasons: str) -> list[Notice]:
        return [notice for notice in self.notices if notice.reason in reasons]


def jobs_of(cluster: Cluster) -> list[Job]:
    grouping = _Grouping(cluster)
    for owner in cluster.owners:
        grouping.add_owner(owner)
    pods = (*cluster.pods, *recalled_pods(cluster))
    for pod in sorted(pods, key=lambda pod: (pod.is_placeholder, pod.created or 0)):
        grouping.add_pod(pod)
    for workload in cluster.workloads:
        grouping.add_workload(workload)
    for group in cluster.groups:
        if group.uid not in grouping.joined:
            grouping.job_of(group).group = group
    found = [job for job in grouping.jobs.values() if job.pods or job.roles or job.group]
    found += [replica for job in found if job.kind in _NO_GANGS for replica in _delayed_replicas(job)]
    for job in found:
        _attach_reports(cluster, job)
    return found


class _Grouping:
    def __init__(self, cluster: Cluster) -> None:
        self.jobs: dict[str, Job] = {}
        self.joined: set[str] = set()  # PodGroups that some pod names
        self._by_uid: dict[str, Owner | Pod] = {item.uid: item for item in cluster.owners}
        self._by_uid |= {item.uid: item for item in cluster.pods}
        self._admitted_alone = {one.parent.uid for one in cluster.workloads if one.parent}
        self._named: dict[tuple[str, str, str | None], Job] = {}  # by its application or its Workload
        self._ray_jobs = {(one.namespace, one.child): one for one in cluster.owners if one.child}
        self._groups: dict[tuple[str, str | None], list[PodGroup]] = defaultdict(list)
        for group in cluster.groups:
            self._groups[group.namespace, group.name].append(group)
        # Each uid that a name has had, with the earliest time at which it had it.
        self._uids: dict[tuple[str, str, str], dict[str, int]] = defaultdict(dict)
        for item in (*cluster.owners, *cluster.workloads, *cluster.groups, *cluster.pods):
            own = None if isinstance(item, Pod) else Ref(item.kind, item.name, item.uid)
            for ref in (own, item.parent):
                if ref and ref.uid:
                    self._uids[ref.kind, item.namespace, ref.name].setdefault(ref.uid, item.created or 0)

    def add_owner(self, owner: Owner) -> None:
        job = self.job_of(owner)
        if job.uid == owner.uid:
            job.owner = owner
        else:
            job.children.append(owner)

    def add_pod(self, pod: Pod) -> None:
        groups = self._groups.get((pod.namespace, pod.group), [])
        group = next((one for one in groups[::-1] if (one.created or 0) <= (pod.created or 0)), None)
        group = group or next(iter(groups), None)
        app = (
            "application",
            pod.namespace,
            application(pod.labels) if pod.shape.scheduler == "yunikorn" else None,
        )
        if pod.is_placeholder and app in self._named:
            self._named[app].asides.append(pod)
            return
        is_loose = pod.parent is None and pod.root is None
        job = self._leaders_group(pod) or self.job_of(group if group and is_loose else pod)
        maker = job.maker
        is_prelude = maker and maker.preludes and _is_of_a_step(pod, job, maker.preludes)
        (job.asides if is_prelude else job.pods).append(pod)
        if app[2]:
            self._named[app] = job
        if group:
            job.group = group
            self.joined.add(group.uid)

    def add_workload(self, workload: Workload) -> None:
        job = self._named.get(("Workload", workload.namespace, workload.name)) or self.job_of(workload)
        job.workloads.append(workload)

    def _leaders_group(self, pod: Pod) -> Job | None:
        """Each group of a LeaderWorkerSet is a gang, and serves without the others."""
        owner, index = (pod.labels.get(LEADER_SET + key) for key in ("name", "group-index"))
        if owner is None or index is None:
            return None
        name, kind = f"{owner}-{index}", "LeaderWorkerSet"
        uid = made_up_uid(kind, pod.namespace, name)
        job = self.jobs.setdefault(uid, Job(kind=kind, namespace=pod.namespace, name=name, uid=uid))
        job.part_of = f"{pod.namespace}/{owner}"
        self._named["Workload", pod.namespace, pod.labels.get(POD_GROUP_LABEL)] = job
        return job

    def job_of(self, item: Object) -> Job:
        kind, name, uid = self._top(item)
        if uid not in self.jobs:
            self.jobs[uid] = Job(kind=kind, namespace=item.namespace, name=name, uid=uid)
        return self.jobs[uid]

    def _top(self, item: Object) -> tuple[str, str, str]:
        top, hint = (item.kind, item.name, item.uid), None
        for _ in range(_LONGEST_CHAIN):
            if item.uid in self._admitted_alone:
                return top
            hint = (item.root if isinstance(item, Pod | Owner) else None) or hint
            if (parent := self._parent(item)) is None:
                break
            top = self._resolve(parent, item)
            if top[2] in self._by_uid:
                item = self._by_uid[top[2]]
            elif parent.kind == "RayCluster" and (item.namespace, parent.name) in self._ray_jobs:
                item = self._ray_jobs[item.namespace, parent.name]
                top = item.kind, item.name, item.uid
            else:
                break
        if (
            hint
            and hint.kind != top[0]
            and top[0] in ("Pod", "Job", "ReplicaSet", "RayCluster", "StatefulSet")
        ):
            hinted = self._resolve(hint, item)
            above = self._by_uid.get(hinted[2])
            return self._top(above) if above and above.kind == hint.kind else hinted
        return top

    def _parent(self, item: Object) -> Ref | None:
        parent = item.parent
        if parent is None or parent.kind in _NOT_JOBS:
            return None
        # A pipeline or an operator may start many jobs, which stay jobs of their own.
        is_job = isinstance(item, Owner) and item.roles
        return (
            parent if not is_job or parent.kind in _WRAPPERS or parent.uid in self._admitted_alone else None
        )

    def _resolve(self, ref: Ref, near: Object) -> tuple[str, str, str]:
        if not ref.uid and (uids := self._uids.get((ref.kind, near.namespace, ref.name))):
            known = [(since, uid) for uid, since in uids.items()]
            older = [one for one in known if one[0] <= (near.created or 0)]
            return ref.kind, ref.name, (max(older) if older else min(known))[1]
        return ref.kind, ref.name, ref.uid or made_up_uid(ref.kind, near.namespace, ref.name)


def _is_of_a_step(pod: Pod, job: Job, steps: list[str]) -> bool:
    """A JobSet names each of its Jobs after the step."""
    made_by = pod.parent.name.rpartition("-")[0] if pod.parent else None
    return any(made_by == f"{job.name}-{step}" for step in steps)


def _delayed_replicas(service: Job) -> list[Job]:
    """Replicas and steps are no gang: beside those that started at once, each one that waited is a job of its own."""
    prompt: list[Pod] = []
    delayed: list[Pod] = []
    for pod in service.pods:
        waited = (earliest(pod.bound, pod.ended) or pod.seen) - (pod.created or 0)
        (prompt if waited < PROMPT_SECONDS else delayed).append(pod)
    if not prompt or service.workloads or (service.group and service.group.least > 1):
        return []
    service.pods = prompt
    return [
        Job(kind="Pod", namespace=pod.namespace, name=pod.name, uid=pod.uid, pods=[pod]) for pod in delayed
    ]


def _attach_reports(cluster: Cluster, job: Job) -> None:
    subjects = {(job.kind, job.name, job.uid)} if job.kind != "Pod" else set()
    subjects |= {
        (part.kind, part.name, part.uid) for part in (*job.children, *job.workloads, job.group) if part
    }
    subjects |= {(pod.parent.kind, pod.parent.name, pod.parent.uid or "/") for pod in job.pods if pod.parent}
    found = {
        notice.uid: notice
        for kind, name, uid in subjects
        if kind not in ("Pod", "Node")
        for notice in cluster.notices_of(kind, job.namespace, name, uid)
    }
    job.notices = sorted(found.values(), key=lambda notice: (notice.first, notice.uid))
    if not cluster.actions:
        return
    named = {(job.kind, job.name), *((part.kind, part.name) for part in job.parts)}
    actions = (action for kind, name in named for action in cluster.actions_on(kind, job.namespace, name))
    # The audit log has no uids, so only the time tells this job from a namesake.
    since = job.created - PROMPT_SECONDS
    until = max(part.gone_at or part.seen for part in job.parts) + 1
    job.actions = sorted(
        (one for one in actions if since <= one.at <= until), key=lambda one: (one.at, one.uid)
    )
