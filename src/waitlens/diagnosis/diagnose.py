"""Puts a diagnosis together: the document that `diagnose --json` prints and the reports draw."""

from dataclasses import asdict
from datetime import datetime, tzinfo
from typing import Any

from waitlens.diagnosis import evidence, losses, reference
from waitlens.diagnosis.advice import advice
from waitlens.diagnosis.chain import chain
from waitlens.diagnosis.crowd import crowd
from waitlens.diagnosis.delay import Delay, longest_delay
from waitlens.diagnosis.history import history
from waitlens.diagnosis.job import Life
from waitlens.diagnosis.lanes import lanes as lanes_of
from waitlens.diagnosis.lookup import Match, find_job
from waitlens.diagnosis.responsibility import responsibility
from waitlens.diagnosis.summary import present, summary
from waitlens.findings import for_job
from waitlens.model.settings import Settings
from waitlens.model.stretch import Stretch
from waitlens.store.open import Store
from waitlens.timeline.site import load_site

Diagnosis = dict[str, Any]

SCHEMA_VERSION = 1
_NAMESAKES = 10
_JOB_FIELDS = (
    *("job_key", "name", "tenant", "owner", "queue", "qos", "priority", "state", "ended_by"),
    *("gpus", "gpu_model", "nodes", "cpus", "memory_mb", "time_limit"),
    *("submitted_at", "started_at", "ended_at", "wait_seconds", "wait_is_lower_bound"),
)


def diagnose(
    store: Store,
    job: str | Match,
    settings: Settings,
    *,
    against: str | Match | None = None,
    what_if: bool = False,
    lanes: bool = False,
    compact: bool = False,
) -> Diagnosis:
    """docs/diagnose.md describes the keys.

    `lanes` adds what the swimlanes draw. `compact` keeps to the verdict, the reference and compact lanes.
    """
    match, shortest = _matched(store, job), settings.min_cause_seconds
    life = Life(load_site(store), match.job_no)
    delay = longest_delay(life, life.stretches, shortest)
    normal = life.of(_matched(store, against).job_no) if against else reference.normal_job(life, delay)
    attempts = {"attempts": len(life.attempts), "asked_model": life.attempts[-1].gpu_model}
    document: Diagnosis = {
        "schema_version": SCHEMA_VERSION,
        "cluster": store.cluster,
        "exported_at": store.as_of,
        "job": _job(life) | attempts | {"scheduler_reason": life.job.reason},
        "same_id": [_job(life.of(job_no)) for job_no in match.namesakes[:_NAMESAKES]],
        "array_tasks": match.array_tasks or None,
        "segments": life.job.segments,
        "verdict": evidence.verdict(delay, summary(life, delay)),
        "reference": normal and _reference(life, normal, shortest) | {"chosen": against is not None},
    }
    if not compact:
        document |= _outlook(life, delay, what_if) | _circumstances(life, delay, settings)
    if lanes:
        document["lanes"] = lanes_of(life, delay, normal, compact=compact)
    return {key: _dated(key, value, store.zone) for key, value in document.items()}


def _outlook(life: Life, delay: Delay | None, what_if: bool) -> Diagnosis:
    """What holds the job now, when it will start, and what would help."""
    current = _current(life, delay)
    pressing = current if delay and current and _can_be_cleared(current) else delay
    what_ifs = _what_ifs(life) if what_if else None
    return {
        "now": current and evidence.now(current, present(current)) | {"is_advised_on": pressing is current},
        "forecast": _forecast(life) if life.job.state == "pending" else None,
        "advice": advice(pressing, what_ifs),
        "what_if": what_ifs,
    }


def _circumstances(life: Life, delay: Delay | None, settings: Settings) -> Diagnosis:
    shortest = settings.min_cause_seconds
    return {
        "first_block": evidence.first_block(life, shortest),
        "chain": chain(delay, shortest) if delay else [],
        "crowd": crowd(delay, shortest) if delay else None,
        "responsibility": responsibility(delay) if delay else None,
        "caveats": evidence.caveats(life, delay),
        "warnings": evidence.warnings(life, delay),
        "findings": for_job(life.store, life.job_no, settings),
        "history": history(life),
        "manual_actions": [_without(asdict(event), "attempt_no") for event in life.manual_actions],
        "preemptions": losses.preemptions(life),
        "partial_gang": losses.partial_gang(life),
        "stretches": [_stretch(stretch) for stretch in life.stretches],
    }


def _matched(store: Store, job: str | Match) -> Match:
    return find_job(store, job) if isinstance(job, str) else job


def _job(life: Life) -> dict[str, Any]:
    return {"id": life.job.job_id} | {name: getattr(life.job, name) for name in _JOB_FIELDS}


def _stretch(stretch: Stretch) -> dict[str, Any]:
    return {name: getattr(stretch, name) for name in Stretch.__slots__}


def _without(row: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in row.items() if name != key}


def _current(life: Life, delay: Delay | None) -> Delay | None:
    stretch = life.ongoing
    if stretch is None or stretch.cause is None:
        return None
    return delay if delay and delay.is_ongoing else Delay(life, stretch.cause, [stretch])


def _can_be_cleared(current: Delay) -> bool:
    """A job that still waits is helped by acting on its present cause rather than on its longest."""
    return current.life.job.state == "pending" and current.cause not in ("scheduler_latency", "unknown")


def _what_ifs(life: Life) -> dict[str, Any]:
    from waitlens.replay.what_if import what_if  # most diagnoses need no replay, and start faster without

    return what_if(life.store, life.job_no)


def _forecast(life: Life) -> dict[str, Any]:
    from waitlens.replay.forecast import forecast

    return forecast(life.store, life.job_no)


def _reference(life: Life, normal: Life, shortest: int) -> dict[str, Any]:
    return {
        "job": _job(normal),
        "segments": normal.job.segments,
        "first_divergence": reference.first_divergence(life, normal, shortest),
        "differences": reference.differences(life, normal),
    }


def _dated(key: str, value: Any, zone: tzinfo) -> Any:
    """Epoch seconds, known by their key, become ISO 8601 in the cluster's zone."""
    if isinstance(value, dict):
        return {name: _dated(name, item, zone) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_dated(key, item, zone) for item in value]
    if isinstance(value, int) and (key.endswith("_at") or key in ("at", "as_of", "starts_by")):
        return datetime.fromtimestamp(value, zone).isoformat()
    return value
