"""A job waits on and on because later arrivals keep taking its nodes."""

from waitlens.findings.finding import ADMINS, Detector, Finding, round_duration
from waitlens.findings.search import Affected, Row, Search
from waitlens.findings.waits import HELD, NO_ROOM, costliest_waits, with_holders
from waitlens.model.wording import count, duration

_CAUSES = (*NO_ROOM, "priority")
# A job that ran through the whole wait took no part in the contest for what came free.
_FIGURES = f"""
    count(distinct h.job_no) filter (h.submitted_at > w.since) as overtakers,
    sum({HELD}) filter (h.submitted_at > w.since)
        / sum({HELD}) filter (h.began_at > w.since or h.released_at <= w.until) as later_share"""


def find(search: Search) -> Finding | None:
    limits, waits = search.thresholds, costliest_waits(search, _CAUSES)
    rows = [
        row | {"queued": row["until"] - row["since"]}
        for row in with_holders(search, waits, _FIGURES)
        if row["overtakers"] >= limits["overtakers"] and (row["later_share"] or 0) > limits["later_share"]
    ]
    if not rows:
        return None
    starved, seconds = Affected.among(rows, most="queued"), sorted(row["queued"] for row in rows)
    patience = round_duration(seconds[len(seconds) // 2] / 2)
    unstarted = len({row["job_no"] for row in rows if row["started_at"] is None})
    return Finding(
        f"{waits.at_least}{starved.jobs} waited {starved.longest} "
        "while later arrivals kept taking the nodes."
        + f" For {count(unstarted, 'job')}, that wait did not end in a start."
        * bool(unstarted),
        f"Raise a job above the others once it has waited {duration(patience)} (ageing).",
        starved,
        _story,
        waits.caveats,
        {"ageing.after": patience},
    )


def _story(row: Row) -> str:
    return (
        f"waited {duration(row['queued'])} while {count(row['overtakers'], 'later job')} started "
        f"on its nodes and took {row['later_share']:.0%} of the time that changed hands there"
    )


DETECTOR = Detector(
    pattern="starvation",
    title="Starvation",
    find=find,
    thresholds={"min_seconds": 30, "wait_share": 0.5, "overtakers": 3, "later_share": 0.6},
    in_diagnosis=True,
    stage="priority",
    owner=ADMINS,
    rollback="Roll back if the p90 wait of the top priority rises by a fifth, or utilisation falls by 3 points.",
)
