"""Derives the rest of a store from what its sources said."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from waitlens.ingest.facts import Facts
from waitlens.ingest.families import FAMILIES
from waitlens.pipeline import saving
from waitlens.store import sources
from waitlens.store.merge import Merge
from waitlens.store.open import Store, clusters_of
from waitlens.store.publish import Draft, draft
from waitlens.timeline.attribute import attribute


@contextmanager
def current_draft(path: Path, waiting: Callable[[], None] = lambda: None) -> Iterator[Draft]:
    """A draft of today's format. If anything fails, the store stays as it was."""
    with draft(path, waiting) as copy:
        for store in clusters_of(copy.db, path) if copy.was_migrated else ():
            rebuild(store, copy.scratch)
        yield copy


def upgrade(path: Path) -> None:
    with current_draft(path):
        pass


def rebuild(store: Store, scratch: Path) -> None:
    merge = Merge(store)
    merge.redo_everything()
    assemble(store, scratch)
    attribute(store, merge.finish(), sources.threshold(store))


def assemble(store: Store, scratch: Path) -> dict[str, Facts]:
    """An assembler may look at another family's jobs, so each one that has files runs."""
    stored = {source.family for source in sources.loaded(store)}
    return {each.name: saving.assemble(store, each, scratch) for each in FAMILIES if each.name in stored}
