"""Preemption or shares? Six properties of the workload, each of which may be unknown."""

from collections.abc import Callable
from typing import Literal

from waitlens.findings.search import Row, Search
from waitlens.model.wording import count, duration, listing

Lean = tuple[Literal["preemption", "shares", "neither"] | None, str]  # None: the data cannot tell

_INTERACTIVE = "interactive|infer|serv(e|ing|ice)|notebook|debug"
_QUICK_RUN, _LONG_RUN = 2 * 3600, 12 * 3600
_FEWEST_PREEMPTED = 10
_FEWEST_LARGE_JOBS = 4  # that must fit at once for the cluster to be divisible


def preemption_or_shares(search: Search) -> Row:
    factors: list[Row] = []
    for name, judge in _FACTORS.items():
        leans, evidence = judge(search)
        factors.append({"factor": name, "leans": leans, "evidence": evidence})
    preemption, shares, unknown = (
        [row["factor"] for row in factors if row["leans"] == lean] for lean in ("preemption", "shares", None)
    )
    answer, sentence = _answer(len(preemption), len(shares), len(unknown))
    sides = {"For preemption": preemption, "For shares": shares, "The data cannot tell": unknown}
    reasons = [f"{label}: {listing(names, len(_FACTORS))}." for label, names in sides.items() if names]
    return {"answer": answer, "summary": " ".join([sentence, *reasons]), "factors": factors}


def _answer(preemption: int, shares: int, unknown: int) -> tuple[str, str]:
    if unknown > len(_FACTORS) / 2:
        return "undecided", "Too little is known to say."
    if abs(preemption - shares) >= 2:
        answer = "preemption" if preemption > shares else "shares"
        return answer, f"The workload points to {answer}."
    if preemption and shares:
        return "both", "The workload points to both: shares between teams, and preemption for urgent work."
    return "undecided", "Too little points either way."


def _interruptibility(search: Search) -> Lean:
    found = search.row(f"""
        select sum(used) filter (coalesce(interruptible, checkpoint_seconds > 0)) / nullif(sum(used), 0) as safe,
            count(coalesce(interruptible, checkpoint_seconds > 0)) as known,
            count(distinct job_no) filter (state = 'preempted') as preempted
        from (select *, held_{search.size} * (ran_until - started_at) as used from {search.theirs("attempts")})""")
    if found["known"]:
        safe = found["safe"] or 0
        evidence = (
            f"{safe:.0%} of the {search.unit}-hours went to jobs that checkpoint or may be interrupted."
        )
        return "preemption" if safe >= 0.3 else "shares", evidence
    if found["preempted"] < _FEWEST_PREEMPTED:
        return None, "No source says which jobs checkpoint or may be interrupted."
    finished = search.row(f"""select avg((state = 'completed')::int) as share from {search.jobs}
        where job_no in (select job_no from internal.attempts where state = 'preempted')""")["share"]
    evidence = f"{finished:.0%} of the {found['preempted']:,} preempted jobs went on to complete."
    return "preemption" if finished >= 0.5 else "shares", evidence


def _latency_needs(search: Search) -> Lean:
    urgent = search.row(f"""
        select avg((deadline is not null or regexp_matches(concat(job_type, ' ', queue), '{_INTERACTIVE}', 'i'))::int)
            as share
        from {search.theirs("attempts")} where attempt = 1""")["share"]
    if not urgent:
        return None, "No job has a deadline, or a type or queue that is named as interactive or serving."
    evidence = (
        f"{urgent:.1%} of the jobs have a deadline, or a type or queue named as interactive or serving."
    )
    return "preemption" if urgent >= 0.05 else "neither", evidence


def _team_structure(search: Search) -> Lean:
    rows = search.rows(f"""select tenant, sum(size * run_seconds) as used from {search.jobs}
        where tenant is not null group by tenant having used > 0 order by used desc, tenant""")
    if not rows:
        return None, "No source says which team a job belongs to."
    largest = rows[0]["used"] / sum(row["used"] for row in rows)
    evidence = f"The {search.unit}-hours went to {count(len(rows), 'tenant')}, {largest:.0%} to the largest."
    if largest >= 0.75:
        return "preemption", f"{evidence} Shares between teams would decide little."
    return "shares" if len(rows) > 2 else "neither", evidence


def _cluster_size(search: Search) -> Lean:
    total = sum(
        getattr(node, search.size) or 0 for node in search.site.fleet.nodes if node.valid_until is None
    )
    large = search.row(f"select quantile_disc(size, 0.99) as size from {search.jobs} where size > 0")["size"]
    if not (total and large):
        return None, "No source gives the cluster's size."
    evidence = (
        f"Its {search.amount(total)} hold {count(total // large, 'large job')} of {search.amount(large)}"
    )
    if total < _FEWEST_LARGE_JOBS * large:
        return "preemption", f"{evidence}: too few to divide between teams."
    return "shares", f"{evidence}: enough to divide between teams."


def _job_mix(search: Search) -> Lean:
    run = search.row(f"""select weighted_avg(run_seconds, size * run_seconds) as run from {search.jobs}
        where size * run_seconds > 0""")["run"]
    if run is None:
        return None, "No job has run."
    evidence = f"The average busy {search.unit} is held by a job that runs {duration(run)}"
    if run >= _LONG_RUN:
        return "preemption", f"{evidence}, so shares alone would take that long to even out."
    if run <= _QUICK_RUN:
        return "shares", f"{evidence}, so shares even out without evicting anyone."
    return "neither", f"{evidence}."


def _isolation(search: Search) -> Lean:
    kept = {
        setting.name
        for setting in search.site.settings
        if setting.key == "guarantee_gpus" and setting.value != "0"
    }
    kept |= {
        held.name
        for held in search.site.reservations
        if held.tenants and not held.maintenance and not held.ended_at
    }
    if kept:
        return (
            "shares",
            f"Capacity is already set aside for {listing(sorted(kept))}, which asks for guarantees.",
        )
    return None, "Logs do not say whether teams need guarantees, or must be kept apart. Ask them."


_FACTORS: dict[str, Callable[[Search], Lean]] = {
    "interruptibility": _interruptibility,
    "latency needs": _latency_needs,
    "team structure": _team_structure,
    "cluster size": _cluster_size,
    "job mix": _job_mix,
    "isolation": _isolation,
}
