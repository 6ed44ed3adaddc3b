"""How a review writes its numbers. What is not known is a dash, never a zero."""

from collections.abc import Iterator, Sequence
from typing import Any

from waitlens.model.wording import duration, listing
from waitlens.report.blocks import Bar, Block, Cell, Paragraph

Data = dict[str, Any]

DASH = "–"


def time(seconds: float | None) -> str:
    return DASH if seconds is None else duration(seconds)


def number(value: float | None) -> str:
    """Two significant digits below ten, and millions in words."""
    if value is None:
        return DASH
    if value >= 1e9:
        return f"{number(value / 1e9)} billion"
    if value >= 1e6:
        return f"{number(value / 1e6)} million"
    if value >= 9.95:
        return f"{value:,.0f}"
    return "<0.01" if 0 < value < 0.01 else f"{value:.2g}"


def percent(share: float | None) -> str:
    """What is not quite none or all never reads as 0% or 100%."""
    if share is None:
        return DASH
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.0095 or 0.995 <= share < 1 else f"{share:.0%}"


def bar(part: float | None, whole: float | None = 1) -> Cell:
    return Bar(percent(part / whole), part / whole) if whole and part is not None else DASH


def name(key: str | None) -> str:
    """A cause or another key of the data, as words."""
    return (key or DASH).replace("_", " ")


def of_cluster(document: Data) -> str:
    """Nothing, for a cluster that no source has named."""
    return "" if document["cluster"] == "default" else f" of {document['cluster']}"


def moment(iso: str) -> str:
    return iso[:16].replace("T", " ").removesuffix(" 00:00")


def span(period: Data) -> str:
    began, ended = moment(period["from"]), moment(period["to"])
    return f"{began} to {ended[11:] if ended[:10] == began[:10] and ended[11:] else ended}"


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def either(words: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def to_collect(review: Data, missing: Sequence[str], lacking: str) -> Iterator[Block]:
    """Says what cannot be shown, and which sources would show it."""
    if sources := [source["about"] for source in review["coverage"]["sources"] if source["what"] in missing]:
        yield Paragraph(f"{lacking} To collect, as Coverage shows: {'; '.join(sources)}.", "note")


def some_jobs(finding: Data) -> str:
    shown, more = finding["jobs"][:5], finding["job_count"] - len(finding["jobs"][:5])
    return listing([*shown, f"{more:,} more"] if more > 0 else shown, most=6)
