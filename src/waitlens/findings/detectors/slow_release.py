"""Jobs keep their GPUs for long after they have ended."""

from waitlens.findings.finding import OPERATORS, Detector, Finding
from waitlens.findings.overheads import slow_in
from waitlens.findings.search import Search
from waitlens.model.wording import duration


def find(search: Search) -> Finding | None:
    slow = slow_in(search, "release")
    if not slow.count:
        return None
    target, waited = search.thresholds["target_seconds"], 0 if search.job else search.spent_on("unreleased")
    return Finding(
        f"{slow.jobs} kept {search.unit}s for {slow.longest} after ending.",
        f"Bring the clean-up after a job under {duration(target)}.",
        slow,
        lambda row: f"kept {search.amount(row['size'])} for {duration(row['seconds'])} after it ended",
        [f"Other jobs waited {duration(waited)} in all for what ended jobs still held."] if waited else [],
        {"max_release": target},
    )


DETECTOR = Detector(
    pattern="slow_release",
    title="Slow release",
    find=find,
    thresholds={"min_seconds": 45, "use_share": 0.01, "target_seconds": 15},
    in_diagnosis=True,
    cost_is="held and idle",
    stage="preparation",
    owner=OPERATORS,
    rollback="Roll back if jobs find memory or processes left over from the job before.",
)
