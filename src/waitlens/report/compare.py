"""A comparison of two periods, as blocks."""

from collections.abc import Iterator

from waitlens.model.wording import count
from waitlens.report.blocks import Block, Bullets, Facts, Heading, Paragraph, Report, Table
from waitlens.report.review.words import DASH, Data, number, of_cluster, span, time

_WAITS = {"mean": "Mean wait", "median": "Median wait", "p90": "p90 wait", "p99": "p99 wait"}
_SHARES = {"starved": "Starved", "never_started": "Never started", "rerun": "Rerun"}
_LOAD = {
    "jobs_per_hour": "Jobs per hour",
    "gpus_demanded": "{unit}-hours submitted per hour",
    "mean_size": "Mean {unit}s per job",
}
_COLUMNS = (">Before", ">After", ">Change (95% range)", "Verdict")


def report(comparison: Data) -> Report:
    subtitle = f"Jobs by the time of their first submission ({comparison['zone']})"
    return Report(f"Before and after: the queue{of_cluster(comparison)}", subtitle, list(_blocks(comparison)))


def _blocks(comparison: Data) -> Iterator[Block]:
    yield Facts(
        [
            (side.capitalize(), f"{span(comparison[side])}, {count(comparison[side]['jobs'], 'job')}")
            for side in ("before", "after")
        ]
    )
    yield Heading("Verdict")
    yield Paragraph(comparison["summary"], "lead")
    if comparison["notes"]:
        yield Bullets(comparison["notes"])
    yield Heading("All jobs")
    yield measure_table(comparison)
    yield Paragraph(
        f"Starved: queued for over {time(comparison['starved_after_seconds'])}, started or not.", "muted"
    )
    yield Heading("Load")
    yield Table(
        ["Load", ">Before", ">After", "Differs"],
        [
            [
                _LOAD[row["measure"]].format(unit=comparison["unit"]),
                number(row["before"]),
                number(row["after"]),
                "yes" if row["differs"] else "no",
            ]
            for row in comparison["load"]
        ],
    )
    for by, groups in comparison["groups"].items():
        if len(groups) > 1:
            yield Heading(f"p90 wait by {by}")
            yield Table(
                [by.capitalize(), *_COLUMNS],
                [[row["name"], *_cells(row)] for row in groups],
                shown=len(groups),
            )


def measure_table(comparison: Data) -> Table:
    labels = _WAITS | _SHARES
    return Table(
        ["Measure", *_COLUMNS],
        [[labels[row["measure"]], *_cells(row)] for row in comparison["measures"]],
    )


def _cells(row: Data) -> list[str]:
    def show(value: float | None) -> str:
        return time(value) if value is None or row["measure"] in _WAITS else f"{value:.1%}"

    def signed(value: float) -> str:
        shown = show(abs(value))
        return shown if shown == show(0) else ("-" if value < 0 else "+") + shown

    sides = [show(row["before"]), show(row["after"])]
    if row["direction"] is None:
        return [*sides, DASH, "too few"]
    if row["low"] == row["high"] == 0:
        return [*sides, "none", "same"]
    return [
        *sides,
        f"{signed(row['change'])} ({signed(row['low'])} to {signed(row['high'])})",
        row["direction"],
    ]
