"""The query for a job's blockers. Storing them would take a row for each waiting job times each running one."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args, get_type_hints

from waitlens.model.causes import CAUSES, Cause

_STEPS = Path(__file__).with_name("sql") / "blockers"
_KINDS = get_args(get_type_hints(Cause)["blockers"])


def step_of(kind: str) -> str:
    return "holders" if kind == "leftovers" else kind


def causes_by_blockers() -> dict[str, str]:
    """For each kind of blocker, the causes that have it, as a list in SQL."""
    return {
        kind: f"({', '.join(repr(name) for name in CAUSES if CAUSES[name].blockers == kind)})"
        for kind in _KINDS
    }


def blockers_query(
    waiter: int | str, cause: str | None, steps: Sequence[str], holdings: str, period: tuple[int, int]
) -> str:
    """`waiter` is a job_no, or SQL for one. Planning every step costs more than running the few that a cause needs."""
    template = ",\n".join(
        (_STEPS / f"{name}.sql").read_text(encoding="utf-8").strip() for name in ("spells", *steps, "weights")
    )
    return "with " + template.format(
        waiter=waiter,
        causes=f"cause = '{cause}'" if cause in CAUSES else "true",
        since=period[0],
        until=period[1],
        holdings=holdings,
        steps=" union all ".join(f"select *, '{step}' from {step}" for step in steps),
        **causes_by_blockers(),
    )


def blockers_macro() -> str:
    """The public `blockers(job)`."""
    job = (
        "(select job_no from internal.jobs where job in (job_key, job_id) order by submitted_at desc limit 1)"
    )
    holdings = "select * from internal.holdings union all select * from internal.pool_holdings"
    query = blockers_query(job, None, sorted(set(map(step_of, _KINDS))), holdings, (-(2**53), 2**53))
    return f"""
        create or replace macro blockers(job) as table
        select w.cause, j.job_key, j.job_id, j.tenant, j.owner, w.gpus, w.seconds, w.gpu_seconds
        from ({query}) w join internal.jobs j using (job_no)
        order by w.gpu_seconds desc, w.seconds desc, j.job_id"""
