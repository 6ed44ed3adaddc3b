"""The evidence for a delay, and the limits of what the sources can tell."""

from dataclasses import asdict
from typing import Any

from waitlens.diagnosis.delay import Delay, seconds_by
from waitlens.diagnosis.job import Life
from waitlens.diagnosis.phrases import allowance, amount, unit_name
from waitlens.model.stretch import Blocker, Blockers, Moment, RuleHit
from waitlens.model.vocabulary import ASSUMPTIONS, COVERAGE
from waitlens.timeline.confirming import confirmation
from waitlens.timeline.suspects import SETTLED_BY, missing_sources, suspects

_NODES = 8
_VERDICTS = {
    "model": "another GPU model",
    "selector": "ruled out by features or selectors",
    "taint": "a taint that it does not tolerate",
    "too_small": "too small even when empty",
    "outside_reservation": "outside its reservation",
    "unavailable": "drained, down or cordoned",
    "reserved": "reserved",
    "unreleased": "still held by an ended job",
    "gpus": "too few free GPUs",
    "cpus": "too few free CPUs",
    "memory": "too little free memory",
    "other": "too little of another resource",
    "other_owner": "kept to another owner",
    "fits": "had room",
}


def verdict(delay: Delay | None, summary: str) -> dict[str, Any]:
    return _explanation(delay, delay.blockers if delay else Blockers([], 0), summary) | _tested(delay)


def _tested(delay: Delay | None) -> dict[str, Any]:
    if delay is None:
        return {"test": None, "suspects": []}
    life = delay.life
    found = confirmation(life.site, life.job_no, life.stretches, delay.cause)
    doubts = suspects(life.site, life.job_no, delay.focus) if delay.cause == "unknown" else []
    turn = found and found.turn
    return {
        "test": {"outcome": "confirmed" if found else "untested", "after": turn and turn._asdict()},
        "suspects": [{"kind": each.kind, "name": each.name} for each in doubts],
    }


def now(delay: Delay, summary: str) -> dict[str, Any]:
    """A delay that lasts, with the jobs that are still in the way."""
    lasting = {
        "began_at": delay.focus.began_at,
        "as_of": delay.focus.ended_at,
        "seconds": delay.focus.seconds,
    }
    return _explanation(delay, delay.blockers_then, summary) | lasting


def _explanation(delay: Delay | None, blockers: Blockers, summary: str) -> dict[str, Any]:
    return {
        "segment": delay and delay.segment,
        "cause": delay and delay.cause,
        "seconds": delay.seconds if delay else 0,
        "evidence": delay and delay.mostly("evidence"),
        "assumes": delay.assumes if delay else [],
        "rule": delay and delay.rule,
        "otherwise": delay and delay.mostly("otherwise"),
        "blockers": _blockers(delay.life, blockers.heaviest) if delay else [],
        "blocker_count": blockers.count,
        "moment": _moment(delay.moment) if delay and delay.moment else None,
        "summary": summary,
    }


def _blockers(life: Life, blockers: list[Blocker]) -> list[dict[str, Any]]:
    """One without GPUs is measured in CPUs."""
    numbers = [blocker.job_no for blocker in blockers if not blocker.gpus]
    query = f"select job_no, cpus from internal.jobs where job_no in ({', '.join(map(str, numbers))})"
    cpus = dict(life.store.rows(query)) if numbers else {}
    return [_blocker(blocker, cpus.get(blocker.job_no)) for blocker in blockers]


def _blocker(blocker: Blocker, cpus: float | None) -> dict[str, Any]:
    return {
        "job": blocker.job_id,
        "tenant": blocker.tenant,
        "owner": blocker.owner,
        "priority": blocker.priority,
        "gpus": blocker.gpus,
        "cpus": cpus,
        "seconds": blocker.seconds,
        "gpu_seconds": blocker.gpu_seconds,
        "began_at": blocker.since,
        "ended_at": blocker.until,
        "due_at": blocker.due_at,
        "nodes": blocker.nodes[:_NODES],
        "node_count": len(blocker.nodes),
    }


def _moment(moment: Moment) -> dict[str, Any]:
    return {
        "at": moment.at,
        "unit": unit_name(moment.unit),
        "wanted": moment.wanted,
        "free": moment.free,
        "largest": moment.largest,
        "free_elsewhere": moment.free_elsewhere,
        "nodes": [
            {"verdict": key, "summary": words, "count": len(names), "examples": names[:_NODES]}
            for key, words in _VERDICTS.items()
            if (names := moment.nodes_by_verdict.get(key))
        ],
        "rule_hits": [_rule_hit(hit) for hit in moment.rule_hits],
    }


def _rule_hit(hit: RuleHit) -> dict[str, Any]:
    used = "" if hit.per in ("job", "node") else f"{amount(hit.used, hit.resource)} in use, "
    lent = f"{amount(hit.lent, hit.resource)} lent out, " if hit.lent else ""
    return asdict(hit) | {
        "summary": f"{allowance(hit)}: {used}{lent}{amount(hit.wanted, hit.resource)} wanted"
    }


def first_block(life: Life, min_seconds: int) -> dict[str, Any] | None:
    """The first stretch that a source records or rebuilt state proves, of a cause that amounts to something."""
    totals = seconds_by(life.stretches, "cause")
    for stretch in life.stretches:
        if stretch.cause not in (None, "unknown") and totals[stretch.cause] >= min_seconds:
            return asdict(stretch)
    return None


def warnings(life: Life, delay: Delay | None) -> list[str]:
    """Faults in the job's own records."""
    told = []
    if life.clock_faults:
        told.append("Its recorded times run backwards, as when clocks change, so its wait is not reliable.")
    if delay and delay.was_edited:
        told.append("It was edited while it waited, and its whole wait is judged by its last request.")
    return told


def caveats(life: Life, delay: Delay | None) -> dict[str, Any]:
    """What the answer assumes, which segments nobody saw, and which sources would tell."""
    assumes = _assumes(delay) if delay else []
    missing = [SETTLED_BY[assumption] for assumption in assumes if assumption in SETTLED_BY]
    if delay and "last_reason_held" in assumes and "limits" not in life.site.covered(delay.instant):
        missing.insert(0, "limits")
    if delay is None:
        missing += life.unseen_segments
    elif delay.cause == "unknown":
        missing += missing_sources(life.site, delay.focus)
    return {
        "assumptions": [ASSUMPTIONS.get(assumption, assumption) for assumption in assumes],
        "unseen_segments": life.unseen_segments,
        "missing_sources": [{"source": key, "summary": COVERAGE[key]} for key in dict.fromkeys(missing)],
    }


def _assumes(delay: Delay) -> list[str]:
    """A recorded cause does not rest on the picture of the nodes, but the figures beside it do."""
    shows_nodes = delay.moment is not None and delay.moment.nodes_by_verdict
    is_inferred = shows_nodes and "nodes" not in delay.life.site.covered(delay.instant)
    unsaid = is_inferred and "nodes" not in map(SETTLED_BY.get, delay.assumes)
    return [*delay.assumes, "nodes_inferred"] if unsaid else delay.assumes
