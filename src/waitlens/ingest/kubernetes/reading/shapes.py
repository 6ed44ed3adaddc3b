"""What a pod, or the template of one, asks for."""

from collections.abc import Iterator
from typing import Any

from waitlens.ingest.kubernetes import clauses
from waitlens.ingest.kubernetes.objects import EVERY_NAMESPACE, Shape, Term
from waitlens.ingest.kubernetes.reading.values import (
    Json,
    accelerator_in,
    amounts,
    dig,
    labels_of,
    quantity,
    text,
    whole,
)

NODE_STATE_TAINT = "node.kubernetes.io/"  # such taints are outages, so tolerating them says nothing
GPU_PERCENT, GPU_MEMORY = "gpu-percent", "gpu-memory"  # KAI's shares, which annotations ask for
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_SIGNS = {"Gt": ">", "Lt": "<"}


def shape(pod: Json) -> Shape:
    spec, meta = dig(pod, "spec"), dig(pod, "metadata")
    wanted, added = _requests(spec)
    accelerator, containers = accelerator_in(wanted), spec.get("containers") or ()
    selector = clauses.of_labels(labels_of(dig(spec, "nodeSelector")))
    scheduler = text(spec.get("schedulerName"))
    return Shape(
        gpus=round(wanted.pop(accelerator or "", 0)),
        cpus=round(wanted.pop("cpus", 0), 3),
        memory_mb=round(wanted.pop("memory_mb", 0)),
        requires=tuple(sorted({*selector, *node_clauses(dig(spec, "affinity", "nodeAffinity", _REQUIRED))})),
        tolerates=tolerates(spec.get("tolerations") or ()),
        # Kueue's own gates stand for its admission, which the Workload dates.
        gates=tuple(
            name
            for gate in spec.get("schedulingGates") or ()
            if (name := text(gate["name"])) and not name.startswith("kueue.x-k8s.io/")
        ),
        priority=whole(spec.get("priority")),
        priority_class=text(spec.get("priorityClassName")),
        grace=whole(spec.get("terminationGracePeriodSeconds"), 30) or 0,
        limits_only=accelerator is not None
        and not any(accelerator in dig(container, "resources", "requests") for container in containers),
        accelerator=accelerator,
        extras=tuple(
            sorted(each for each in (wanted | _fraction(dig(meta, "annotations"))).items() if each[1])
        ),
        claims=tuple(
            (kind, name)
            for claim in spec.get("resourceClaims") or ()
            for kind in ("ResourceClaim", "ResourceClaimTemplate")
            if (name := text((claim.get("source") or claim).get(f"r{kind[1:]}Name")))
        ),
        scheduler=None if scheduler == "default-scheduler" else scheduler,
        terms=tuple(_terms(spec, dig(meta, "labels"))),
        ports=tuple(sorted(_host_ports(spec))),
        volumes=tuple(
            name
            for volume in spec.get("volumes") or ()
            if (name := text(dig(volume, "persistentVolumeClaim").get("claimName")))
        ),
        added=(round(added.get("cpus", 0), 3), round(added.get("memory_mb", 0))),
    )


def taint(raw: Json) -> str:
    value = text(raw.get("value"))
    return f"{text(raw['key'])}{f'={value}' if value else ''}:{text(raw.get('effect'))}"


def tolerates(tolerations: Any) -> tuple[str, ...]:
    """Each is a clause over a taint's key and value, or "*" for any. After a colon may follow the one effect."""
    found = set()
    for toleration in tolerations:
        key, effect = text(toleration.get("key")), text(toleration.get("effect"))
        if key and key.startswith(NODE_STATE_TAINT):
            continue
        operator = text(toleration.get("operator")) or ""
        value = (
            "" if operator == "Exists" else _SIGNS.get(operator, "=") + (text(toleration.get("value")) or "")
        )
        found.add(f"{key or '*'}{value}{f':{effect}' if effect else ''}")
    return tuple(sorted(found))


def node_clauses(required: Json) -> list[str]:
    terms = [
        [clause for key in ("matchExpressions", "matchFields") for clause in _clauses(term.get(key))]
        for term in required.get("nodeSelectorTerms") or ()
    ]
    return clauses.any_of([term for term in terms if term])  # an empty term matches no node


def is_sidecar(container: Json) -> bool:
    return container.get("restartPolicy") == "Always"


