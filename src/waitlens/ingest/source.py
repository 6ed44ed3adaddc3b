"""An input file as readers see it."""

from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from pathlib import Path

from waitlens.files.text import TextFile


@dataclass(frozen=True)
class Options:
    """What the user said about the files."""

    zone: tzinfo = UTC  # of times that carry none
    as_of: int | None = None
    columns: tuple[str, ...] | None = None
    map_file: Path | None = None
    date_order: str | None = None  # dmy, mdy or ymd
    step_patterns: tuple[str, ...] = ()


@dataclass
class Source(TextFile):
    """`path` is a private copy for standard input, for a file of an archive and for one of several joined exports."""

    options: Options = field(default_factory=Options)

    def under(self, options: Options) -> "Source":
        """The same file. It keeps no head in memory, as a folder may hold many."""
        fresh = Source(self.path, self.label, options)
        fresh.encoding = self.encoding
        return fresh
