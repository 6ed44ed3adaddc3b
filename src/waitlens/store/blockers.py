"""The query for a job's blockers. Storing them would take a row for each waiting job times each running one."""

from collections.abc import Sequence
from pathlib import Path

# The parts of sql/blockers.sql that can apply to a cause. Planning all of them costs more than running one.
_KINDS = {
    "holders": ("capacity", "constraint", "unreleased", "fragmentation", "node_unavailable"),
    "pool_holders": ("capacity", "constraint", "unreleased"),
    "ahead": ("priority",),
    "limit_users": ("quota", "policy"),
    "siblings": ("policy",),
    "parents": ("dependency",),
}


def kinds_for(cause: str, *, in_pools: bool, named_by_source: bool) -> list[str]:
    other_picture = "holders" if in_pools else "pool_holders"
    kinds = [kind for kind, causes in _KINDS.items() if cause in causes and kind != other_picture]
    return [*kinds, "named"] if named_by_source or cause == "dependency" else kinds


def blockers_query(waiter: int | str, cause: str | None, kinds: Sequence[str], since: int, until: int) -> str:
    """`waiter` is a job_no, or SQL for one. `cause` is one of vocabulary.CAUSES, or None for all."""
    template = (Path(__file__).with_name("sql") / "blockers.sql").read_text(encoding="utf-8")
    return template.format(
        waiter=waiter,
        causes=f"cause = '{cause}'" if cause else "true",
        since=since,
        until=until,
        kinds=" union all ".join(f"select * from {kind}" for kind in kinds),
    )


def blockers_macro() -> str:
    """The public `blockers(job)`."""
    job = (
        "(select job_no from internal.jobs where job in (job_key, job_id) order by submitted_at desc limit 1)"
    )
    return f"""
        create or replace macro blockers(job) as table
        select w.cause, j.job_key, j.job_id, j.tenant, j.owner, w.gpus, w.seconds, w.gpu_seconds
        from ({blockers_query(job, None, [*_KINDS, "named"], -(2**53), 2**53)}) w join internal.jobs j using (job_no)
        order by w.gpu_seconds desc, w.seconds desc, j.job_id"""
