"""The first lines of pod logs, which date a job's first training step."""

import re
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from waitlens.ingest.commands import Collection
from waitlens.ingest.kubernetes.kinds import is_forbidden
from waitlens.ingest.kubernetes.objects import Object, Pod
from waitlens.ingest.kubernetes.reading.slim import slim
from waitlens.ingest.kubernetes.reading.values import MALFORMED, Json

MOST_LOGS = 20  # that are read at the start, and again at the end
READ_AFTER = (30, 120, 600, 1800)  # seconds of running: a first step may be slow, and a pod may soon be gone
_LOGS_FOR_A_JOB = 3
_LOG_BYTES = 2 * 2**20
_API_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")


class Logs:
    """Of one pod of each job that has accelerators. Any thread may `notice` a pod, and one reads."""

    def __init__(self, run: Collection, options: Sequence[str] = ()) -> None:
        self._run, self._options = run, options
        self._began, self._is_refused = time.time(), False
        self._chosen: dict[object, str] = {}  # by job, the uid of its pod
        self._due: dict[str, tuple[Pod, list[float]]] = {}  # by uid
        self._lock = threading.Lock()

    def read_newest(self, listed: Iterable[Object], job: str | None) -> None:
        """With `job`, only its own and a few to compare it with, and none until it runs."""
        if self._run.folder is None:
            self._read("NAMESPACE", "POD")
        name = (job or "").rpartition("/")[2]

        def is_asked_for(pod: Pod) -> bool:
            return pod.name.startswith(name) or bool(pod.parent and name.startswith(pod.parent.name))

        pods = [pod for pod in listed if isinstance(pod, Pod) and self._is_chosen(pod)]
        pods.sort(key=lambda pod: (is_asked_for(pod), pod.process), reverse=True)
        if any(map(is_asked_for, pods)):
            for pod in pods[: _LOGS_FOR_A_JOB if job else MOST_LOGS]:
                self._read(pod.namespace, pod.name)
        self._chosen.clear()

    def notice(self, raw: Json, is_gone: bool) -> None:
        with suppress(*MALFORMED), self._lock:  # loading reports what cannot be read
            if not isinstance(pod := slim(raw, None, watched=True), Pod):
                return
            if is_gone:
                self._due.pop(pod.uid, None)
                if self._chosen.get(_job(pod)) == pod.uid:
                    del self._chosen[_job(pod)]
            elif pod.ended and pod.uid in self._due:
                self._due[pod.uid] = pod, [0]
            elif _job(pod) not in self._chosen and self._is_chosen(pod):
                times = [at for after in READ_AFTER if (at := (pod.process or 0) + after) > time.time()]
                if pod.ended:
                    times = [0] if pod.ended >= self._began - 1 else []
                if times:
                    self._due[pod.uid] = pod, [*times]

    def read_due(self, at_the_end: bool = False) -> None:
        now = float("inf") if at_the_end else time.time()
        with self._lock:
            due = [pod for pod, times in self._due.values() if times[0] <= now]
            for pod in due:
                if later := [at for at in self._due.pop(pod.uid)[1] if at > now]:
                    self._due[pod.uid] = pod, later
        for pod in due[-MOST_LOGS:] if at_the_end else due:
            self._read(pod.namespace, pod.name)

    def _is_chosen(self, pod: Pod) -> bool:
        is_named_well = _API_NAME.fullmatch(pod.name) and _API_NAME.fullmatch(pod.namespace)
        if not (pod.shape.has_devices and pod.process and is_named_well):
            return False
        return self._chosen.setdefault(_job(pod), pod.uid) == pod.uid

    def _read(self, namespace: str, pod: str) -> None:
        if self._is_refused:
            return
        argv = ["kubectl", "logs", pod, "-n", namespace, "--timestamps", f"--limit-bytes={_LOG_BYTES}"]
        outcome = self._run.save(f"{namespace}_{pod}.log", [*argv, *self._options])
        if outcome.hung or (not outcome.ok and is_forbidden(outcome.stderr)):
            self._is_refused = True
            self._run.warnings.append(f"{outcome.error} Without pod logs, start-up times are unknown.")


def _job(pod: Pod) -> object:
    return pod.namespace, pod.root or pod.parent or pod.name
