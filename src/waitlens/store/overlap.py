"""How the jobs of a load's files relate to jobs with the same ids in other files of the cluster."""

from typing import NamedTuple

from waitlens.store.open import Store

_PAIRS = """
with attempts as not materialized (
    select source_id, job_id, owner, name, submitted_at, started_at,
        coalesce(ended_at, if(is_over(state), null, latest), started_at, submitted_at) as alive_until
    from internal.attempt_records record join internal.sources using (cluster, source_id)
    where cluster = $cluster and assembled_by is null
)
select new.source_id as new_source, old.source_id as old_source, job_id, new, old
from attempts new join attempts old using (job_id)
where new.source_id in (select source_id from loaded)
    and (old.source_id < new.source_id or old.source_id not in (select source_id from loaded))
"""
_OVERLAPS = f"""(
with
spans as (
    select source_id, min(submitted_at) as first_at, max(submitted_at) as last_at, list(distinct owner) as owners,
        flatten(list(distinct node_names[:1]) filter (len(node_names) > 0)) as nodes
    from internal.attempt_records where cluster = $cluster and assembled_by is null group by source_id
),
ids as (
    select new_source, old_source, job_id,
        bool_or(new.owner <> old.owner) as has_two_owners,
        bool_or(abs(new.submitted_at - old.submitted_at) <= clock_slack()
            and coalesce(new.owner = old.owner or new.name = old.name or new.started_at = old.started_at, true)
        ) as is_same,
        max(new.submitted_at - old.submitted_at) filter (
            (new.submitted_at - old.submitted_at) % 900 = 0 and abs(new.submitted_at - old.submitted_at) <= 26 * 3600
            and coalesce(new.owner = old.owner, true) and coalesce(new.name = old.name, true)
            and coalesce(new.started_at - new.submitted_at = old.started_at - old.submitted_at, true)
        ) as shift,
        bool_or(greatest(new.submitted_at, old.submitted_at) + export_slack() < least(new.alive_until, old.alive_until))
            as lives_twice
    from ({_PAIRS}) group by all
),
pairs as (
    select new_source, old_source, count(*) as shared, min(job_id) filter (not is_same) as example,
        count(*) filter (is_same) as same, count(shift) filter (not is_same) as shifted,
        mode(shift) filter (not is_same) as shift,
        count(*) filter (not is_same and lives_twice) as living_twice,
        count(*) filter (not is_same and has_two_owners) as two_owners
    from ids group by all having same * 2 < shared
)
select pairs.*, new_file.path as new_path, old_file.path as old_path,
    greatest(new.first_at, old.first_at) <= least(new.last_at, old.last_at) as periods_meet,
    len(new.nodes) > 0 and len(old.nodes) > 0 and not list_has_any(new.nodes, old.nodes)
        and not list_has_any(new.owners, old.owners) as shares_nothing
from pairs join spans new on new.source_id = new_source join spans old on old.source_id = old_source
join internal.sources new_file on new_file.source_id = new_source
join internal.sources old_file on old_file.source_id = old_source
) order by shared desc, new_path, old_path"""


class Overlap(NamedTuple):
    """Two files, most of whose shared ids are not of the same submission. The numbers count such ids."""

    new_path: str
    old_path: str
    example: str
    shared: int
    shifted: int  # alike, but for a difference that zones have
    shift: int | None
    living_twice: int  # queued or running in both at once, which one id cannot be
    two_owners: int
    periods_meet: bool
    shares_nothing: bool  # no owner and no node


def overlaps(store: Store) -> list[Overlap]:
    several = "select count(distinct source_id) > 1 from internal.attempt_records where cluster = $cluster"
    return store.read(Overlap, _OVERLAPS) if store.rows(several) == [(True,)] else []


def shared_submissions(store: Store, read_in: str) -> list[tuple[int, int]]:
    """Of some jobs that this load shares with earlier ones of that zone: each one's time here, and there."""
    return store.rows(
        f"""select distinct new.submitted_at, old.submitted_at from ({_PAIRS})
        where old_source not in (select source_id from loaded) and coalesce(new.owner = old.owner, true)
            and old_source in (select source_id from internal.sources where read_in = $zone)
        order by all limit 10000""",
        zone=read_in,
    )
