"""What the messages of schedulers and autoscalers mean."""

import re
from functools import lru_cache
from typing import NamedTuple


class Meaning(NamedTuple):
    cause: str
    why: str | None = None
    firm: bool = False  # rebuilt state could not find it out
    rule: str | None = None
    clause: str = ""  # the part of the message that tells


_OVER_QUOTA = Meaning("quota", "not_admitted")
# First match wins. A group `rule` names the rule.
_MEANINGS = [
    (re.compile(pattern), meaning)
    for pattern, meaning in (
        (r"(?:Local|Cluster)Queue (?P<rule>\S+) doesn't exist", Meaning("policy", "queue_missing", True)),
        (r"LocalQueue (?P<rule>\S+) is inactive", Meaning("policy", "queue_stopped", True)),
        (r"namespace doesn't match|resources? .* unavailable in ClusterQueue", Meaning("policy", firm=True)),
        (r"Admission is gated by: (?P<rule>[^,\s]+)", Meaning("approval", "gated", True)),
        (
            r"waiting for all admitted workloads",
            Meaning("policy", "others_not_ready", True, "blockAdmission"),
        ),
        (r"ClusterQueue (?P<rule>\S+) is inactive|queue .*is not open", Meaning("policy", "queue_stopped")),
        (r'topology "(?P<rule>[^"]+)" (?:doesn.t allow to fit|allows to fit only)', Meaning("topology")),
        (r"insufficient unused quota|no longer fits after processing", _OVER_QUOTA),
        (r"> maximum capacity", Meaning("policy")),
        (r"insufficient quota|resource quota insufficient", Meaning("quota")),
        (r"flavor \S+ doesn't match node affinity|untolerated taint .* in flavor", Meaning("constraint")),
        (r"resource in cluster is overused", Meaning("capacity")),
        # KAI, YuniKorn, and the ElasticQuota of scheduler-plugins.
        (r"workload is over quota.* but (?P<rule>\S+) quota is", _OVER_QUOTA),
        (r"(?P<rule>[\w.-]+) quota has reached the allowable limit", _OVER_QUOTA),
        (r"does not fit in queue '(?P<rule>[^']+)'|queue quota has been exceed", _OVER_QUOTA),
        (r"because ElasticQuota (?P<rule>\S+) is more than|total ElasticQuota used", _OVER_QUOTA),
        # Autoscalers.
        (r"triggered scale-up|Pod should schedule on: nodeclaim/", Meaning("capacity", "node_coming")),
        (
            r"max node group size reached|max (?:cluster|total) .* reached|(?:exceed limits|exhausted) for nodepool",
            Meaning("capacity", "pool_at_limit"),
        ),
        (r"didn't trigger scale-up|Failed to schedule pod", None),
        # kube-scheduler tests most of these only on the nodes that have room.
        (r"pods? anti-affinity", Meaning("topology", rule="podAntiAffinity")),
        (r"pod affinity", Meaning("topology", rule="podAffinity")),
        (r"topology spread", Meaning("topology", rule="topologySpreadConstraints")),
        (r"free ports", Meaning("topology", rule="hostPort")),
        (
            r"volume node affinity|PersistentVolume's node affinity|available volume zone",
            Meaning("constraint"),
        ),
        (r'persistentvolumeclaim "(?P<rule>[^"]+)" not found', Meaning("dependency", "volume_missing", True)),
        (r"CardInsufficient|CardTimeSlicingExhausted", Meaning("capacity")),  # HAMi looks at each card
        (
            r"(?i)persistentvolumeclaim|resourceclaim|enough sibling pods",
            Meaning("unknown"),
        ),  # the words tell
        (r"were unschedulable", Meaning("node_unavailable")),
        (r"Insufficient|Too many pods|cannot allocate all claims", None),  # many causes give these words
        (r"didn't match (?:Pod's )?node (?:affinity|selector)", Meaning("constraint")),
    )
]
_HISTOGRAM = re.compile(r"(\d+/\d+ nodes are available: )(\d+ .*?)\.?")
_NEXT_CLAUSE = re.compile(r", (?=\d+ )")
# Of a histogram's clauses, the later in this list the less it tells. Any other tells most.
_COMMONPLACE = [
    re.compile(pattern)
    for pattern in (
        r"Insufficient \S+/",
        r"Insufficient",
        r"Too many pods",
        r"unschedulable",
        r"taint",
        r"Pod's node",
    )
]


@lru_cache(maxsize=2**10)
def meaning_of(message: str) -> Meaning | None:
    for pattern, meaning in _MEANINGS:
        if match := pattern.search(message):
            clause = next((part for part in _clauses(message) if pattern.search(part)), message)
            rule = match.groupdict().get("rule")
            return meaning and meaning._replace(rule=rule or meaning.rule, clause=clause)
    return None


@lru_cache(maxsize=2**10)
def telling_first(message: str) -> str:
    """kube-scheduler sorts its reasons as text. In this order, a quote that is cut short keeps what tells."""

    def rank(clause: str) -> int:
        return next((place for place, pattern in enumerate(_COMMONPLACE) if pattern.search(clause)), -1)

    match = _HISTOGRAM.fullmatch(message)
    return f"{match[1]}{', '.join(sorted(_clauses(message), key=rank))}." if match else message


def is_an_autoscalers(message: str) -> bool:
    return bool(
        re.search(r"trigger(?:ed)? scale-up|^Failed to schedule pod|schedule on: nodeclaim/", message)
    )


def _clauses(message: str) -> list[str]:
    match = _HISTOGRAM.fullmatch(message)
    return _NEXT_CLAUSE.split(match[2]) if match else []
