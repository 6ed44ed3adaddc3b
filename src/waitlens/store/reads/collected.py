"""What `collect` has put into a store."""

from typing import NamedTuple

from waitlens.store.open import Store


class Origin(NamedTuple):
    platform: str
    address: str  # tells that cluster from any other that a machine may reach


def origin(store: Store) -> Origin | None:
    """Where it was last collected from. None for a store that was made from files."""
    found = store.read(
        Origin,
        """(select key as platform, body ->> 'address' as address, source.observed_at
            from internal.notes note join internal.sources source using (cluster, source_id)
            where cluster = $cluster and kind = 'origin') order by observed_at desc limit 1""",
    )
    return found[0] if found else None


def open_jobs(store: Store) -> dict[str, int]:
    """When each job that was pending or running when last seen was submitted."""
    return dict(
        store.rows(
            "select job_id, submitted_at from internal.jobs where cluster = $cluster and ended_at is null"
        )
    )
