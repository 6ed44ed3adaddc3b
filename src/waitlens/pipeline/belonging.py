"""Keeps a load from doubling jobs that the store has, and from mixing two clusters."""

from functools import partial

from waitlens.ingest.families import FAMILIES
from waitlens.model.errors import WaitlensError
from waitlens.model.wording import count, duration, listing
from waitlens.pipeline.intake import Batch
from waitlens.pipeline.zones import read_again
from waitlens.store import overlap, rezone, sources
from waitlens.store.open import Store


def correct_zone(store: Store, batch: Batch) -> int:
    """Moves the earlier files if the new zone corrects theirs, and returns how many.

    Exports may rightly differ in zone, so jobs that both list decide. Without any, only a guess is corrected.
    """
    if batch.earlier_zone is None or batch.earlier_zone.name == batch.zone.name:
        return 0
    old, new = batch.earlier_zone.name, batch.zone.name
    moved = partial(read_again, old=old, new=new)
    shared = [
        (here, there) for here, there in overlap.shared_submissions(store, old) if moved(there) != there
    ]
    agree, would_agree = (
        sum(here == there for here, there in shared),
        sum(here == moved(there) for here, there in shared),
    )
    if agree > would_agree:
        return 0
    return rezone.move(store, old, new, moved, guessed_only=not would_agree)


def check_jobs(store: Store, batch: Batch) -> None:
    for found in overlap.overlaps(store):
        both = f"{found.new_path} and {found.old_path}"
        if found.shift and 2 * found.shifted > found.shared:
            raise WaitlensError(
                f"{both} list the same jobs {duration(abs(found.shift))} apart ({found.example}, for one), so one "
                f"is not in the zone that it was read in. Nothing was loaded. Load each with its own --tz, or take "
                "the wrong one out with `waitlens forget`."
            )
        # Ids are used again in time, so it takes more than another owner to tell.
        strangers = max(
            found.living_twice, found.two_owners * found.periods_meet, found.shared * found.shares_nothing
        )
        if 2 * strangers > found.shared and not batch.named:
            raise _two_clusters(
                store,
                f"{both} share {count(found.shared, 'job id')}, but not the jobs ({found.example}, for one)",
            )


def check_platforms(store: Store, batch: Batch, before: list[str]) -> None:
    """`before` has the families that listed the cluster's jobs before this load.

    A table could be any scheduler's, so it is taken to belong to the files that it is loaded with.
    """
    now = sources.families_with_jobs(store)
    schedulers = {family.name for family in FAMILIES if family.is_one_scheduler}.intersection(now)
    if not batch.named and not set(now) <= set(before) and (before or len(schedulers) > 1):
        raise _two_clusters(store, f"{store.cluster} would hold jobs from both {listing(now)} files")


def _two_clusters(store: Store, why: str) -> WaitlensError:
    return WaitlensError(
        f"{why}, so these seem to be two clusters. Nothing was loaded. Load each with its own --cluster NAME, "
        f"or give --cluster {store.cluster} if they are one."
    )
