"""GPUs that jobs held and did not use."""

from typing import NamedTuple

from waitlens.store.open import Store


def find_idle_spells(store: Store) -> bool:
    """Into the table `found_idle`, once, since many samples take seconds. False if nothing was measured."""
    if is_measured := bool(store.rows("select 1 from internal.samples where cluster = $cluster limit 1")):
        store.rows("create temp table if not exists found_idle as from internal.idle_spells")
    return is_measured


class Stall(NamedTuple):
    began_at: int
    ended_at: int
    gpus: int  # the most that were idle at once


def stalls(store: Store, job_no: int) -> list[Stall]:
    """When any of its GPUs were measured to be idle."""
    if not find_idle_spells(store):
        return []
    return store.read(
        Stall,
        """(with steps as (
            select moment, sum(sum(change)) over (order by moment) as gpus from (
                select unnest([began_at, ended_at]) as moment, unnest([gpus, -gpus]) as change
                from found_idle where job_no = $job_no and not is_mean
            ) group by moment
        )
        select min(moment) as began_at, max(moment) as ended_at, max(gpus)::bigint as gpus
        from (select *, count(*) filter (gpus = 0) over (order by moment desc) as stall from steps)
        group by stall order by began_at)""",
        job_no=job_no,
    )