def _clauses(tests: Any) -> Iterator[str]:
    for test in tests or ():
        key, operator = (
            "node" if test["key"] == "metadata.name" else text(test["key"]) or "",
            test["operator"],
        )
        pairs = [f"{key}{_SIGNS.get(operator, '=')}{text(value) or ''}" for value in test.get("values") or ()]
        match operator:
            case "NotIn":
                yield from (f"!{pair}" for pair in pairs)
            case "Exists":
                yield key
            case "DoesNotExist":
                yield f"!{key}"
            case _:
                yield "|".join(pairs)


def _requests(spec: Json) -> tuple[dict[str, float], dict[str, float]]:
    """As the scheduler counts, and the part of it that is not its main containers'.

    Containers and sidecars add up, init containers run one at a time, and the overhead comes on top.
    """
    sidecars: dict[str, float] = {}
    peaks = []
    for container in spec.get("initContainers") or ():
        if is_sidecar(container):
            sidecars = _sum(sidecars, _asked(container))
        else:
            peaks.append(_sum(sidecars, _asked(container)))
    total = dict(sidecars)
    for container in spec.get("containers") or ():
        total = _sum(total, _asked(container))
    for peak in peaks:
        total |= {name: max(value, total.get(name, 0)) for name, value in peak.items()}
    overhead, of_the_pod = amounts(dig(spec, "overhead")), amounts(dig(spec, "resources", "requests"))
    return _sum(total | of_the_pod, overhead), _sum({} if of_the_pod else sidecars, overhead)


def _asked(container: Json) -> dict[str, float]:
    return amounts({**dig(container, "resources", "limits"), **dig(container, "resources", "requests")})


def _sum(one: dict[str, float], other: dict[str, float]) -> dict[str, float]:
    return one | {name: value + one.get(name, 0) for name, value in other.items()}


def _fraction(annotations: Json) -> dict[str, float]:
    devices = quantity(annotations.get("gpu-fraction-num-devices", 1))
    if "gpu-fraction" in annotations:
        return {GPU_PERCENT: round(100 * devices * quantity(annotations["gpu-fraction"]))}
    return {GPU_MEMORY: devices * quantity(annotations["gpu-memory"])} if "gpu-memory" in annotations else {}


def _host_ports(spec: Json) -> set[str]:
    sidecars = filter(is_sidecar, spec.get("initContainers") or ())
    key = "containerPort" if spec.get("hostNetwork") is True else "hostPort"
    return {
        f"{number}/{text(port.get('protocol')) or 'TCP'}".removesuffix("/TCP")
        for container in (*(spec.get("containers") or ()), *sidecars)
        for port in container.get("ports") or ()
        if (number := whole(port.get(key)))
    }


def _terms(spec: Json, labels: Json) -> Iterator[Term]:
    """Only those that a pod cannot do without."""
    rules = [
        (kind, name, rule)
        for kind, name in (("near", "podAffinity"), ("apart", "podAntiAffinity"))
        for rule in dig(spec, "affinity", name, _REQUIRED)
    ]
    rules += (
        ("spread", "topologySpreadConstraints", rule)
        for rule in spec.get("topologySpreadConstraints") or ()
        if rule.get("whenUnsatisfiable") == "DoNotSchedule"
    )
    for kind, name, rule in rules:
        if rule.get("labelSelector") is None or (namespaces := _namespaces(rule)) is None:
            continue
        selector = _selector(rule["labelSelector"])
        for keys, sign in (("matchLabelKeys", ""), ("mismatchLabelKeys", "!")):
            selector |= {f"{sign}{text(key)}={text(labels[key])}" for key in dig(rule, keys) if key in labels}
        level, most = text(rule["topologyKey"]) or "", whole(rule.get("maxSkew")) or 1
        yield Term(kind, name, level, tuple(sorted(selector)), namespaces, most)


def _selector(raw: Json) -> set[str]:
    return {*clauses.of_labels(labels_of(dig(raw, "matchLabels"))), *_clauses(raw.get("matchExpressions"))}


def _namespaces(rule: Json) -> tuple[str, ...] | None:
    """None where it takes the labels of namespaces to tell, which are not read."""
    names = {text(name) or "" for name in rule.get("namespaces") or ()}
    if rule.get("namespaceSelector") is not None:
        if not (selector := _selector(rule["namespaceSelector"])):
            return (EVERY_NAMESPACE,)
        parts = [part.partition("=") for part in selector.pop().split("|")]
        if selector or any(key != "kubernetes.io/metadata.name" for key, _, _ in parts):
            return None
        names |= {name for _, _, name in parts}
    return tuple(sorted(names))
