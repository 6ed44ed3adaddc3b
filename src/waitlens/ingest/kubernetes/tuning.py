"""The settings of kube-scheduler and Kueue that `tune` tries."""

import json
from collections.abc import Iterator
from shlex import join

from waitlens.model.fixes import Settings, Tuning

_WHOM = {"never": "Never", "lower": "LowerPriority", "any": "Any"}


def _choices(now: Settings) -> Iterator[Settings]:
    if now.get("placement") == "spread":
        yield {"placement": "pack"}
    for queue in (
        key.removesuffix(".strict") for key in now if key.endswith(".strict")
    ):  # only Kueue's have it
        yield {f"{queue}.strict": not now[f"{queue}.strict"]}
        if now.get(f"{queue}.reclaim", "never") == "never":
            yield {f"{queue}.reclaim": "any"}


def _spelled(settings: Settings) -> list[str]:
    lines = []
    for key, value in settings.items():
        if key == "placement":
            strategy = "MostAllocated" if value == "pack" else "LeastAllocated"
            lines.append(
                f"scoringStrategy: {{type: {strategy}}}  # of NodeResourcesFit, with GPUs among its resources"
            )
            continue
        queue, _, setting = key.removeprefix("queue.").rpartition(".")
        spec = (
            {"queueingStrategy": "StrictFIFO" if value else "BestEffortFIFO"}
            if setting == "strict"
            else {"preemption": {"reclaimWithinCohort": _WHOM[value]}}
        )
        lines.append(
            join(
                ["kubectl", "patch", "clusterqueue", queue, "--type=merge", "-p", json.dumps({"spec": spec})]
            )
        )
    return lines


TUNING = Tuning(_choices, _spelled)
