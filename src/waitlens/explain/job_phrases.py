"""How a sentence names a job, its request, a time, and a source's own words."""

from datetime import datetime

from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.job import Life
from waitlens.explain.amounts import amount, date_time, either, listing, number
from waitlens.explain.language import N_, _, ngettext, with_remark
from waitlens.model.resources import MODEL_PREFIX, PODS
from waitlens.model.stretch import Blockers

_WITHOUT_NODES = {"pool_only", "no_nodes"}
STATES = {
    "pending": N_("pending"),
    "running": N_("running"),
    "suspended": N_("suspended"),
    "completed": N_("completed"),
    "failed": N_("failed"),
    "timeout": N_("timeout"),
    "preempted": N_("preempted"),
    "cancelled": N_("cancelled"),
}


def shape(life: Life) -> str:
    """What its owner asked for: "8 GPUs on one node", "32 GPUs as 4 x 8"."""
    typed, request, size = life.typed, life.waits[-1].request, life.size
    if request.size_unknown:
        return _("an unknown number of GPUs")
    if not size:
        return amount(typed.nodes or 1, "nodes")
    if typed.most_nodes:
        pattern = _("{asked} on {nodes} to {most} nodes")
    elif request.exclusive:
        pattern = ngettext(
            "{asked} on a node of its own", "{asked} on {nodes} nodes of its own", typed.nodes or 1
        )
    elif size <= 1 or request.flexible or any(_WITHOUT_NODES & set(each.assumes) for each in life.stretches):
        pattern = "{asked}"
    elif request.members_share_nodes and typed.nodes > 1:
        pattern = "{asked}" if size % typed.nodes or request.parts else _("{asked} as {nodes} x {each}")
    else:
        pattern = ngettext("{asked} on one node", "{asked} on {nodes} nodes", typed.nodes or 1)
    return pattern.format(
        asked=amount(size, life.unit),
        nodes=number(typed.nodes),
        most=number(typed.most_nodes or 0),
        each=number(size / (typed.nodes or 1)),
    )


def noun(resource: str) -> str:
    """ "GPUs", "memory". A resource with no noun here goes by its own name."""
    if resource.startswith(MODEL_PREFIX):
        return _("{model} GPUs").format(model=resource.removeprefix(MODEL_PREFIX))
    nouns = {"gpus": _("GPUs"), "cpus": _("CPUs"), "memory_mb": _("memory"), "shard": _("GPU shards")}
    return _("pod slots") if resource == PODS else nouns.get(resource, resource)


def jobs(blockers: Blockers) -> str:
    """ "job 5227", "jobs 5227 and 5228". Long ids leave room for fewer."""
    ids = [blocker.job_id for blocker in blockers.heaviest]
    if not ids:
        return _("other jobs")
    most = 4 if sum(map(len, ids[:4])) <= 48 else 3
    named = listing(sorted(ids) if blockers.count <= most else ids, most, of=blockers.count)
    return ngettext("job {ids}", "jobs {ids}", len(ids)).format(ids=named)


def models(asked: str) -> str:
    return either(asked.split("|"))


def person(owner: str | None, tenant: str | None) -> str:
    owner = _("user {uid}").format(uid=owner) if owner and owner.isdigit() else owner
    if owner and tenant and owner != tenant:
        return with_remark(owner, tenant)
    return owner or tenant or ""


def clock(life: Life, at: int) -> str:
    """A time in the cluster's zone, with its date unless the job's whole wait was on that day."""
    times = (at, life.job.submitted_at, life.attempts[-1].waited_until)
    then, *others = (datetime.fromtimestamp(each, life.store.zone) for each in times)
    return f"{then:%H:%M:%S}" if all(other.date() == then.date() for other in others) else date_time(then)


def in_full(life: Life, at: int) -> str:
    then = datetime.fromtimestamp(at, life.store.zone)
    return f"{then:%Y-%m-%d %H:%M:%S} {then.isoformat()[19:] if then.utcoffset() else 'UTC'}"


def brief(detail: str, most: int = 200) -> str:
    """A source's own words, short enough for a sentence. A chain of errors ends with its root."""
    words = " ".join(detail.split()).rstrip(".")
    if len(words) <= most:
        return words
    start, end = words[: 2 * most // 3], words[-most // 3 :]
    return f"{start.rpartition(' ')[0] or start} ... {end.partition(' ')[2] or end}"


def record(delay: Delay) -> str | None:
    """What the source adds to the cause."""
    if delay.why == "init_container":
        return _("That was its init container {name}.").format(name=delay.focus.detail)
    return (
        _("The record says: {words}.").format(words=brief(detail)) if (detail := delay.focus.detail) else None
    )
