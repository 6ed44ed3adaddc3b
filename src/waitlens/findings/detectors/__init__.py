"""The detectors, by topic. Each topic has its queries in store/reads/findings, and its words in explain/findings."""

from waitlens.findings.detectors import contention, habits, quotas, rules, shapes, trend

DETECTORS = tuple(
    each for topic in (contention, quotas, rules, shapes, habits, trend) for each in topic.DETECTORS
)
