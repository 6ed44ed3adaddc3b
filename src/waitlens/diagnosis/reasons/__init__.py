"""Why a job waited, as one clause for each cause. A clause claims only what its evidence shows."""

from waitlens.diagnosis.delay import Delay
from waitlens.diagnosis.phrases import either
from waitlens.diagnosis.reasons import resources, rules
from waitlens.diagnosis.reasons.grammar import Tense, brief

_WHY_UNKNOWN = {
    "jobs_hidden": "other users' jobs are hidden from the export",
    "outside_coverage": "the sources do not list every job of that period",
    "no_nodes": "nothing says how large the cluster is",
    "nodes_disagree": "it started although it fits on no known nodes, so the node list is wrong",
}


def reason(delay: Delay) -> str:
    """For a cause of the three waiting segments."""
    clause = (rules.CLAUSES | resources.CLAUSES).get(delay.cause, _unknown)
    return clause(delay, Tense(present=delay.is_ongoing))


def _unknown(delay: Delay, tense: Tense) -> str:
    if delay.segment == "submission":
        return f"it {tense.was} not eligible yet; no source says whether for a hold, a dependency or a begin time"
    for assumption, why in _WHY_UNKNOWN.items():
        if assumption in delay.focus.assumes:
            return f"the cause is unknown: {why}"
    why = brief(delay.detail or "nothing in the sources explains it", 160)
    suspects = f"; {either(delay.unseen_obstacles)} could explain it" if delay.unseen_obstacles else ""
    return f"the cause is unknown: {why}{suspects}"
