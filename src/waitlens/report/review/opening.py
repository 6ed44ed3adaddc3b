"""The first screen, and what the review rests on."""

from collections.abc import Iterator

from waitlens.model.wording import count
from waitlens.report.blocks import (
    Block,
    Bullets,
    Commands,
    Decision,
    Decisions,
    Facts,
    Figures,
    Heading,
    Paragraph,
    Table,
)
from waitlens.report.review.words import Data, either, moment, number, percent, sentence, span, time

_NODES = {
    "nodes": "from a node list",
    "inferred": "inferred from where jobs ran",
    "pool": "only the size of the pool is known",
    "none": "not known",
}
_WELL_COVERED = 0.9
_HIDDEN_CAUSES = {"limits": "quotas", "reservations": "reservations", "outages": "downtime"}


def key_figures(review: Data) -> Iterator[Block]:
    totals, previous = review["totals"], review["previous"]

    def wait(label: str, statistic: str) -> tuple[str, str, str]:
        was = f"was {time(previous['wait'][statistic])}" if previous and previous["started"] else ""
        return label, time(totals["wait"][statistic]), was

    figures = [("Jobs", f"{totals['jobs']:,}", _not_started(review))]
    if totals["few"]:
        figures.append(wait("Longest wait", "max"))
    elif totals["started"]:
        figures += [wait("Median wait", "median"), wait("p90 wait", "p90"), wait("p99 wait", "p99")]
    if review["utilisation"] is not None:
        figures.append(("Utilisation", percent(review["utilisation"]), f"of installed {review['unit']}s"))
    if review["unexplained_share"] is not None:
        figures.append(("Unexplained", percent(review["unexplained_share"]), "of all waiting"))
    yield Figures(figures)


def _not_started(review: Data) -> str:
    jobs, fates = review["totals"]["never_started"], review["never_started"]["fates"]
    if any(row["fate"] == "no_start_recorded" for row in fates):
        return f"{jobs:,} with no start on record"
    return f"{jobs:,} never started" if jobs else "all started"


def decisions(review: Data) -> Iterator[Block]:
    yield Heading("Findings and decisions")
    if not review["headlines"]:
        yield Paragraph("No finding stands out in this period.", "lead")
    yield Decisions(
        [
            Decision(
                item["title"],
                item["summary"],
                item["decision"],
                item["effect"],
                _footnote(item, review["unit"]),
            )
            for item in review["headlines"]
        ]
    )


def caution(review: Data) -> Iterator[Block]:
    """Without these sources a cause can be wrong, which the reader must know before deciding."""
    found = review["coverage"]
    unseen = [
        _HIDDEN_CAUSES[row["what"]]
        for row in found["sources"]
        if row["what"] in _HIDDEN_CAUSES and not row["share"]
    ]
    unseen += ["which nodes serve which jobs"] if found["nodes"] == "pool" else []
    if not (listed := found["all_jobs"]):
        yield Paragraph(
            "The sources list only some of the cluster's jobs, so this review is of those alone.", "warning"
        )
        return
    if listed["share"] < _WELL_COVERED:
        yield Paragraph(
            f"The sources list every job for only {percent(listed['share'])} of this period, within {span(listed)}.",
            "warning",
        )
    if unseen and found["nodes"] != "none":
        yield Paragraph(
            f"Read the causes with care: the sources lack a full record of {either(unseen)}. "
            "Waits for those may count under other causes.",
            "warning",
        )


def _footnote(headline: Data, unit: str) -> str:
    hours = headline["gpu_hours"]
    cost = f" Cost: {number(hours)} {unit}-hours {headline['cost_is']}." if hours else ""
    return f"Owner: {headline['owner']}.{cost}"


def coverage(review: Data) -> Iterator[Block]:
    found = review["coverage"]
    read = ", ".join(
        f"{row['format']}" + (f" ({row['files']:,} files)" if row["files"] > 1 else "")
        for row in found["formats"]
    )
    partly = [source for source in found["sources"] if 0 < source["share"] < 0.95]
    facts = [
        ("Data", f"{span(found)} ({review['period']['zone']})"),
        ("Last submission", moment(found["last_submission"])),
        ("Sources", read),
        ("Nodes", _NODES[found["nodes"]]),
    ]
    if review["unexplained_share"] is not None:
        facts.append(("Unexplained", f"{percent(review['unexplained_share'])} of all waiting"))
    if found["jobs_without_gpus"]:
        facts.append(
            ("Without GPUs", f"{count(found['jobs_without_gpus'], 'job')}, which add to job-hours only")
        )
    if rejected := sum(row["rejected"] or 0 for row in found["formats"]):
        facts.append(
            ("Unreadable", f"{count(rejected, 'row')} of the store's sources; see the view rejected_rows")
        )
    yield Heading("Coverage")
    yield Facts(facts)
    if partly:
        yield Table(
            ["Known for only part of the period", ">Covered"],
            [[row["about"], percent(row["share"])] for row in partly],
        )
    if missing := [source for source in found["sources"] if not source["share"]]:
        yield Heading("Missing, and how to collect it", 3)
        yield Commands([(sentence(source["about"]), source["commands"]) for source in missing])
    if found["assumptions"]:
        yield Heading("Assumed for some of the waits", 3)
        yield Bullets([assumption["says"] for assumption in found["assumptions"]])


def definitions(review: Data) -> Iterator[Block]:
    unit = review["unit"]
    yield Heading("Definitions")
    yield Facts(
        [
            (
                "Jobs",
                "Those first submitted in the period, each with all of its wait. An array task is a job.",
            ),
            (
                "Wait",
                "From submission to allocation, over all attempts. Its statistics are of the jobs that started.",
            ),
            ("Queued", "The wait without the owner's own holds, begin times and dependencies."),
            ("p90, p99", "The wait that 90% or 99% of the started jobs stayed within."),
            (f"{unit}-hours of wait", f"Hours waited, times the {unit}s that the job asked for."),
            (
                "Utilisation",
                f"{unit}s allocated to jobs, of all installed. It does not say how hard they worked.",
            ),
            ("Allocatable", f"The free {unit}s that the period's job shapes could take, node by node."),
            ("Fragmentation rate", f"The share of the free {unit}s that was not allocatable."),
            (
                "Draw",
                "One run of a replay. Draws differ by chance, as real schedulers do, and give its range.",
            ),
            ("Lost work", "What a preempted attempt ran since its last checkpoint."),
        ]
    )
