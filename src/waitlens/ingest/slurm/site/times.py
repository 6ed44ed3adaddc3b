"""Times as Slurm's commands print them."""

from waitlens.ingest.clock import epoch
from waitlens.ingest.slurm.site.notes import plain
from waitlens.ingest.source import Source


def moment(text: str, source: Source) -> int | None:
    """Local ISO 8601 or epoch seconds; None for Unknown. Raises ValueError."""
    if not plain(text):
        return None
    try:
        return int(text) if text.isdecimal() and len(text) in (9, 10) else epoch(text, source.options.zone)
    except (ValueError, OverflowError) as error:
        raise ValueError("a time is not like 2026-12-25T05:32:24; unset SLURM_TIME_FORMAT") from error
