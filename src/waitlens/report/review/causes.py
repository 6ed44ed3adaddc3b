"""Where the time went, by segment and by cause."""

from collections.abc import Iterator

from waitlens.model.causes import WAIT_SEGMENTS
from waitlens.report.blocks import Block, Cell, Heading, Paragraph, Table, Wide
from waitlens.report.review import plots
from waitlens.report.review.words import Data, bar, name, number, percent, to_collect

QUEUED = ("admission", "matching")

_PARTS = {
    "Queued": QUEUED,
    "Self-imposed": ("submission",),
    "After allocation": ("preparation", "startup", "release"),
}
_SEGMENTS = {
    "submission": "until its owner's own conditions are met",
    "admission": "until quotas and policies let it compete",
    "matching": "until its resources are allocated",
    "preparation": "until its process runs",
    "startup": "until its first training step",
    "release": "from its end until its resources are back",
}


def by_cause(review: Data) -> Iterator[Block]:
    yield Heading("Where the time went")
    if review["unexplained_share"] is None:
        yield Paragraph("The sources show no waiting in this period.")
    elif review["unexplained_share"]:
        yield Paragraph(f"{percent(review['unexplained_share'])} of all waiting is unexplained.")
    if review["coverage"]["nodes"] == "none":
        yield from to_collect(review, ["nodes"], "Without nodes, what was free cannot be rebuilt.")
    if len(queued := _causes(review, QUEUED)) > 1:
        yield plots.by_cause(queued, "job_hours", "Job-hours queued")
        yield plots.by_cause(queued, "gpu_hours", f"{review['unit']}-hours queued")
    for title, segments in _PARTS.items():
        if _causes(review, segments):
            yield cause_table(review, title, segments)
    yield _segment_table(review)


def cause_table(review: Data, title: str, segments: tuple[str, ...], *, explained: bool = True) -> Table:
    waited = sum(row["seconds"] for row in _causes(review, WAIT_SEGMENTS))
    is_wait = segments[0] in WAIT_SEGMENTS
    rows: list[list[Cell]] = [
        [
            name(row["cause"]) + (f" ({row['segment']}): {row['meaning']}" if explained else ""),
            f"{row['jobs']:,}",
            number(row["job_hours"]),
            number(row["gpu_hours"]),
            bar(row["seconds"], waited) if is_wait else "",
        ]
        for row in _causes(review, segments)
    ]
    columns = [
        title,
        ">Jobs",
        ">Job-hours",
        f">{review['unit']}-hours",
        ">Of all waiting" if is_wait else ">",
    ]
    return Table(columns, rows, shown=len(rows), label_width=48)


def _causes(review: Data, segments: tuple[str, ...]) -> list[Data]:
    rows = (row for row in review["causes"] if row["segment"] in segments)
    return sorted(rows, key=lambda row: -row["seconds"])


def _segment_table(review: Data) -> Table:
    rows: list[list[Cell]] = []
    for row in review["segments"]:
        label = f"{row['segment']}: {_SEGMENTS[row['segment']]}"
        if not row["job_hours"]:
            why = "no source covers it" if row["job_hours"] is None else "none seen"
            rows.append([label, "", Wide(why, 2), ""])
        else:
            rows.append([label, "", number(row["job_hours"]), number(row["gpu_hours"]), ""])
    return Table(["By segment", ">", ">Job-hours", f">{review['unit']}-hours", ">"], rows, label_width=48)
