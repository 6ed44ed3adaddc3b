"""Jobs wait for nodes that are reserved for someone who is not using them."""

from dataclasses import replace

from waitlens.findings.finding import PLATFORM, Detector, Finding
from waitlens.findings.search import Row, Search
from waitlens.model.wording import count, duration, listing

_NAMED = 3


def find(search: Search) -> Finding | None:
    idle = _idle_reservations(search) if search.lasted("reservation") else []
    if not idle:
        return None
    names = [row["name"] for row in idle]
    kept_out = search.affected(
        f"""select job_id, arg_max(rule, seconds) as rule, sum(seconds) as seconds, sum(seconds * size) as cost
            from {search.theirs("cause_seconds")} spent join {search.jobs} using (job_no)
            where spent.cause = 'reservation' and list_contains($names, rule) group by job_no, job_id""",
        most="seconds",
        names=names,
    )
    shares = {row["name"]: row["idle_share"] for row in idle}
    return Finding(
        f"{kept_out.jobs} waited {kept_out.longest} for nodes that stood idle in {_reservations(names)}.",
        f"Lend {_reservations(names[:1])} to other jobs while it is idle, or shorten it.",
        replace(kept_out, cost=sum(row["idle"] for row in idle)),
        lambda row: (
            f"waited {duration(row['seconds'])} for reservation {row['rule']}, "
            f"which was {shares[row['rule']]:.0%} idle"
        ),
        [_described(row) for row in idle[:_NAMED]],
        {"lend.reservations": names[:1]},
    )


def _idle_reservations(search: Search) -> list[Row]:
    """Each is judged from the first wait for it to the last. Maintenance is meant to be idle."""
    size = search.size
    return search.rows(f"""
        with wanted as (
            select rule as name, min(began_at) as since, max(ended_at) as until from {search.theirs("caused")}
            where cause = 'reservation' group by rule having sum(ended_at - began_at) >= $min_seconds
        ), reserved as materialized (
            select name, tenants, owners, unnest(nodes) as node,
                greatest(began_at, since) as began, least(coalesce(ended_at, until), until) as ended
            from internal.reservations join wanted using (name)
            where cluster = $cluster and maintenance is not true and began < ended
        ), sizes as (
            select name as node, max({size}) as size from internal.machines where cluster = $cluster group by name
        ), used as (
            select name, sum(h.{size} * (least(h.released_at, ended) - greatest(h.began_at, began))) as used
            from reserved r join internal.holdings h on h.node = r.node and h.began_at < ended and h.released_at > began
            where h.cluster = $cluster and h.began_at < {search.store.as_of + 1:d} and h.released_at > {search.began:d}
            group by name
        )
        select name, count(distinct node) as nodes, coalesce(any_value(tenants), any_value(owners)) as users,
            (sum(size * (ended - began)) - coalesce(any_value(used), 0))::double as idle,
            idle / nullif(sum(size * (ended - began)), 0) as idle_share
        from reserved join sizes using (node) left join used using (name)
        group by name having idle_share >= $idle_share order by idle desc, name""")


def _reservations(names: list[str]) -> str:
    return f"reservation{'s' * (len(names) > 1)} {listing(names)}"


def _described(row: Row) -> str:
    users = f" for {listing(row['users'])}" if row["users"] else ""
    return (
        f"Reservation {row['name']} set {count(row['nodes'], 'node')} aside{users}, "
        f"and was {row['idle_share']:.0%} idle while others waited."
    )


DETECTOR = Detector(
    pattern="idle_reservation",
    title="Idle reservation",
    find=find,
    thresholds={"min_seconds": 20, "idle_share": 0.5},
    in_diagnosis=True,
    cost_is="reserved and unused",
    stage="rules",
    owner=PLATFORM,
    rollback="Roll back if a job of the reservation's own users has to wait for a borrower.",
)
