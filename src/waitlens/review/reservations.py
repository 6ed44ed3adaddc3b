"""How much of each reservation was used."""

from waitlens.review.scope import Data, Scope, hours

_RESERVED = """
    with reserved as (
        select name, maintenance, unnest(nodes) as node,
            greatest(began_at, $began) as began_at, least(coalesce(ended_at, $ended), $ended) as ended_at
        from internal.reservations
        where cluster = $cluster and began_at < $ended and coalesce(ended_at, $ended) > $began
    ), sizes as (
        select name as node, max({size}) as size from internal.machines where cluster = $cluster group by name
    ), used as (
        select r.name, sum(h.{size} * (least(h.ended_at, r.ended_at) - greatest(h.began_at, r.began_at))) as used
        from reserved r join internal.holdings h
            on h.node = r.node and h.began_at < r.ended_at and h.ended_at > r.began_at
        where h.cluster = $cluster group by r.name
    )
    select name, bool_or(maintenance) as maintenance, count(distinct node) as nodes,
        min(began_at) as began_at, max(ended_at) as ended_at,
        sum(size * (ended_at - began_at)) as reserved, coalesce(any_value(used), 0) as used
    from reserved left join sizes using (node) left join used using (name)
    group by name order by reserved desc, name"""


def reservation_use(scope: Scope) -> list[Data]:
    return [
        {
            "name": row["name"],
            "maintenance": bool(row["maintenance"]),
            "nodes": row["nodes"],
            "from": scope.time(row["began_at"]),
            "to": scope.time(row["ended_at"]),
            "reserved_gpu_hours": hours(row["reserved"]),
            "used_gpu_hours": hours(row["used"]),
        }
        for row in scope.dicts(_RESERVED)
    ]
