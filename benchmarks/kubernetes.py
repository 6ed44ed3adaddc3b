"""Loads a synthetic cluster's pods as one List and as a watch stream, at a tenth of the size and at full size.

    python benchmarks/kubernetes.py [PODS]

The peer is Python's own `json`, which only parses the same objects.
"""

import heapq
import json
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from measure import WAITLENS, Cost, Targets, cost

Json = dict[str, Any]
NODES, BEGAN = 256, 1_780_000_000


def iso(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def schedule(pods: int) -> Iterator[tuple[int, int, int, int, int, int]]:
    """Each pod's job, member, node, creation, binding and end. First come first served, about 85% busy."""
    rng, free = random.Random(1), [(BEGAN, node) for node in range(NODES)]
    now, job = BEGAN, 0
    while pods:
        members, job = min(rng.choice((1, 1, 1, 2, 4)), pods), job + 1
        now, pods = now + round(rng.expovariate(1 / 15)), pods - members
        nodes = [heapq.heappop(free) for _ in range(members)]
        ended = max(now, nodes[-1][0]) + rng.randint(60, 3400)
        for member, (since, node) in enumerate(nodes):
            heapq.heappush(free, (ended, node))
            yield job, member, node, now, max(now, since), ended


def placement_rule(job: int, name: str) -> Json:
    """Three jobs in four have one, and each selects its own pods."""
    own = {"labelSelector": {"matchLabels": {"batch.kubernetes.io/job-name": name}}}
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    spread = {"topologyKey": "zone", "maxSkew": 4, "whenUnsatisfiable": "DoNotSchedule"}
    rules: list[Json] = [
        {},
        {"affinity": {"podAntiAffinity": {required: [{**own, "topologyKey": "kubernetes.io/hostname"}]}}},
        {"affinity": {"podAffinity": {required: [{**own, "topologyKey": "region"}]}}},
        {"topologySpreadConstraints": [own | spread]},
    ]
    return rules[job % 4]


def states(
    job: int, member: int, node: int, created: int, bound: int, ended: int
) -> Iterator[tuple[int, Json]]:
    """One pod as it is made, bound, running and done, each with its time."""
    name, team = f"train-{job}", f"team-{job % 20}"
    container = {
        "name": "trainer",
        "image": "registry.example.com/ml/train:25.10",
        "command": ["python", "train.py"],
        "env": [{"name": f"SETTING_{number}", "value": "x" * 40} for number in range(20)],
        "resources": {"limits": {"nvidia.com/gpu": "8"}, "requests": {"cpu": "32", "memory": "256Gi"}},
    }
    metadata = {
        "name": f"{name}-{member}",
        "namespace": team,
        "uid": f"{job:024x}-{member:011x}",
        "creationTimestamp": iso(created),
        "labels": {"batch.kubernetes.io/job-name": name},
        "ownerReferences": [{"kind": "Job", "name": name, "uid": f"{job:036x}", "controller": True}],
    }
    spec = {"containers": [container], "priority": 0, **placement_rule(job, name)}
    scheduled = [{"type": "PodScheduled", "status": "True", "lastTransitionTime": iso(bound)}]
    run = {"startedAt": iso(bound + 3)}
    for at, phase, state in (
        (created, "Pending", None),
        (bound, "Pending", {"waiting": {"reason": "ContainerCreating"}}),
        (bound + 3, "Running", {"running": run}),
        (ended, "Succeeded", {"terminated": {**run, "finishedAt": iso(ended), "exitCode": 0}}),
    ):
        pod: Json = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
        pod["status"] = {"phase": phase}
        if state:
            pod["spec"] = {**spec, "nodeName": f"gpu-{node}"}
            pod["status"] |= {
                "conditions": scheduled,
                "containerStatuses": [{"name": "trainer", "state": state}],
            }
        yield at, pod


def write_list(path: Path, items: Iterator[Json]) -> None:
    with path.open("w") as file:
        file.write('{\n"apiVersion": "v1",\n"items": [\n')
        for number, item in enumerate(items):
            file.write((",\n" if number else "") + json.dumps(item))
        file.write('\n],\n"kind": "List"\n}\n')


def write_export(folder: Path, pods: int, form: str) -> None:
    size = {"allocatable": {"cpu": "128", "memory": "1Ti", "nvidia.com/gpu": "8"}}
    node = {"apiVersion": "v1", "kind": "Node", "status": size}
    named = ({"name": f"gpu-{n}", "labels": {"region": "west", "zone": f"z{n % 4}"}} for n in range(NODES))
    write_list(folder / "nodes.json", ({**node, "metadata": metadata} for metadata in named))
    if form == "list":
        write_list(folder / "pods.json", (list(states(*life))[-1][1] for life in schedule(pods)))
        return
    with (folder / "pods.json").open("w") as file:
        revision = 0
        for life in schedule(pods):
            for number, (at, pod) in enumerate(states(*life)):
                pod["metadata"]["resourceVersion"] = str(revision := revision + 1)
                change = {"observedAt": iso(at), "type": "MODIFIED" if number else "ADDED", "object": pod}
                file.write(json.dumps(change) + "\n")


def parse_only(path: Path) -> float:
    began = time.process_time()
    with path.open() as file:
        for line in file:
            if len(line) > 100:
                json.loads(line.rstrip(",\n"))
    return time.process_time() - began


def measure(pods: int, form: str) -> tuple[Cost, float]:
    """The load, and the CPU seconds of its peer."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "export")
        folder.mkdir()
        write_export(folder, pods, form)
        load = cost(*WAITLENS, "ingest", folder, "--db", Path(scratch, "waitlens.duckdb"))
        return load, parse_only(folder / "pods.json")


def main() -> None:
    pods, targets = int(sys.argv[1]) if sys.argv[1:] else 100_000, Targets()
    print("| Work | Measured | Target | |\n|---|---|---|---|", flush=True)
    for form in ("list", "watch"):
        (tenth, _), (full, peer) = measure(pods // 10, form), measure(pods, form)
        figure = f"{full.seconds:.0f} s (`json` alone {peer:.0f} s), {full.megabytes:,.0f} MB"
        targets.report(f"Ingest {pods:,} pods as a {form}", figure, "2 GB", full.megabytes <= 2048)
        growth = full.seconds / tenth.seconds
        targets.report("Ten times the pods", f"{growth:.1f} times the time", "12 times", growth <= 12)
    sys.exit(1 if targets.missed else 0)


if __name__ == "__main__":
    main()
