"""The two seams of ingest: a reader per format, and a family per platform."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.source import Source
from waitlens.model.records import Note, SourceInfo


@dataclass(frozen=True)
class Reader:
    """One format."""

    name: str
    about: str  # one line, for the manual
    claims: Callable[[Source], bool]  # cheap: of a text, it looks at `source.head` only
    read: Callable[[Source, Facts], None]
    reveal_zone: Callable[[Source], str | None] | None = None  # an IANA name or "+02:00"
    header: Callable[[Source], str | None] | None = None  # the line that names its columns, if it has one
    uses_name: bool = False  # the file's name says something, so equal content under another name is new


class Archive(Protocol):
    """All that the store holds of one family for one cluster, the current load included."""

    def sources(self) -> list[SourceInfo]: ...

    def of(self, family: str) -> "Archive":
        """That of another family."""

    def notes(self, *kinds: str) -> Iterator[Note]:
        """Of these kinds, or of all; by `observed_at`, then source, then line."""

    def attempts(self, ids: Collection[str]) -> pl.DataFrame:
        """The Attempt records, from readers of any family, that have one of these as their id or alias."""

    def records(
        self,
        columns: Sequence[str],
        *,
        having: Sequence[str] = (),
        lacking: Sequence[str] = (),
        ids: Collection[str] | None = None,
    ) -> pl.DataFrame:
        """These columns of the family's own Attempt records, oldest first.

        Of all jobs; or of those with a record that has one of `having` or lacks one of `lacking`; or of
        those with one of `ids` as their id or alias.
        """

    def parts(self) -> Sequence["Archive"]:
        """Each has the `records` of some of the jobs, for work on wide rows that takes a job at a time."""

    def owners(self, most: int) -> list[str]:
        """Up to `most` different owners among those records."""


@dataclass(frozen=True)
class Family:
    """The formats of one platform."""

    name: str
    readers: tuple[Reader, ...]
    # Runs after each load that touches the family. Its records replace those of its last run, so they
    # must depend on the archive alone. What it adds to `provides` holds for the family's whole period.
    assemble: Callable[[Archive, Facts], None] | None = None
    # For a key of vocabulary.COVERAGE: the command that fetches it, or None if the platform has none.
    # The second argument is the start of the period as local ISO 8601 time.
    how_to_get: Callable[[str, str], str | None] | None = None
    is_one_scheduler: bool = False  # so its jobs and those of another such family are of two clusters
