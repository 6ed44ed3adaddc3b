"""Patterns on top of causes, for one job or for a period. docs/findings.md describes each."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from waitlens.findings.detectors import DETECTORS
from waitlens.findings.finding import Detector, Finding
from waitlens.findings.search import Search, of_job, of_period
from waitlens.model.settings import Settings
from waitlens.store.open import Store

_STORIES = 3


def default_thresholds() -> dict[str, dict[str, float]]:
    return {detector.pattern: dict(detector.thresholds) for detector in DETECTORS}


def for_job(store: Store, job_no: int, settings: Settings) -> list[dict[str, Any]]:
    """The costliest first. A job that nothing held up has none."""
    search = of_job(store, job_no)
    job = search.job
    if job is None or (job.cause is None and job.attempts == 1):
        return []
    return _ranked(search, settings)


def for_period(store: Store, began: int, ended: int, settings: Settings) -> list[dict[str, Any]]:
    """Of the jobs first submitted in [began, ended), the costliest first."""
    return _ranked(of_period(store, began, ended), settings)


def _ranked(search: Search, settings: Settings) -> list[dict[str, Any]]:
    found = sorted(_found(search, settings), key=lambda pair: -pair[0].weight * (pair[1].affected.cost or 0))
    return [_document(search, detector, finding) for detector, finding in found]


def _found(search: Search, settings: Settings) -> Iterator[tuple[Detector, Finding]]:
    for detector in DETECTORS:
        thresholds = {**detector.thresholds, **settings.thresholds.get(detector.pattern, {})}
        if search.job and not detector.in_diagnosis:
            continue
        if finding := detector.find(replace(search, thresholds=thresholds)):
            yield detector, finding


def _document(search: Search, detector: Detector, finding: Finding) -> dict[str, Any]:
    affected, summary, evidence = finding.affected, finding.summary, list(finding.evidence)
    if story := finding.story:
        if search.job:
            summary = f"It {story(affected.worst[0])}."
        else:
            evidence += [f"Job {row['job_id']} {story(row)}." for row in affected.worst[:_STORIES]]
    # One job without GPUs is measured in CPUs, even on a cluster whose reports count GPUs.
    cost = None if search.job and search.size != "gpus" else affected.cost
    if cost:
        evidence.append(f"The cost is {search.hours(cost)} {detector.cost_is}.")
    return {
        "pattern": detector.pattern,
        "title": detector.title,
        "summary": summary,
        "jobs": [row["job_id"] for row in affected.worst],
        "job_count": affected.count,
        "gpu_hours": None if cost is None else round(cost / 3600, 4),
        "cost_is": detector.cost_is,
        "evidence": evidence,
        "owner": detector.owner,
        "advice": finding.advice,
        "changes": finding.changes,
    }
