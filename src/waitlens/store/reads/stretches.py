"""One job's stretches, and who stood in their way."""

from typing import NamedTuple

from waitlens.model.causes import CAUSES
from waitlens.model.vocabulary import NodeKnowledge
from waitlens.store.blockers import blockers_query, step_of
from waitlens.store.open import Store
from waitlens.store.reads.usage import holdings


class AttemptTimes(NamedTuple):
    attempt_no: int
    attempt: int
    source_id: int | None
    line: int | None
    submitted_at: int
    started_at: int | None
    ran_until: int | None
    suspended_seconds: int | None


class Caused(NamedTuple):
    began_at: int
    ended_at: int
    attempt_no: int
    segment: str
    cause: str
    evidence: str
    assumes: str | None
    rule: str | None
    otherwise: str | None
    why: str | None
    detail: str | None
    source_id: int | None
    line: int | None


class InTheWay(NamedTuple):
    attempt_no: int
    gpus: int | None
    seconds: int
    gpu_seconds: float | None
    held_from: int
    held_until: int
    among: int  # how many jobs were in the way in all


class Holder(NamedTuple):
    attempt_no: int
    job_no: int
    job_id: str
    tenant: str | None
    owner: str | None
    priority: float | None
    started_at: int | None
    ended_at: int | None
    released_at: int | None
    seen_releasing_at: int | None
    requeued: bool | None
    time_limit: int | None
    node_names: list[str] | None
    source_id: int | None
    line: int | None


def attempt_times(store: Store, job_no: int) -> list[AttemptTimes]:
    return store.read(AttemptTimes, f"internal.attempts where job_no = {job_no:d} order by attempt")


def caused(store: Store, job_no: int) -> list[Caused]:
    return store.read(Caused, f"internal.caused where job_no = {job_no:d} order by attempt_no, began_at")


def in_the_way(
    store: Store, job_no: int, cause: str, knowledge: NodeKnowledge, during: tuple[int, int] | None, most: int
) -> list[InTheWay]:
    """The heaviest by GPU-seconds held during the stretches of this cause, or their part in `during`."""
    [(since, until, is_named)] = store.rows(
        f"""select min(began_at), max(ended_at), bool_or(blockers is not null) from internal.stretches
            where job_no = {job_no:d} and (test is not null or coalesce(cause = $cause, true))""",
        cause=cause,
    )
    step = step_of(CAUSES[cause].blockers)
    steps = {step, "named"} if is_named or step == "parents" else {step} - {"named"}
    if since is None or not steps:
        return []
    query = blockers_query(job_no, cause, sorted(steps), holdings(knowledge), during or (since, until))
    return store.read(
        InTheWay,
        f"""(select *, count(*) over () as among from ({query}))
            order by gpu_seconds desc, cpu_seconds desc, held_from, job_no limit {most:d}""",
    )


def holders(store: Store, attempt_nos: list[int]) -> dict[int, Holder]:
    """With the nodes that each held, even if it never started."""
    numbers = list(map(int, attempt_nos))
    among = f"attempt_no between {min(numbers)} and {max(numbers)} and attempt_no in {numbers}"
    rows = store.read(
        Holder,
        f"""(select * exclude (node_names) from internal.attempts where {among}) left join (
                select attempt_no, list_sort(list(distinct node)) as node_names from internal.holdings
                where {among} and node is not null group by attempt_no
            ) using (attempt_no) left join (
                select attempt_no, max(happened_at) as seen_releasing_at from internal.events
                where {among} and kind = 'releasing' group by attempt_no
            ) using (attempt_no)""",
    )
    return {row.attempt_no: row for row in rows}
