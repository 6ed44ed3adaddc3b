"""Jobs hold their GPUs for long before their process runs."""

from collections import Counter

from waitlens.findings.finding import OPERATORS, Detector, Finding
from waitlens.findings.overheads import slow_in
from waitlens.findings.search import Search
from waitlens.model.wording import duration

# What the time went to, and the change that answers it.
_BY_CAUSE = {
    "image": ("pulling images", "Pull the common images onto the nodes in advance."),
    "data": ("mounting and fetching data", "Stage data before the nodes are allocated."),
    "permission": ("missing secrets and permissions", "Check secrets and permissions at submission."),
    "environment": ("prologs and node set-up", "Shorten the prolog, or run its checks between jobs."),
    "unknown": ("something that no source names", "Find out what the nodes do before a job's process runs."),
}


def find(search: Search) -> Finding | None:
    slow = slow_in(search, "preparation")
    if not slow.count:
        return None
    costs: Counter[str] = Counter()
    for row in slow.worst:
        costs[row["cause"]] += row["cost"]
    went_to, advice = _BY_CAUSE[costs.most_common(1)[0][0]]
    return Finding(
        f"{slow.jobs} held {search.unit}s for {slow.longest} "
        f"before the process ran. The largest part went to {went_to}.",
        advice,
        slow,
        lambda row: (
            f"held {search.amount(row['size'])} for {duration(row['seconds'])} before its process ran, "
            f"mostly for {_BY_CAUSE[row['cause']][0]}"
        ),
        changes={"max_preparation": search.thresholds["target_seconds"]},
    )


DETECTOR = Detector(
    pattern="slow_preparation",
    title="Slow preparation",
    find=find,
    thresholds={"min_seconds": 45, "use_share": 0.01, "target_seconds": 15},
    in_diagnosis=True,
    cost_is="held and idle",
    stage="preparation",
    owner=OPERATORS,
    rollback="Roll back if more jobs fail in their first minutes.",
)
