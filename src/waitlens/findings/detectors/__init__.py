"""One detector per file. To add one, write its DETECTOR and name its module here."""

from waitlens.findings.detectors import (
    borrowing_not_returned,
    idle_reservation,
    partial_gang,
    preemption_loop,
    priority_inversion,
    starvation,
)

DETECTORS = tuple(
    module.DETECTOR
    for module in (
        starvation,
        priority_inversion,
        preemption_loop,
        idle_reservation,
        borrowing_not_returned,
        partial_gang,
    )
)
