"""A job of the top priority waits for jobs of a much lower one."""

from functools import partial

from waitlens.findings.finding import ADMINS, Detector, Finding
from waitlens.findings.search import DAY, Affected, Row, Search
from waitlens.findings.waits import HELD, NO_ROOM, costliest_waits, is_worth_a_look, with_holders
from waitlens.model.wording import count, duration

_LEVEL = "coalesce(qos, priority::text)"
_MOST_LEVELS = 50
_FEW = 0.1
# Relative, since priorities have no common scale, and may be zero or negative.
_LOWER = "w.priority - h.priority > $priority_gap * greatest(abs(w.priority), abs(h.priority))"
_FIGURES = f"""
    count(distinct h.job_no) filter ({_LOWER}) as holders,
    coalesce(sum({HELD}) filter ({_LOWER}), 0) as held_by_lower, sum({HELD}) as held_by_all,
    arg_max(h.job_id, {HELD}) filter ({_LOWER}) as holder, arg_max(h.qos, {HELD}) filter ({_LOWER}) as holder_qos,
    arg_max(h.priority, {HELD}) filter ({_LOWER}) as holder_priority"""


def find(search: Search) -> Finding | None:
    levels = is_worth_a_look(search, NO_ROOM) and _high_levels(search)
    if not levels:
        return None
    waits = costliest_waits(search, NO_ROOM, f"list_contains($levels, {_LEVEL})", levels=levels)
    rows = [row for row in with_holders(search, waits, _FIGURES) if _is_inverted(row)]
    if not rows:
        return None
    inverted = Affected.among(rows)
    high, low = inverted.worst[0]["qos"], inverted.worst[0]["holder_qos"]
    return Finding(
        f"{waits.at_least}{inverted.jobs} of high priority waited "
        f"{inverted.longest} for {search.unit}s that jobs of much lower priority held.",
        f"Let jobs of class {high} preempt those of class {low}."
        if high and low
        else "Let high priorities preempt low ones.",
        inverted,
        partial(_story, search),
        waits.caveats,
        _preemption(search, high, low),
    )


def _high_levels(search: Search) -> list[str]:
    """Those that are far above some level, and far below at most a few jobs.

    A class is one level, however much size and fair share spread the priorities within it.
    """
    levels = search.rows(f"""
        select {_LEVEL} as name, median(priority) as priority, count(*) as jobs from internal.attempts
        where cluster = $cluster and submitted_at between {search.began - DAY:d} and {search.ended:d}
            and priority is not null
        group by all order by jobs desc, name limit {_MOST_LEVELS + 1}""")
    if len(levels) > _MOST_LEVELS:  # a score of each job's own, which promises nothing
        return []

    def outranks(high: Row, low: Row) -> bool:
        scale = max(abs(high["priority"]), abs(low["priority"]))
        return bool(high["priority"] - low["priority"] > search.thresholds["priority_gap"] * scale)

    few = _FEW * sum(level["jobs"] for level in levels)
    return [
        level["name"]
        for level in levels
        if any(outranks(level, other) for other in levels)
        and sum(other["jobs"] for other in levels if outranks(other, level)) <= few
    ]


def _is_inverted(row: Row) -> bool:
    """The lower jobs held all that it asked for, or most of what was held. One class is one priority."""
    enough = min(row["size"] * (row["until"] - row["since"]), row["held_by_all"] / 2)
    return row["held_by_lower"] >= enough and (row["qos"] is None or row["qos"] != row["holder_qos"])


def _preemption(search: Search, high: str | None, low: str | None) -> dict[str, object]:
    mode: dict[str, object] = {
        ".".join([each.scope, each.name, each.key] if each.name else [each.key]): "requeue"
        for each in search.site.settings
        if (each.key, each.value, each.valid_until) == ("preempt_mode", '"off"', None)
        and (each.scope != "qos" or each.name == low)
    }
    if not (high and low) or search.site.setting("preemption") in ("tier", "priority"):
        return {"preemption": "priority"} | mode
    already = search.site.setting("preempts", "qos", high) or []
    return {"preemption": "qos", f"qos.{high}.preempts": list(dict.fromkeys([*already, low]))} | mode


def _story(search: Search, row: Row) -> str:
    held = search.amount(row["held_by_lower"] / (row["until"] - row["since"]))
    holder = f"{row['holder']} at {_rank(row['holder_qos'], row['holder_priority'])}"
    who = holder if row["holders"] == 1 else f"{count(row['holders'], 'lower job')}, such as {holder},"
    return (
        f"waited {duration(row['seconds'])} at {_rank(row['qos'], row['priority'])} while {who} "
        f"held an average of {held} on its nodes"
    )


def _rank(qos: str | None, priority: float) -> str:
    return f"priority {priority:,.10g}" + (f" ({qos})" if qos else "")


DETECTOR = Detector(
    pattern="priority_inversion",
    title="Priority inversion",
    find=find,
    thresholds={"min_seconds": 20, "wait_share": 0.5, "priority_gap": 0.5},
    in_diagnosis=True,
    stage="priority",
    owner=ADMINS,
    rollback="Roll back if preemption loses more hours of work than it saves in waiting, or a job is "
    "preempted three times.",
)
