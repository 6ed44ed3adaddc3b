"""What the sections of a review share."""

from collections.abc import Iterator, Sequence

from waitlens.explain.causes import cause_label
from waitlens.explain.figures import DASH, percent, unit_name
from waitlens.explain.language import _, sentences
from waitlens.explain.vocabulary import COVERAGE, sources
from waitlens.report.blocks import Bar, Block, Cell, Facts, Paragraph


def hours_title(unit: str) -> str:
    return _("{unit}-hours").format(unit=unit_name(unit))


def bar(part: float | None, whole: float | None = 1) -> Cell:
    return Bar(percent(part / whole), part / whole) if whole and part is not None else DASH


def cause_name(cause: str | None) -> str:
    return cause_label(cause) if cause else DASH


def facts(*items: tuple[str, str | None]) -> Facts:
    return Facts([(label, text) for label, text in items if text])


def of_cluster(title: str, cluster: str) -> str:
    """Without the name of a cluster that no source has named."""
    return title if cluster == "default" else _("{title} of {cluster}").format(title=title, cluster=cluster)


def to_collect(missing: Sequence[str], lacking: str) -> Iterator[Block]:
    """Says what cannot be shown, and which sources would show it."""
    if named := sources(what for what in COVERAGE if what in missing):
        yield Paragraph(
            sentences(lacking, _("To collect, as Coverage shows: {sources}.").format(sources=named)), "note"
        )
