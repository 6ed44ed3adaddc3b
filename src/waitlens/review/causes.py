"""Where the time of the period's jobs went, by segment and cause."""

from waitlens.model.causes import SEGMENTS, WAIT_SEGMENTS
from waitlens.review.scope import JOBS, Data, Scope, hours, share

MEANINGS = {
    "user_hold": "the owner held the job",
    "begin_time": "the owner asked for a later start",
    "dependency": "other jobs had to end first",
    "approval": "an approval was outstanding",
    "quota": "a quota was used up",
    "license": "its licences were in use",
    "topology": "enough was free, but not where its placement rule allows",
    "policy": "a job count or another policy applied",
    "infeasible": "the request fitted no nodes",
    "preemption": "preempted jobs were still leaving",
    "priority": "there was room, but a job ahead came first",
    "scheduler_latency": "the scheduler had not looked yet",
    "unreleased": "ended jobs still held their nodes",
    "reservation": "the nodes were reserved",
    "node_unavailable": "nodes were drained or down",
    "fragmentation": "enough was free, but scattered",
    "constraint": "only other kinds of node were free",
    "capacity": "too little was free",
    "image": "its image was being fetched",
    "data": "its data was not ready",
    "permission": "it lacked a permission",
    "environment": "its nodes were being prepared",
    "warmup": "it ran, but had not trained a step",
    "cleanup": "its nodes were being cleaned up",
    "unknown": "the sources do not say",
}


def causes(scope: Scope) -> list[Data]:
    """In the order of the segments, the longest first within each."""
    rows = scope.dicts(f"""
        select segment, c.cause, sum(seconds) as seconds, count(*) as jobs,
            sum(seconds * coalesce(j.{{size}}, 0)) as weighted
        from wait_causes c join {JOBS} j using (job_key)
        group by all having sum(seconds) > 0""")
    rows.sort(key=lambda row: (SEGMENTS.index(row["segment"]), -row["seconds"], row["cause"]))
    for row in rows:
        row.update(
            job_hours=hours(row["seconds"]),
            gpu_hours=hours(row.pop("weighted")),
            meaning=MEANINGS[row["cause"]],
        )
    return rows


def segments(scope: Scope) -> list[Data]:
    """A segment that no source covers has nulls."""
    sums = ", ".join(
        f"[sum({name}_seconds), sum({name}_seconds * coalesce({{size}}, 0))] as {name}" for name in SEGMENTS
    )
    return [
        {"segment": name, "job_hours": hours(plain), "gpu_hours": hours(weighted)}
        for name, (plain, weighted) in scope.one(f"select {sums} from {JOBS}").items()
    ]


def unexplained_share(found: list[Data]) -> float | None:
    waits = [row for row in found if row["segment"] in WAIT_SEGMENTS]
    unknown = sum(row["seconds"] for row in waits if row["cause"] == "unknown")
    return share(unknown, sum(row["seconds"] for row in waits))
