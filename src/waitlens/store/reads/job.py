"""One job's own rows."""

from typing import NamedTuple

from waitlens.model.causes import SEGMENTS, WAIT_SEGMENTS
from waitlens.store.open import Store


class Job(NamedTuple):
    job_no: int
    job_key: str
    job_id: str
    job_type: str | None
    name: str | None
    tenant: str | None
    owner: str | None
    queue: str | None
    qos: str | None
    priority: float | None
    gpus: int
    gpu_model: str | None
    nodes: int
    cpus: float | None
    memory_mb: int | None
    time_limit: int | None
    state: str
    reason: str | None
    ended_by: str | None
    submitted_at: int
    started_at: int | None
    ended_at: int | None
    submission_seconds: int | None
    admission_seconds: int | None
    matching_seconds: int | None
    preparation_seconds: int | None
    startup_seconds: int | None
    release_seconds: int | None
    wait_is_lower_bound: bool

    @property
    def segments(self) -> dict[str, int | None]:
        return {segment: getattr(self, f"{segment}_seconds") for segment in SEGMENTS}

    @property
    def wait_seconds(self) -> int:
        return sum(self.segments[segment] or 0 for segment in WAIT_SEGMENTS)


class Attempt(NamedTuple):
    attempt_no: int
    attempt: int
    state: str
    submitted_at: int
    eligible_at: int | None
    expected_at: int | None
    waited_until: int
    started_at: int | None
    first_step_at: int | None
    ran_until: int | None
    gpu_model: str | None  # as asked for
    as_typed: str | None
    grown_by: list[str] | None
    array_id: str | None
    array_limit: int | None
    uid: str | None
    member_ids: list[str] | None
    accelerator: str | None
    nice: float | None
    independent: bool | None
    node_names: list[str] | None
    held_gpus: int | None
    held_flavors: list[str] | None
    preempted_by: str | None
    checkpoint_seconds: int | None
    source_id: int | None
    line: int | None


class Event(NamedTuple):
    attempt_no: int | None
    happened_at: int
    kind: str
    actor: str | None
    rule: str | None
    other_job: str | None
    value: float | None
    factors: str | None
    detail: str | None
    field: str | None
    source: str | None
    line: int | None


class Holding(NamedTuple):
    attempt_no: int
    node: str | None
    gpus: int | None
    began_at: int
    ended_at: int
    released_at: int


def job(store: Store, job_no: int) -> Job:
    return store.read(Job, f"internal.jobs where job_no = {job_no:d}")[0]


def attempts(store: Store, job_no: int) -> list[Attempt]:
    return store.read(Attempt, f"internal.attempts where job_no = {job_no:d} order by attempt")


def events(store: Store, job_no: int) -> list[Event]:
    return store.read(
        Event,
        f"""internal.events left join (select source_id, path as source from internal.sources) using (source_id)
            where job_no = {job_no:d} order by happened_at, line""",
    )


def holdings(store: Store, job_no: int) -> list[Holding]:
    return store.read(Holding, f"internal.holdings where job_no = {job_no:d} order by attempt_no, node")


def platform(store: Store) -> str:
    """The family that the jobs came from."""
    return next(iter(families(store)), "")


def families(store: Store) -> list[str]:
    """The platforms that the cluster's sources are of. That of most jobs comes first."""
    rows = store.rows("""
        select family from internal.sources where cluster = $cluster
        group by family order by bool_or('jobs' in provides) desc, sum(used) desc, family""")
    return [family for (family,) in rows]


def first_submission(store: Store) -> int | None:
    at: int | None = store.rows("select min(submitted_at) from internal.jobs where cluster = $cluster")[0][0]
    return at
