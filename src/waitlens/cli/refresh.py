"""Opens the store for one job, and first asks the cluster for what the store lacks of it."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from waitlens.diagnosis.lookup import is_settled, open_as_of
from waitlens.explain.amounts import duration
from waitlens.explain.language import _
from waitlens.model.errors import WaitlensError
from waitlens.model.job_ids import bare_id
from waitlens.pipeline.opening import open_clusters
from waitlens.report.terminal import note, warn
from waitlens.store.open import NoStoreError, Store, only
from waitlens.store.reads.collected import Origin, origin

_TIMEOUT = 20  # seconds for each command: somebody is waiting for the answer


@contextmanager
def store_for(
    job: str, db: Path, cluster: str | None, settings: Path | None, refresh: bool
) -> Iterator[Store]:
    began = int(time.time())
    with ExitStack() as stack:
        try:
            store = _open(db, cluster, job)
        except NoStoreError as no_store:
            if not refresh:
                raise
            store = _first(job, db, cluster, settings, stack, no_store)
            source = origin(store)
        else:
            source = origin(store)
            if source and refresh and not is_settled(store, job):
                store = _refreshed(store, source, job, settings, stack)
        if source and (seen_at := open_as_of(store, job)) and seen_at < began:
            note(
                _("The job was last seen at {time}, {age} ago.").format(
                    time=f"{datetime.fromtimestamp(seen_at, store.zone):%Y-%m-%d %H:%M:%S}",
                    age=duration(max(time.time() - seen_at, 0)),
                )
            )
        yield store


def _open(db: Path, cluster: str | None, job: str) -> Store:
    stores = open_clusters(db, cluster)
    return only([store for store in stores if "@" in job and job.startswith(f"{store.cluster}/")] or stores)


def _first(
    job: str, db: Path, cluster: str | None, settings: Path | None, stack: ExitStack, no_store: NoStoreError
) -> Store:
    from waitlens.pipeline.collect import programs, within_reach

    refusals = []
    for platform in within_reach(bare_id(job)):
        try:
            return _fetch(Origin(platform, ""), bare_id(job), _writable(db, stack), cluster, settings)
        except WaitlensError as error:
            refusals.append(str(error))
    if refusals:
        raise WaitlensError(" ".join(refusals))
    if needed := " or ".join(programs(bare_id(job)).values()):
        raise WaitlensError(f"Job {job} cannot be fetched here, with no {needed} on PATH. {no_store}")
    raise no_store


def _refreshed(store: Store, source: Origin, job: str, settings: Path | None, stack: ExitStack) -> Store:
    from waitlens.pipeline.collect import within_reach

    if source.platform not in within_reach():
        return store
    # The scheduler does not know a key, but that has the id in it.
    name = bare_id(job).removeprefix(f"{store.cluster}/").rpartition("@")[0] or bare_id(job)
    try:
        fresh = _fetch(source, name, _writable(store.path, stack), store.cluster, settings)
    except WaitlensError as error:
        warn(_("The store was not refreshed. {why}").format(why=error))
        return store
    store.db.close()
    return fresh


def _fetch(source: Origin, job: str, db: Path, cluster: str | None, settings: Path | None) -> Store:
    from waitlens.cli.collect import collect_and_load
    from waitlens.pipeline.collect import Order

    order = Order(
        platform=source.platform, address=source.address, db=db, cluster=cluster, job=job, timeout=_TIMEOUT
    )
    loaded, failures = collect_and_load(order, settings)
    for message in (*loaded.warnings, *failures):
        warn(message)
    return _open(db, cluster, job)


def _writable(db: Path, stack: ExitStack) -> Path:
    """The store itself, or a copy that lasts for this answer. Somebody else's is never changed."""
    folder = next(folder for folder in db.resolve().parents if folder.exists())
    if os.access(folder, os.W_OK) and (not db.exists() or db.stat().st_uid == os.geteuid()):
        return db
    copy = Path(stack.enter_context(TemporaryDirectory()), db.name)
    return Path(shutil.copyfile(db, copy)) if db.exists() else copy
