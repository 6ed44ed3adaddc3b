"""GPUs that were held without working, and how well time limits serve backfill."""

from waitlens.review.scope import Data, Scope, hours

_DELAYS = {
    "preparation": "process_at - started_at",
    "startup": "first_step_at - process_at",
    "release": "released_at - ran_until",
}
_STARTED = "internal.attempts where cluster = $cluster and started_at >= $began and started_at < $ended"


def overheads(scope: Scope) -> Data:
    delays = [_delay(scope, segment) for segment in _DELAYS]
    known = [delay for delay in delays if delay["attempts"]]
    limits = scope.one(f"""
        select count(*) as attempts, median(used) as median_used, avg((used < 0.1)::int) as under_a_tenth,
            avg((state = 'timeout')::int) as timed_out
        from (select state, (ran_until - started_at) / time_limit as used from {_STARTED}
            and ended_at is not null and time_limit > 0 and state <> 'preempted')""")
    return {
        "delays": known,
        "time_limits": limits if limits["attempts"] else None,
        "backfill_share": scope.one(f"select avg(backfilled::int) as share from {_STARTED}")["share"],
        "missing": [delay["segment"] for delay in delays if not delay["attempts"]],
    }


def _delay(scope: Scope, segment: str) -> Data:
    found = scope.one(f"""
        select count(delay) as attempts, median(delay) as median, quantile_cont(delay, 0.9) as p90,
            max(delay) as max, sum(delay * size) as held
        from (select ({_DELAYS[segment]})::double as delay, held_{{size}} as size from {_STARTED})""")
    return {"segment": segment, "gpu_hours": hours(found.pop("held")), **found}
