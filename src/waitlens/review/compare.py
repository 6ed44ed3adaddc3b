"""Did the queue get better between two periods, and for whom?"""

from collections import Counter
from collections.abc import Callable

import polars as pl
from polars import col

from waitlens.model.wording import duration, listing
from waitlens.review import uncertainty
from waitlens.review.groups import groupings
from waitlens.review.scope import JOBS, Data, Scope
from waitlens.review.uncertainty import FEWEST_JOBS, Estimate

_WAITS: dict[str, Callable[[pl.Series], Estimate]] = {
    "mean": uncertainty.mean,
    "median": lambda waits: uncertainty.quantile(waits, 0.5),
    "p90": lambda waits: uncertainty.quantile(waits, 0.9),
    "p99": lambda waits: uncertainty.quantile(waits, 0.99),
}
_SHARES = ("starved", "never_started", "rerun")
_GUARDS = ("p90", "p99", *_SHARES)  # a change that worsens one of these is no improvement
_WORDS = {
    **{name: f"the {name} wait" for name in _WAITS},
    "starved": "starvation",
    "never_started": "the share that never started",
    "rerun": "the share of reruns",
}
_GROUPED_BY = ("tenant", "queue", "size", "priority")
_MOST_GROUPS = 20
_MATERIAL = 0.05  # a smaller relative change is no change, however certain
_SUSPECT = 0.25  # a guard that rose by more bars the word "improved", however uncertain
_OTHER_LOAD = 0.15
_WELL_COVERED = 0.9


def compare(before: Scope, after: Scope) -> Data:
    old, new = _jobs(before), _jobs(after)
    line = _starvation_line(pl.concat([old["queued"], new["queued"]]), before)
    old, new = (jobs.with_columns(starved=col("queued") > line) for jobs in (old, new))
    enough = min(old["wait"].count(), new["wait"].count()) >= FEWEST_JOBS
    least = before.settings.min_cause_seconds / 10
    measures = [
        *(_measure(name, _WAITS[name], old["wait"], new["wait"], enough, least) for name in _WAITS),
        *(_measure(name, uncertainty.mean, old[name], new[name], enough) for name in _SHARES),
    ]
    groups = {by: _groups(by, old, new, least) for by in _GROUPED_BY}
    load = _load(before, old, after, new)
    verdict, summary = _verdict(measures) if enough else _too_few(old, new)
    return {
        "before": _side(before, old),
        "after": _side(after, new),
        "verdict": verdict,
        "summary": summary,
        "starved_after_seconds": line,
        "measures": measures,
        "groups": groups,
        "load": load,
        "notes": [
            *_hurt(groups),
            *_load_notes(load),
            *_pending_notes(old, new),
            *_period_notes(before, after),
        ],
    }


def _jobs(scope: Scope) -> pl.DataFrame:
    named = ", ".join(
        f"{by.name} as by_{name}" for name, by in groupings(scope).items() if name in _GROUPED_BY
    )
    return scope.frame(f"""
        select {named}, if(started_at is null, null, wait_seconds) as wait, coalesce(queued_seconds, 0) as queued,
            started_at is null as never_started, attempts > 1 as rerun, state = 'pending' as pending,
            coalesce({{size}}, 0)::double as size, coalesce({{size}} * run_seconds, 0)::double as work
        from {JOBS} order by submitted_at, job_key""")


def _starvation_line(queued: pl.Series, scope: Scope) -> int:
    """One line for both sides, which only the worst-off twentieth of all their jobs can cross."""
    return round(max(queued.quantile(0.95) or 0, scope.settings.min_cause_seconds))


def _side(scope: Scope, jobs: pl.DataFrame) -> Data:
    return {**scope.bounds(), "jobs": jobs.height, "started": jobs["wait"].count()}


def _measure(
    name: str,
    estimate: Callable[[pl.Series], Estimate],
    old: pl.Series,
    new: pl.Series,
    enough: bool,
    least: float = 0,
) -> Data:
    before, after = (estimate(side.drop_nulls()) if side.count() else None for side in (old, new))
    row = {"measure": name, "before": before and before.value, "after": after and after.value}
    if not (enough and before and after):
        return {**row, "change": None, "low": None, "high": None, "direction": None}
    change = after.minus(before)
    clear = (change.low > 0 or change.high < 0) and abs(change.value) >= max(least, _MATERIAL * before.value)
    direction = "noise" if not clear else "worse" if change.value > 0 else "better"
    return {**row, "change": change.value, "low": change.low, "high": change.high, "direction": direction}


