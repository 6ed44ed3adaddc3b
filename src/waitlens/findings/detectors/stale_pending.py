"""Jobs that still wait long after anyone can be expecting them, or that can never start."""

from waitlens.findings.finding import PLATFORM, Detector, Finding
from waitlens.findings.search import Row, Search
from waitlens.model.wording import duration


def find(search: Search) -> Finding | None:
    if search.job and search.job.state != "pending":
        return None
    stale = search.affected(
        f"""
        select job_id, cause, wait_seconds, queued_seconds * size as cost from {search.jobs}
        where state = 'pending' and cause is distinct from 'begin_time'
            and (wait_seconds >= $age_seconds or (cause = 'infeasible' and wait_seconds >= $min_seconds))""",
        most="wait_seconds",
    )
    if not stale.count:
        return None
    hopeless = ""
    if any(row["cause"] == "infeasible" for row in stale.worst):
        hopeless = f" {'It' if stale.count == 1 else 'At least one'} can never start as submitted."
    return Finding(
        f"At the export, {stale.jobs} had been pending for {stale.longest}.{hopeless}",
        "Ask the owners whether the stale jobs are still wanted, and cancel those that are not.",
        stale,
        _story,
    )


def _story(row: Row) -> str:
    why = {None: "", "unknown": "", "infeasible": ", and fits on no nodes"}.get(row["cause"])
    if why is None:
        why = f", mostly because of {row['cause'].replace('_', ' ')}"
    return f"has been pending for {duration(row['wait_seconds'])}{why}"


DETECTOR = Detector(
    pattern="stale_pending",
    title="Stale pending jobs",
    find=find,
    thresholds={"age_seconds": 7 * 86_400, "min_seconds": 300},
    in_diagnosis=True,
    cost_is="of backlog that may not be real demand",
    weight=0.02,  # they hold nothing
    stage="rules",
    owner=PLATFORM,
    observe_days=7,
    rollback="Stop if owners submit the cancelled jobs again unchanged.",
    no_replay="Only the owners know which jobs would go.",
)
