"""The pieces that a diagnosis's sentences are made of."""

from collections.abc import Sequence
from datetime import datetime

from waitlens.diagnosis.job import Life
from waitlens.model.stretch import Blockers, RuleHit
from waitlens.model.wording import count, duration, listing

_NOUNS = {"gpus": "GPU", "cpus": "CPU", "nodes": "node", "jobs": "job"}
_SHARED_BY = {"tenant": " per tenant", "owner": " per person", "job": " per job", "node": " per node"}
_WITHOUT_NODES = {"pool_only", "no_nodes"}


def shape(life: Life) -> str:
    """ "8 GPUs on one node", "32 GPUs as 4 x 8"."""
    job, attempt = life.job, life.attempts[-1]
    size = job.gpus or job.cpus
    if not size:
        return count(job.nodes or 1, "node")
    asked = count(size, unit(life))
    if size <= 1 or attempt.flexible or any(_WITHOUT_NODES & set(s.assumes) for s in life.stretches):
        return asked
    if job.nodes <= 1:
        return f"{asked} on one node"
    if attempt.members_share_nodes:
        return asked if size % job.nodes else f"{asked} as {job.nodes:,} x {size / job.nodes:g}"
    return f"{asked} on {job.nodes:,} nodes"


def unit(life: Life) -> str:
    return "GPU" if life.job.gpus else "CPU"


def jobs(blockers: Blockers) -> str:
    """ "job 5227", "jobs 5227 and 5228". Long ids leave room for fewer."""
    ids = [blocker.job_id for blocker in blockers.heaviest]
    if not ids:
        return "other jobs"
    most = 4 if sum(map(len, ids[:4])) <= 48 else 3
    named = (
        sorted(ids) if blockers.count <= most else [*ids[: most - 1], f"{blockers.count - most + 1:,} more"]
    )
    return f"{'job' if len(ids) == 1 else 'jobs'} {listing(named)}"


def amount(value: float, resource: str) -> str:
    if resource == "seconds":
        return duration(value)
    if resource == "memory_mb":
        return f"{round(value / 1024, 1):,g} GB of memory"
    return count(value, _NOUNS.get(resource, resource))


def allowance(hit: RuleHit) -> str:
    """ "QOS tier2 allows 4 GPUs per person"."""
    return f"{hit.kind} {hit.rule} allows {amount(hit.limit, hit.resource)}{_SHARED_BY.get(hit.per, '')}"


def clock(life: Life, at: int) -> str:
    """A time in the cluster's zone, with its date unless that is the day of submission."""
    then, submitted = (datetime.fromtimestamp(t, life.store.zone) for t in (at, life.job.submitted_at))
    return f"{then:%H:%M:%S}" if then.date() == submitted.date() else f"{then:%b} {then.day} {then:%H:%M}"


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:].rstrip('.')}."


def either(words: Sequence[str]) -> str:
    """ "a, b or c"."""
    return " or ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)


def unit_name(resource: str) -> str:
    return {"gpus": "GPUs", "cpus": "CPUs"}.get(resource, resource)
