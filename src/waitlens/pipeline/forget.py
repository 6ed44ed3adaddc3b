"""Takes sources out of a store, and leaves it as if they had never been loaded."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from waitlens.files.text import TextFile
from waitlens.model.errors import WaitlensError
from waitlens.model.wording import listing
from waitlens.pipeline.inputs import digest_of
from waitlens.pipeline.readings import DEFAULT_CLUSTER
from waitlens.pipeline.rebuild import current_draft, rebuild
from waitlens.store import records, sources
from waitlens.store.open import Store, check_is_duckdb, clusters_of
from waitlens.store.sources import Loaded

_SHORTEST_DIGEST = 8


class Forgotten(NamedTuple):
    cluster: str
    files: list[str]
    jobs: int  # that are left


def forget(db_path: Path, names: Sequence[str], cluster: str | None = None) -> list[Forgotten]:
    check_is_duckdb(db_path)
    with current_draft(db_path) as copy:
        copy.scrubs = True
        stores = clusters_of(copy.db, db_path, cluster)
        loaded = [source for store in stores for source in sources.loaded(store)]
        chosen = {source for name in names for source in _meant_by(name, loaded, db_path)}
        done = []
        for store in stores:
            if theirs := sorted(chosen.intersection(sources.loaded(store))):
                name = store.cluster
                records.drop_sources(store, [source.source_id for source in theirs])
                _settle(store, copy.scratch)
                done.append(
                    Forgotten(
                        name, sorted({source.path for source in theirs}), sources.count_jobs(store).jobs
                    )
                )
    return done


def _settle(store: Store, scratch: Path) -> None:
    if not sources.loaded(store):
        records.drop_cluster(store.db, store.cluster)
        return
    if not sources.is_named(store) and DEFAULT_CLUSTER not in sources.zones(store.db):
        records.rename_cluster(store.db, store.cluster, DEFAULT_CLUSTER)
        store.cluster = DEFAULT_CLUSTER
    sources.date_by_remaining_neighbours(store)
    sources.update_cluster(store)
    rebuild(store, scratch)


def _meant_by(name: str, loaded: list[Loaded], db_path: Path) -> list[Loaded]:
    """The first of these ways that finds any: where it lies, as it was typed then, its content, its SHA-256."""
    path = Path(name)
    digests = cache(partial(_digests, path))
    found = (
        [one for one in loaded if one.origin and Path(one.origin).is_relative_to(path.resolve())]
        or [one for one in loaded if name.strip("./") and Path(one.path).is_relative_to(path)]
        or [one for one in loaded if one.sha256 in digests()]
        or [one for one in loaded if len(name) >= _SHORTEST_DIGEST and one.sha256.startswith(name)]
    )
    if not name or not found:
        known = listing(sorted({one.path for one in loaded}), 6) or "none"
        raise WaitlensError(
            f"{db_path} has no source {name}. Nothing was changed. Its sources are {known}; "
            '`waitlens sql "from sources"` lists them all.'
        )
    return found


def _digests(path: Path) -> set[str]:
    file = TextFile(path, str(path))
    with suppress(WaitlensError):
        return {digest_of(file, prefix)[0] for prefix in ("", file.name)} if path.is_file() else set()
    return set()
