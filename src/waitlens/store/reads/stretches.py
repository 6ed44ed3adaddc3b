"""One job's stretches, and who stood in their way."""

from collections.abc import Sequence
from typing import NamedTuple

from waitlens.model.causes import CAUSES
from waitlens.model.vocabulary import NodeKnowledge
from waitlens.store.blockers import Question, blockers_query, step_of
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
    question: int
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
    cpus: float | None
    gpu_share: float | None
    accelerator: str | None
    took_whole_nodes: bool
    node_names: list[str] | None
    source_id: int | None
    line: int | None


def attempt_times(store: Store, job_no: int) -> list[AttemptTimes]:
    return store.read(AttemptTimes, f"internal.attempts where job_no = {job_no:d} order by attempt")


def caused(store: Store, job_no: int) -> list[Caused]:
    return store.read(Caused, f"internal.caused where job_no = {job_no:d} order by attempt_no, began_at")


def in_the_way(
    store: Store, job_no: int, questions: Sequence[Question], knowledge: NodeKnowledge
) -> list[InTheWay]:
    """For each question by its number, the heaviest by the GPU-seconds that they held."""
    steps = {step_of(CAUSES[question.cause].blockers) for question in questions if question.cause} - {"named"}
    is_named = f"select 1 from internal.stretches where job_no = {job_no:d} and blockers is not null limit 1"
    if "parents" in steps or store.rows(is_named):
        steps.add("named")
    if not steps:
        return []
    most = [question.most for question in questions]
    return store.read(
        InTheWay,
        f"""(select question, among, unnest(heaviest[:{most}[question + 1]], recursive := true) from (
            select question, count(*) as among, min_by(
                struct_pack(attempt_no, gpus, seconds, gpu_seconds, held_from, held_until),
                (-gpu_seconds, -cpu_seconds, held_from, job_no), {max(most):d}) as heaviest
            from ({blockers_query(job_no, questions, sorted(steps), holdings(knowledge))}) group by question))""",
    )


def holders(store: Store, attempt_nos: set[int]) -> dict[int, Holder]:
    """With the nodes that each held, even if it never started."""
    numbers = sorted(map(int, attempt_nos))
    among = f"attempt_no between {numbers[0]} and {numbers[-1]} and attempt_no in (select unnest($numbers))"
    rows = store.read(
        Holder,
        f"""(select attempt_no, job_no, job_id, tenant, owner, priority, started_at, ended_at, released_at, requeued,
                time_limit, source_id, line, cpus, gpu_share, accelerator,
                (exclusive and held_gpus > coalesce((as_typed ->> 'gpus')::int, gpus)) is true as took_whole_nodes
            from internal.attempts where {among}
            ) left join (
                select attempt_no, list_sort(list_distinct(list(node))) as node_names from internal.holdings
                where {among} and node is not null group by attempt_no
            ) using (attempt_no) left join (
                select attempt_no, max(happened_at) as seen_releasing_at from internal.events
                where kind = 'releasing' group by attempt_no
            ) using (attempt_no)""",
        numbers=numbers,
    )
    return {row.attempt_no: row for row in rows}
