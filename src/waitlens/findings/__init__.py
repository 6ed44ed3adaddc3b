"""Patterns on top of causes, for one job or for a period. explain/findings has their words."""

from waitlens.findings.detectors import DETECTORS
from waitlens.findings.finding import Found
from waitlens.findings.scope import Scope, of_job
from waitlens.model.settings import Settings
from waitlens.store.open import Store


def default_thresholds() -> dict[str, dict[str, float]]:
    return {detector.pattern: dict(detector.thresholds) for detector in DETECTORS}


def for_job(store: Store, job_no: int, settings: Settings) -> list[Found]:
    """A job that nothing held up has none."""
    scope = of_job(store, job_no, settings)
    return find(scope) if scope.job and (scope.job.cause or scope.job.attempts > 1) else []


def find(scope: Scope) -> list[Found]:
    """The costliest first. Those of one tenant or queue concern some of its jobs."""
    found = []
    for detector in DETECTORS:
        thresholds = {**detector.thresholds, **scope.settings.thresholds.get(detector.pattern, {})}
        finding = detector.find(scope, thresholds) if detector.in_diagnosis or not scope.job else None
        if finding and (finding.affected or not (scope.job or scope.is_narrowed)):
            found.append(
                Found(
                    detector,
                    finding,
                    scope.size,
                    bool(scope.job),
                    scope.job.accelerator if scope.job else None,
                )
            )
    return sorted(found, key=lambda each: -each.detector.weight * (each.finding.affected.cost or 0))
