"""The query for a job's blockers. Storing them would take a row for each waiting job times each running one."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, get_args, get_type_hints

from waitlens.model.causes import CAUSES, Cause

_STEPS = Path(__file__).with_name("sql") / "blockers"
_KINDS = get_args(get_type_hints(Cause)["blockers"])
_BEST_STEP = """qualify row_number() over (
    partition by spell, job_no order by sum(seconds) filter (members > 0) desc, step) = 1"""


class Question(NamedTuple):
    """Who was in the way between two times, during the stretches of this cause, or with None of any."""

    cause: str | None
    since: int
    until: int
    most: int = 20  # of the heaviest


def step_of(kind: str) -> str:
    return "holders" if kind == "leftovers" else kind


def causes_by_blockers() -> dict[str, str]:
    """For each kind of blocker, the causes that have it, as a list in SQL."""
    return {
        kind: f"({', '.join(repr(name) for name in CAUSES if CAUSES[name].blockers == kind)})"
        for kind in _KINDS
    }


def blockers_query(
    waiter: int | str, questions: Sequence[Question], steps: Sequence[str], holdings: str
) -> str:
    """`waiter` is a job_no, or SQL for one. Planning costs more than running: so few steps, and many questions."""
    asked = (
        f"({number}, {repr(cause) if cause in CAUSES else 'null::text'}, ({since:d})::bigint, ({until:d})::bigint)"
        for number, (cause, since, until, _) in enumerate(questions)
    )
    template = ",\n".join(
        (_STEPS / f"{name}.sql").read_text(encoding="utf-8").strip() for name in ("spells", *steps, "weights")
    )
    return "with " + template.format(
        waiter=waiter,
        questions=", ".join(asked),
        since=min(question.since for question in questions),
        until=max(question.until for question in questions),
        holdings=holdings,
        steps=" union all ".join(f"select *, '{step}' from {step}" for step in steps),
        best_step=_BEST_STEP if len(steps) > 1 else "",
        **causes_by_blockers(),
    )


def blockers_macro() -> str:
    """The public `blockers(job)`."""
    job = (
        "(select job_no from internal.jobs where job in (job_key, job_id) order by submitted_at desc limit 1)"
    )
    holdings = "select * from internal.holdings union all select * from internal.pool_holdings"
    query = blockers_query(
        job, [Question(None, -(2**53), 2**53)], sorted(set(map(step_of, _KINDS))), holdings
    )
    return f"""
        create or replace macro blockers(job) as table
        select w.cause, j.job_key, j.job_id, j.tenant, j.owner, w.gpus, w.seconds, w.gpu_seconds
        from ({query}) w join internal.jobs j using (job_no)
        order by w.gpu_seconds desc, w.seconds desc, j.job_id"""
