"""The worst waits, each beside a normal job."""

from collections.abc import Iterator

from waitlens.explain.diagnosis import document
from waitlens.explain.diagnosis.summary import summary
from waitlens.model.wording import duration
from waitlens.report.blocks import Block, Heading, Paragraph
from waitlens.report.diagnosis.lanes import swimlanes
from waitlens.report.review.words import Data


def told(wait: Data, *, lanes: bool) -> Data:
    diagnosis = wait["diagnosis"]
    return {
        "job": document.job(diagnosis.life),
        "queued_seconds": wait["queued_seconds"],
        "cause": diagnosis.delay and diagnosis.delay.cause,
        "summary": summary(diagnosis),
        "normal_job": diagnosis.reference and document.job(diagnosis.reference.life),
    } | ({"swimlanes": swimlanes(diagnosis, compact=True)} if lanes else {})


def worst_waits(review: Data) -> Iterator[Block]:
    yield Heading("The worst waits")
    if not review["worst_waits"]:
        yield Paragraph("No job queued for long enough to have a cause.")
    for wait in review["worst_waits"]:
        job, normal = wait["job"], wait["normal_job"]
        beside = (
            f"A normal job like it, {normal['id']}, waited {duration(normal['wait_seconds'])}."
            if normal
            else "No normal job is like it."
        )
        yield Heading(f"Job {job['id']} ({_about(job)})", 3)
        yield Paragraph(f"{wait['summary']} {beside}")
        if "swimlanes" in wait:
            yield wait["swimlanes"]


def _about(job: Data) -> str:
    name = job["name"] if job["name"] and not job["id"].endswith(job["name"]) else None
    whose = (f"{key} {job[key]}" for key in ("tenant", "queue") if job[key])
    return ", ".join(filter(None, [name, *whose, job["state"]]))