def _groups(by: str, old: pl.DataFrame, new: pl.DataFrame, least: float) -> list[Data]:
    """The p90 wait of the groups that are the largest on both sides."""
    column = f"by_{by}"
    was, now = (Counter(dict(jobs[column].value_counts().rows())) for jobs in (old, new))
    rows = []
    for name in sorted(was | now, key=lambda name: (-min(was[name], now[name]), name))[:_MOST_GROUPS]:
        before, after = (jobs["wait"].filter(jobs[column] == name).drop_nulls() for jobs in (old, new))
        enough = min(before.len(), after.len()) >= FEWEST_JOBS
        measure = _measure("p90", _WAITS["p90"], before, after, enough, least)
        rows.append({"name": name, "started_before": before.len(), "started_after": after.len(), **measure})
    return rows


def _verdict(measures: list[Data]) -> tuple[str, str]:
    def named(rows: list[Data]) -> str:
        return listing([_WORDS[row["measure"]] for row in rows], most=len(measures))

    better = [row for row in measures if row["direction"] == "better"]
    worse = [row for row in measures if row["direction"] == "worse"]
    suspect = [
        row
        for row in measures
        if row["measure"] in _GUARDS and row["change"] > max(_SUSPECT * row["before"], _least_rise(row))
    ]
    lower = better or [row for row in measures if row["measure"] == "mean" and row["change"] < 0]
    if worse and lower:
        return "mixed", f"Not an improvement: {named(lower)} fell, but {named(worse)} rose."
    if worse:
        return "worse", f"Worse: {named(worse)} rose."
    if lower and suspect:
        return "unclear", (
            f"Not shown to be an improvement: {named(lower)} fell, but {named(suspect)} rose, "
            "though by no more than chance could explain."
        )
    if better:
        return "improved", f"Improved: {named(better)} fell, with no worse tail, starvation or reruns."
    return "unclear", "No clear change overall: every difference is within what chance could explain."


def _least_rise(row: Data) -> float:
    return 0.005 if row["measure"] in _SHARES else 1


def _too_few(old: pl.DataFrame, new: pl.DataFrame) -> tuple[str, str]:
    return "too_few", (
        f"Too few jobs to judge: {old['wait'].count():,} started before and {new['wait'].count():,} after, "
        f"and each side needs {FEWEST_JOBS}."
    )


def _load(before: Scope, old: pl.DataFrame, after: Scope, new: pl.DataFrame) -> list[Data]:
    def offered(scope: Scope, jobs: pl.DataFrame) -> dict[str, float]:
        # After the store's last submission the cluster only drains.
        seconds = max(min(scope.seen.ended, scope.last_submission + 1) - scope.seen.began, 1)
        return {
            "jobs_per_hour": jobs.height * 3600 / seconds,
            "gpus_demanded": float(jobs["work"].sum()) / seconds,
            "mean_size": float(jobs["size"].sum()) / max(jobs.height, 1),
        }

    was, now = offered(before, old), offered(after, new)
    return [
        {"measure": name, "before": was[name], "after": now[name]}
        | {"differs": abs(now[name] - was[name]) > _OTHER_LOAD * was[name]}
        for name in was
    ]


def _load_notes(load: list[Data]) -> list[str]:
    words = {"jobs_per_hour": "arrivals", "gpus_demanded": "the work submitted", "mean_size": "job size"}
    moved = [
        f"{words[row['measure']]} {'rose' if row['after'] > row['before'] else 'fell'} by "
        f"{abs(row['after'] / row['before'] - 1):.0%}"
        for row in load
        if row["differs"] and row["before"]
    ]
    return [f"The load itself differed: {listing(moved)}. That alone can move waits."] if moved else []


def _hurt(groups: dict[str, list[Data]]) -> list[str]:
    hurt = [
        f"{by} {row['name']} ({duration(row['before'])} to {duration(row['after'])})"
        for by, rows in groups.items()
        for row in rows
        if row["direction"] == "worse" and len(rows) > 1
    ]
    return [f"The p90 wait rose for {listing(hurt)}."] if hurt else []


def _pending_notes(old: pl.DataFrame, new: pl.DataFrame) -> list[str]:
    return [
        f"{jobs['pending'].sum() / jobs.height:.0%} of the jobs {side} are still pending, "
        "so that side's waits will grow."
        for side, jobs in (("before", old), ("after", new))
        if jobs["pending"].sum() > 0.01 * jobs.height
    ]


def _period_notes(before: Scope, after: Scope) -> list[str]:
    notes = [
        f"The sources list every job for only {scope.covered_share('jobs'):.0%} of the time {side}."
        for side, scope in (("before", before), ("after", after))
        if scope.covered_share("jobs") < _WELL_COVERED
    ]
    overlap = before.overlaps(after.seen.began, after.seen.ended)
    return notes + ["The two periods overlap, so some jobs count on both sides."] * overlap
