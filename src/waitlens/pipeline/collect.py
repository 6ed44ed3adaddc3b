"""Runs a platform's collector, from where the store or the output folder left off."""

import re
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from waitlens.ingest.collectors import COLLECTORS
from waitlens.ingest.commands import Collection, Known, Wanted
from waitlens.ingest.manifest import Manifest, manifest_in
from waitlens.model.errors import UsageError, WaitlensError
from waitlens.model.units import typed_time
from waitlens.model.wording import listing
from waitlens.model.zones import zone_named
from waitlens.pipeline.opening import open_file
from waitlens.pipeline.zones import machine_zone
from waitlens.store.open import clusters_of
from waitlens.store.reads.collected import open_jobs
from waitlens.store.reads.site import coverage


@dataclass(frozen=True, kw_only=True)
class Order:
    """What the user asked `collect` for."""

    platform: str
    db: Path
    cluster: str | None = None
    since: str | None = None
    job: str | None = None
    watch: bool = False
    out: Path | None = None
    only_print: bool = False
    timeout: float
    address: str | None = None  # refuse any cluster but this


def programs(job: str | None = None) -> dict[str, str]:
    """The command of each platform that could have a job so named."""
    return {
        name: collector.program
        for name, collector in COLLECTORS.items()
        if job is None or re.fullmatch(collector.job, job)
    }


def within_reach(job: str | None = None) -> list[str]:
    """Those of these platforms whose command is on PATH."""
    return [name for name, program in programs(job).items() if shutil.which(program)]


def collect(order: Order, show: Callable[[str], None]) -> Collection:
    """The finished run. Its folder holds what was collected, even if a command failed or was interrupted."""
    if order.platform not in COLLECTORS:
        raise UsageError(f"Cannot collect from {order.platform}. There are {listing(list(COLLECTORS))}.")
    now, zone = int(time.time()), machine_zone()
    since = _since(order.since, now, zone) if order.since else None
    wanted = Wanted(now, since, order.job, order.watch, partial(_known, order), order.address)
    folder = None if order.only_print else _new_folder(order, now)
    run = Collection(folder, Manifest(order.platform, now, zone), order.timeout, show)
    try:
        COLLECTORS[order.platform].collect(run, wanted)
        wanted.check_address(run)
        if folder and run.manifest.files:
            run.manifest.write(folder)
    except KeyboardInterrupt:
        run.failures += [] if order.watch else ["Interrupted. Run the same command again to go on."]
    except OSError as error:
        run.failures.append(f"Cannot write to {folder}: {error.strerror}. Choose another folder with --out.")
    except BaseException:
        discard(order, run)
        raise
    return run


def discard(order: Order, run: Collection) -> None:
    """Raw files hold command lines, so they stay only where the user asked for them."""
    if run.folder and not (order.out and run.manifest.files):
        shutil.rmtree(run.folder, ignore_errors=True)


def _since(text: str, now: int, zone: str) -> int:
    since = typed_time(text, zone_named(zone), "--since")
    if not 0 <= since < now:
        raise UsageError(f"--since {text} is not between 1970 and now.")
    return since


def _new_folder(order: Order, now: int) -> Path:
    """Only its owner can read it."""
    prefix = f"{order.platform}-{datetime.fromtimestamp(now, UTC):%Y%m%dT%H%M%SZ}-"
    try:
        if order.out:
            order.out.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=prefix, dir=order.out))
    except OSError as error:
        place = order.out or tempfile.gettempdir()
        raise WaitlensError(
            f"Cannot write to {place}: {error.strerror}. Choose a folder with --out."
        ) from None


def _known(order: Order, cluster: str | None) -> Known:
    stored = _in_store(order.db, order.cluster or cluster)
    if order.out is None:
        return stored
    # The folder is for another machine, so it must be whole by itself.
    found = map(manifest_in, order.out.glob("*/"))
    earlier = (
        each for each in found if each and (each.collected_from, each.cluster) == (order.platform, cluster)
    )
    return Known([(each.jobs_from, each.true_at) for each in earlier if each.jobs_from], stored.open_jobs)


def _in_store(db: Path, cluster: str | None) -> Known:
    if not db.exists():
        return Known()
    with open_file(db) as connection:
        store = next((store for store in clusters_of(connection, db) if store.cluster == cluster), None)
        if store is None:
            return Known()
        covered = coverage(store)
        periods = [(began, ended) for what, began, ended in covered if what == "jobs" and began and ended]
        return Known(periods, open_jobs(store), any(period.what == "limits" for period in covered))
