"""The document that `diagnose --json` prints. docs/diagnose.md describes its keys."""

from dataclasses import asdict
from datetime import datetime, tzinfo
from typing import Any

from waitlens.diagnosis import history, losses, rank
from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.diagnose import Diagnosis
from waitlens.diagnosis.evidence import proofs
from waitlens.diagnosis.job import Life
from waitlens.diagnosis.reference import Reference
from waitlens.diagnosis.responsibility import responsibility
from waitlens.explain.diagnosis import circumstances, evidence, testing
from waitlens.explain.diagnosis.advice import WHO, advice
from waitlens.explain.diagnosis.beside import Beside, Told
from waitlens.explain.diagnosis.summary import reason, summary
from waitlens.explain.language import _
from waitlens.explain.vocabulary import COVERAGE
from waitlens.model.stretch import Blocker, Blockers, Moment

SCHEMA_VERSION = 1
_NODES = 8
_OVERTAKERS = 10
_UNITS = {"gpus": "GPUs", "cpus": "CPUs"}
_JOB_FIELDS = (
    *("job_key", "name", "tenant", "owner", "queue", "qos", "priority", "state", "ended_by"),
    *("gpus", "gpu_model", "nodes", "cpus", "memory_mb", "time_limit"),
    *("submitted_at", "started_at", "ended_at", "wait_seconds", "wait_is_lower_bound"),
)


def document(diagnosis: Diagnosis, beside: Beside) -> Told:
    life, delay, now, reference = diagnosis.life, diagnosis.delay, diagnosis.now, diagnosis.reference
    told = {
        "schema_version": SCHEMA_VERSION,
        "cluster": life.store.cluster,
        "exported_at": life.store.as_of,
        "job": job(life),
        "same_id": [job(other) for other in diagnosis.namesakes],
        "array_tasks": diagnosis.match.array_tasks or None,
        "segments": life.job.segments,
        "verdict": _verdict(diagnosis),
        "reference": reference and _reference(life, reference),
        "now": now and _now(diagnosis, now),
        "forecast": beside.forecast
        and beside.forecast | {"scheduler_expects_at": life.attempts[-1].expected_at},
        "advice": _advice(diagnosis, beside),
        "what_if": beside.what_if,
        "first_block": diagnosis.first_block and asdict(diagnosis.first_block),
        "chain": [_link(link) for link in diagnosis.chain],
        **_circumstances(diagnosis, delay),
        "caveats": {
            "assumptions": evidence.assumptions(diagnosis),
            "unseen_segments": life.unseen_segments,
            "missing_sources": [
                {"source": key, "summary": _(COVERAGE[key])} for key in diagnosis.caveats.missing_sources
            ],
        },
        "warnings": evidence.warnings(diagnosis),
        "findings": beside.findings,
        "history": _history(diagnosis),
        "manual_actions": [
            _without(event._asdict(), "attempt_no", "factors") for event in life.manual_actions
        ],
        **_losses(life),
        "stretches": [asdict(stretch) for stretch in life.stretches],
    }
    return {key: _dated(key, value, life.store.zone) for key, value in told.items()}


def job(life: Life) -> Told:
    told = {"id": life.job.job_id} | {name: getattr(life.job, name) for name in _JOB_FIELDS}
    told |= {"attempts": len(life.attempts), "asked_model": life.attempts[-1].gpu_model}
    told |= {"scheduler_reason": life.job.reason, "as_typed": life.typed._asdict(), "grown_by": life.growth}
    return {key: _dated(key, value, life.store.zone) for key, value in told.items()}


def _verdict(diagnosis: Diagnosis) -> Told:
    delay, found = diagnosis.delay, diagnosis.confirmation
    test = {
        "outcome": "confirmed" if found else "untested",
        "summary": testing.test(diagnosis),
        "after": found.turn._asdict() if found and found.turn else None,
    }
    blockers = delay.blockers if delay else Blockers([], 0)
    return _explanation(diagnosis, delay, blockers) | {"summary": summary(diagnosis), "test": test}


def _now(diagnosis: Diagnosis, delay: Delay) -> Told:
    """A delay that lasts, with the jobs that are still in the way."""
    return _explanation(diagnosis, delay, delay.blockers_then) | {
        "summary": reason(delay),
        "began_at": delay.focus.began_at,
        "as_of": delay.focus.ended_at,
        "seconds": delay.focus.seconds,
        "is_advised_on": diagnosis.pressing is delay,
    }


def _explanation(diagnosis: Diagnosis, delay: Delay | None, blockers: Blockers) -> Told:
    return {
        "segment": delay and delay.segment,
        "cause": delay and delay.cause,
        "seconds": delay.seconds if delay else 0,
        "evidence": delay and delay.mostly("evidence"),
        "assumes": delay.assumes if delay else [],
        "rule": delay and delay.rule,
        "why": delay and delay.why,
        "otherwise": delay and delay.mostly("otherwise"),
        "blockers": [_blocker(delay, blocker) for blocker in blockers.heaviest] if delay else [],
        "blocker_count": blockers.count,
        "moment": _moment(delay, delay.moment) if delay and delay.moment else None,
        "proof": _proofs(diagnosis, delay) if delay else [],
        "suspects": [testing.doubt(diagnosis.life, each)._asdict() for each in diagnosis.suspects(delay)],
    }


