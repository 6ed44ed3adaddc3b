"""The query for a job's blockers. Storing them would take a row for each waiting job times each running one."""

from pathlib import Path

_HOLDERS = ("holders", "pool_holders")
# The parts of sql/blockers.sql that can apply to a cause. Planning all of them costs more than running one.
_KINDS = {
    **dict.fromkeys(("capacity", "constraint", "unreleased"), _HOLDERS),
    **dict.fromkeys(("fragmentation", "node_unavailable"), _HOLDERS[:1]),
    "priority": ("ahead",),
    "quota": ("limit_users",),
    "policy": ("limit_users", "siblings"),
    "dependency": ("parents",),
}


def blockers_query(waiter: int | str, cause: str | None, since: int, until: int) -> str:
    """`waiter` is a job_no, or SQL for one. `cause` is one of vocabulary.CAUSES, or None for all."""
    kinds = {kind for name, kinds in _KINDS.items() if cause in (None, name) for kind in kinds}
    return (
        (Path(__file__).with_name("sql") / "blockers.sql")
        .read_text(encoding="utf-8")
        .format(
            waiter=waiter,
            causes=f"cause = '{cause}'" if cause else "true",
            since=since,
            until=until,
            kinds=" union all ".join(f"select * from {kind}" for kind in ("named", *sorted(kinds))),
        )
    )


def blockers_macro() -> str:
    """The public `blockers(job)`."""
    job = (
        "(select job_no from internal.jobs where job in (job_key, job_id) order by submitted_at desc limit 1)"
    )
    return f"""
        create or replace macro blockers(job) as table
        select w.cause, j.job_key, j.job_id, j.tenant, j.owner, w.gpus, w.seconds, w.gpu_seconds
        from ({blockers_query(job, None, -(2**53), 2**53)}) w join internal.jobs j using (job_no)
        order by w.gpu_seconds desc, w.seconds desc, j.job_id"""
