"""What the cluster's GPUs were doing, and who got them."""

from collections.abc import Iterator

from waitlens.model.wording import count, duration, listing
from waitlens.report.blocks import Block, Cell, Heading, Paragraph, Table, Wide
from waitlens.report.review import plots
from waitlens.report.review.words import DASH, Data, bar, either, number, percent, time, to_collect

_IDLE = {
    "booked": "Booked by backfill, or kept for a job ahead",
    "limit": "A waiting job fitted, but a limit held it",
    "scheduler_latency": "A waiting job fitted, and the scheduler had not looked yet",
    "fragmented": "Fragmented: enough were free, in no usable combination",
    "constraint": "On nodes of a kind that the waiting jobs did not ask for",
    "unexplained": "Free while jobs waited for no known reason",
    "unreleased": "Unreleased: still held by jobs that had ended",
    "reserved": "Reserved and unused",
    "drained": "Drained or down",
    "too_few": "Too few for the jobs that waited for them",
    "out_of_reach": "On nodes that the waiting jobs could not use, such as another queue's",
}
_TRENDS = {
    "utilisation": "utilisation",
    "free": "what was free",
    "fragmentation": "the fragmentation rate",
    "backfill_share": "the backfill share",
    "preparation": "preparation delay",
    "startup": "start-up delay",
    "release": "release delay",
}
_STANDINGS = {"longer": "waits longer", "shorter": "waits less", "even": "even", "too_few": "too few jobs"}
_DELAYS = {
    "preparation": "From allocation to a running process",
    "startup": "From there to the first training step",
    "release": "From the end until released",
}


def over_time(review: Data) -> Iterator[Block]:
    trends = review["over_time"]
    marks = " Numbered lines mark the changes that are listed near the end." if review["changes"] else ""
    yield Heading("Over time")
    yield Paragraph(f"Each point stands for {duration(trends['step_seconds'])}.{marks}", "muted")
    yield from plots.over_time(review)
    if unknown := [words for key, words in _TRENDS.items() if trends["series"][key] is None]:
        yield Paragraph(f"The sources do not give {either(unknown)}.", "muted")


def idle(review: Data) -> Iterator[Block]:
    found, unit = review["idle"], review["unit"]
    yield Heading(f"Idle {unit}s while jobs waited")
    if found["gpu_hours"] is None:
        yield from to_collect(review, found["missing"], "What was idle cannot be rebuilt.")
        return
    known = [row for row in found["reasons"] if row["gpu_hours"] is not None]
    if not known:
        yield Paragraph(f"No {unit} stood idle while a job was queued for it.")
    else:
        part = percent(found["gpu_hours"] / found["capacity_gpu_hours"])
        yield Paragraph(
            f"{number(found['gpu_hours'])} {unit}-hours, {part} of capacity, stood idle "
            "while queued jobs asked for at least as many."
        )
        yield Table(
            ["Reason", f">{unit}-hours", ">Share"],
            [
                [_IDLE[row["reason"]], number(row["gpu_hours"]), bar(row["gpu_hours"], found["gpu_hours"])]
                for row in known
            ],
        )
    if unseen := [row["reason"] for row in found["reasons"] if row["gpu_hours"] is None]:
        yield from to_collect(
            review,
            found["missing"],
            f"The sources cannot show {either(unseen)} {unit}s, so any such count under other reasons.",
        )


def use_and_fairness(review: Data) -> Iterator[Block]:
    yield Heading("Use and fairness")
    tables = [
        _usage(review, by, rows)
        for by, rows in review["usage"].items()
        if any(row["name"] != "(none)" for row in rows)
    ]
    yield from tables
    if "limits" in review["rules"]["missing"] and tables:
        yield from to_collect(review, ["limits"], "A tenant may have a quota that no source lists.")
    if len(review["fairness"]) < 2:
        yield Paragraph(
            "A fairness audit needs two tenants or more. The sources of this period do not name that many."
        )
        return
    yield Heading("Fairness audit", 3)
    yield Paragraph(
        "Each tenant's mean queued time, beside that of other tenants' jobs of the same sizes. "
        "A gap may be intended, by priority or quota.",
        "muted",
    )
    yield _fairness(review["fairness"])


def _usage(review: Data, by: str, rows: list[Data]) -> Table:
    unit = review["unit"]
    columns = [by.capitalize(), f">{unit}-hours used", ">Share of all use"]
    cells: list[list[Cell]] = [[row["name"], number(row["gpu_hours"]), bar(row["share"])] for row in rows]
    if any(row["quota_gpu_hours"] for row in rows):
        columns += [f">Quota in {unit}-hours", ">Of quota"]
        for line, row in zip(cells, rows, strict=True):
            quota = row["quota_gpu_hours"]
            line += (
                [Wide("no quota over all its jobs", 2)]
                if quota is None
                else [number(quota), bar(row["gpu_hours"], quota)]
            )
    return Table(columns, cells)


def _fairness(rows: list[Data]) -> Table:
    def compared(row: Data, key: str) -> str:
        return DASH if row["standing"] == "too_few" else time(row[key])

    columns = {
        "Tenant": [row["name"] for row in rows],
        ">Jobs": [f"{row['jobs']:,}" for row in rows],
        ">Entitled to": [percent(row["entitled_share"]) for row in rows],
        ">Share of use": [percent(row["used_share"]) for row in rows],
        ">Share of queueing": [percent(row["queued_share"]) for row in rows],
        ">Interrupted": [number(row["interrupted"] or None) for row in rows],
        ">Mean queued": [compared(row, "mean_queued") for row in rows],
        ">Others' like jobs": [compared(row, "mean_of_others") for row in rows],
        "Standing": [_STANDINGS[row["standing"]] for row in rows],
    }
    known = {name: cells for name, cells in columns.items() if set(cells) != {DASH}}
    return Table(list(known), list(zip(*known.values(), strict=True)))


def overheads(review: Data) -> Iterator[Block]:
    found, unit = review["overheads"], review["unit"]
    yield Heading("Start-up, release and time limits")
    if found["delays"]:
        yield Table(
            [f"{unit}s held, not working", ">Attempts", ">Median", ">p90", ">Max", f">{unit}-hours"],
            [[_DELAYS[row["segment"]], f"{row['attempts']:,}", *_delay(row)] for row in found["delays"]],
        )
    yield from to_collect(review, found["missing"], f"Time held in {listing(found['missing'])} is not known.")
    if limits := found["time_limits"]:
        yield Paragraph(
            f"Of {count(limits['attempts'], 'finished attempt')} with a time limit, the median used "
            f"{percent(limits['median_used'])} of it, and {percent(limits['under_a_tenth'])} used under a tenth."
            + (f" {percent(limits['timed_out'])} timed out." if limits["timed_out"] else "")
        )
    else:
        yield Paragraph("No finished job records a time limit, so their accuracy is not known.")
    if found["backfill_share"] is None:
        yield Paragraph("The sources do not say which jobs were backfilled.")
    else:
        yield Paragraph(f"Backfill made {percent(found['backfill_share'])} of the starts.")


def _delay(row: Data) -> list[Cell]:
    if not row["max"]:
        return [Wide("never a second or more", 4)]
    return [time(row["median"]), time(row["p90"]), time(row["max"]), number(row["gpu_hours"])]
