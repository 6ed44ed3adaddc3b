"""Reads `kubectl logs --timestamps` and the kubelet's own log files, for the first training step."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePath

from waitlens.ingest.facts import Facts
from waitlens.ingest.kubernetes.reading.values import Unreadable, moment
from waitlens.ingest.reader import Reader
from waitlens.ingest.source import Source
from waitlens.ingest.training.steps import Line, first_step
from waitlens.model.records import Note

_LINE = re.compile(
    r"(?:\[pod/(?P<pod>[^/\]]+)/[^\]]*\] )?"  # --prefix
    r"(?P<time>\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?P<fraction>\.\d+)?(?P<zone>Z|[+-]\d\d:\d\d)"
    r"(?: std(?:out|err) [FP])?(?: |$)"
)


def _claims(source: Source) -> bool:
    """By the nanoseconds, which no logging library prints."""
    lines = [line for line in source.head[:8_000].split("\n")[:5] if line]
    return any((match := _LINE.match(line)) and len(match["fraction"] or "") > 7 for line in lines)


def _read(source: Source, facts: Facts) -> None:
    pods: dict[int, str] = {}
    lines = _lines(source, facts, pods)
    step = first_step(lines, source.options.zone, source.options.step_patterns)
    for _ in lines:  # the rest is only counted
        pass
    if step is None:
        return
    if step.at is None:
        facts.remarks.append(f"No start-up time: {step.why_unknown}.")
        return
    prefixed = [pod for line, pod in pods.items() if line <= step.line][-1:]
    # As in NAMESPACE_POD.log, NAMESPACE/POD.log, POD_NAMESPACE_CONTAINER.log and NAMESPACE_POD_UID/NAME/0.log.
    path = [re.sub(r"\.(?:log|txt|out)$", "", source.name), *reversed(PurePath(source.label).parts[-3:-1])]
    words = [*prefixed, *(word for part in path for word in part.split("_"))]
    facts.add(Note(kind="step", key="_".join(words), body=json.dumps(step.at), line=step.line))


def _lines(source: Source, facts: Facts, pods: dict[int, str]) -> Iterator[Line]:
    """Also fills `pods`: the pod that a prefix names, from each line where it changes."""
    pod = None
    for number, line in source.lines():
        at = None
        if match := _LINE.match(line):
            with suppress(Unreadable):
                at = moment(match["time"] + match["zone"])
        if match is None or at is None:
            facts.skipped += 1
            continue
        facts.used += 1
        facts.saw(at)
        if match["pod"] not in (None, pod):
            pods[number] = pod = match["pod"]
        yield number, at, line[match.end() :]


READER = Reader(
    "pod-log",
    "`kubectl logs --timestamps`, in a file named after its pod",
    _claims,
    _read,
    uses_name=True,
)