def _proofs(diagnosis: Diagnosis, delay: Delay) -> list[Told]:
    return [
        {"source": each.source, "line": each.line, "summary": evidence.proof(diagnosis, delay, each)}
        for each in proofs(delay)
    ]


def _blocker(delay: Delay, blocker: Blocker) -> Told:
    return {
        "job": blocker.job_id,
        **{
            name: getattr(blocker, name)
            for name in ("tenant", "owner", "priority", "gpus", "seconds", "gpu_seconds")
        },
        "cpus": None if blocker.gpus else blocker.cpus,
        "began_at": blocker.since,
        "ended_at": blocker.until,
        "due_at": blocker.due_at,
        "nodes": blocker.nodes[:_NODES],
        "node_count": len(blocker.nodes),
    }


def _moment(delay: Delay, moment: Moment) -> Told:
    return {
        **{name: getattr(moment, name) for name in ("at", "wanted", "free", "largest", "free_elsewhere")},
        "unit": _UNITS.get(moment.unit, moment.unit),
        "nodes": [
            {
                "verdict": key,
                "summary": evidence.node_verdict(delay, moment, key),
                "count": len(names),
                "examples": names[:_NODES],
            }
            for key, names in moment.nodes_by_verdict.items()
        ],
        "rule_hits": [asdict(hit) | {"summary": evidence.rule_hit(delay, hit)} for hit in delay.rule_hits],
    }


def _advice(diagnosis: Diagnosis, beside: Beside) -> Told:
    advised = advice(diagnosis.pressing, beside.what_if)
    steps = [
        {
            "party": step.party,
            "who": _(WHO[step.party]),
            "action": step.action,
            "tested": step.replayed is not None,
            "command": step.command and step.command.do,
            "undo": step.command and step.command.undo,
        }
        for step in advised.do
    ]
    return {"do": steps, "would_not_help": [each._asdict() for each in advised.would_not_help]}


def _link(delay: Delay) -> Told:
    own = {name: getattr(delay, name) for name in ("cause", "seconds", "rule")}
    return {
        "job": delay.life.job.job_id,
        "tenant": delay.life.job.tenant,
        **own,
        "summary": circumstances.link(delay),
    }


def _circumstances(diagnosis: Diagnosis, delay: Delay | None) -> Told:
    if delay is None or (crowd := diagnosis.crowd) is None:
        return dict.fromkeys(("crowd", "responsibility", "rank"))
    party, own, lead = responsibility(delay), rank.rank(delay.life, delay.instant), rank.lead(delay)
    return {
        "crowd": _without(crowd._asdict(), "others")
        | crowd.others._asdict()
        | _titled(*circumstances.who_else(delay, crowd)),
        "responsibility": party._asdict() | _titled(*circumstances.whose(delay, party)),
        "rank": own._asdict() | {"behind": lead and lead._asdict() | {"summary": circumstances.lead(lead)}},
    }


def _history(diagnosis: Diagnosis) -> Told:
    largest = diagnosis.overtakers
    overtaken = largest and {
        "count": sum(largest[0].by_reason.values()),
        "by_reason": largest[0].by_reason,
        "jobs": [_without(each._asdict(), "by_reason") for each in largest[:_OVERTAKERS]],
        "summary": circumstances.overtaken(largest),
    }
    return {
        "places": [place._asdict() for place in diagnosis.places],
        "overtaken": overtaken or None,
        "skips": [each._asdict() for each in history.skips(diagnosis.life)],
    }


def _losses(life: Life) -> Told:
    lost, gang = losses.preemptions(life), losses.partial_gang(life)
    each = [one._asdict() for one in lost.each] if lost else []
    return {
        "preemptions": lost
        and lost._asdict() | {"count": len(each), "each": each, "summary": circumstances.preempted(lost)},
        "partial_gang": gang and gang._asdict() | {"summary": circumstances.idle_gang(gang)},
    }


def _reference(life: Life, reference: Reference) -> Told:
    parted = reference.first_divergence
    return {
        "job": job(reference.life),
        "segments": reference.life.job.segments,
        "first_divergence": parted and parted._asdict() | {"summary": circumstances.divergence(life, parted)},
        "differences": [each._asdict() for each in reference.differences],
        "chosen": reference.chosen,
    }


def _titled(title: str, why: str) -> Told:
    return {"title": title, "why": why}


def _without(row: Told, *keys: str) -> Told:
    return {name: value for name, value in row.items() if name not in keys}


def _dated(key: str, value: Any, zone: tzinfo) -> Any:
    """Epoch seconds, known by their key, become ISO 8601 in the cluster's zone."""
    if isinstance(value, dict):
        return {name: _dated(name, item, zone) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_dated(key, item, zone) for item in value]
    if isinstance(value, int) and (key.endswith("_at") or key in ("at", "as_of", "starts_by")):
        return datetime.fromtimestamp(value, zone).isoformat()
    return value
