"""One detector per file. To add one, write its DETECTOR and name its module here."""

from importlib import import_module

from waitlens.findings.finding import Detector

_PATTERNS = (
    "starvation",
    "priority_inversion",
    "preemption_loop",
    "idle_reservation",
    "borrowing_not_returned",
    "partial_gang",
    "head_of_line_blocking",
    "small_jobs_block_large",
    "priority_inflation",
    "expired_exception",
    "rule_never_hit",
    "twin_queues",
    "tight_quota",
    "idle_quota",
    "borrowed_quota",
    "oversized_request",
    "loose_time_limits",
    "stale_pending",
    "resubmission_churn",
    "slow_preparation",
    "slow_release",
    "structural_change",
)

DETECTORS: tuple[Detector, ...] = tuple(import_module(f"{__name__}.{name}").DETECTOR for name in _PATTERNS)
