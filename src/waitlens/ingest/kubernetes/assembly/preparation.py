"""Splits the time from binding to a running process into image, data, permission and environment."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from waitlens.ingest.kubernetes.assembly.cluster import Cluster, cite
from waitlens.ingest.kubernetes.assembly.episodes import Episode
from waitlens.ingest.kubernetes.objects import Notice, Object, Pod, earliest
from waitlens.model.records import Span
from waitlens.model.units import clock_seconds

_USUAL_SECONDS = 5  # to make a sandbox and start a container

# Over a failure's reason and message. First match wins.
_FAILURES = [
    (re.compile(pattern, re.IGNORECASE), cause)
    for pattern, cause in (
        (r"\bsecrets? \"|in secret|\b40[13] |unauthorized|forbidden|permission denied", "permission"),
        (r"access denied by|authentication required|no basic auth|runAsNonRoot", "permission"),
        (r"configmap", "environment"),
        (r"^Failed(?:Mount|MapVolume|AttachVolume)", "data"),
        (r"pull|image", "image"),
        (r"", "environment"),
    )
]
_FAILURE_REASONS = re.compile(
    r"Failed(?!Scheduling)\w*|BackOff|InspectFailed|ErrImageNeverPull|NetworkNotReady"
)
_ECHO = re.compile(r"Error: (?:ErrImagePull|ImagePullBackOff)$|Back-off pulling")  # of an earlier failure
_PULL_TIME = re.compile(r'" in (?:(\d+)h)?(?:(\d+)m)?(\d+(?:\.\d+)?)s')
# An init container's name is all that says what it does. Most fetch data.
_INIT_PURPOSES = {
    r"vault|auth|cred|secret|token|perm|chown|chmod": "permission",
    r"data|fetch|download|model|weight|checkpoint|sync|copy|stag": "data",
    r"wait|set-?up|install|env|driver|istio|linkerd|proxy|init-pytorch|kubectl|sysctl|conf|check": "environment",
    r"": "data",
}


class _Phase(NamedTuple):
    began: int
    ended: int
    cause: str
    detail: str | None
    witness: Object
    why: str | None = None


def process_time(cluster: Cluster, pod: Pod) -> int | None:
    """When its main containers first ran."""
    if not pod.restarted:
        return pod.process
    inits = {run.name for run in pod.inits}
    starts = [
        one
        for one in cluster.about(pod)
        if one.reason == "Started" and one.message.rpartition(" ")[2] not in inits
    ]
    return max((one.first for one in starts), default=None)


def preparation(cluster: Cluster, episode: Episode, pod: Pod, began: int, ended: int) -> Iterator[Span]:
    """Of the pod that was ready last, which is the one that the job waited for."""
    notices = cluster.about(pod)
    # Where phases overlap, the later one in this list is the more particular.
    phases = [*_init_runs(pod, ended), *_pulls(notices, ended), *_failures(pod, notices, ended)]
    edges = {began, ended, *(at for phase in phases for at in phase[:2] if began < at < ended)}
    pieces: list[tuple[int, int, _Phase | None]] = []
    for since, until in pairwise(sorted(edges)):
        phase = next((one for one in reversed(phases) if one.began <= since and until <= one.ended), None)
        pieces.append((pieces.pop()[0] if pieces and pieces[-1][2] is phase else since, until, phase))
    for since, until, phase in pieces:
        if phase is None and until - since <= _USUAL_SECONDS:
            continue
        phase = phase or _Phase(since, until, "unknown", None, pod, None if notices else "objects_gone")
        found = Span(
            job_id=episode.job.id, uid=episode.job.uid, began_at=since, ended_at=until, cause=phase.cause
        )
        found.why, found.detail = phase.why, phase.detail
        yield cite(found, phase.witness)


def _init_runs(pod: Pod, ended: int) -> Iterator[_Phase]:
    for run in pod.inits:
        cause = next(cause for pattern, cause in _INIT_PURPOSES.items() if re.search(pattern, run.name))
        yield _Phase(run.began, run.ended or ended, cause, run.name, pod, "init_container")


def _pulls(notices: list[Notice], ended: int) -> Iterator[_Phase]:
    for notice in notices:
        if notice.reason == "Pulling":
            image = notice.message.partition("image ")[2]
            done = (one for one in notices if one.reason == "Pulled" and image in one.message)
            until = earliest(*(one.first for one in done if one.first >= notice.first), ended) or ended
            yield _Phase(notice.first, until, "image", notice.message, notice)
        elif notice.reason == "Pulled" and (took := _PULL_TIME.search(notice.message)):
            began = notice.first - round(clock_seconds(took.groups("")))
            if not any(one.reason == "Pulling" for one in notices):  # it expires first
                yield _Phase(began, notice.first, "image", notice.message, notice)
        elif notice.reason == "SuccessfulAttachVolume":
            yield _Phase(0, notice.first, "data", notice.message, notice)


def _failures(pod: Pod, notices: list[Notice], ended: int) -> Iterator[_Phase]:
    """A failure lasts until the first sign of progress after its last report, since the kubelet backs off."""
    reports = [one for one in notices if _FAILURE_REASONS.fullmatch(one.reason)]
    progress = [
        at
        for one in notices
        if one.reason in ("Pulling", "Pulled", "Started")
        for at in (one.first, one.last)
    ]
    progress += (run.began for run in pod.inits)
    for report in [one for one in reports if not _ECHO.match(one.message)] or reports:
        cause = _cause(report.reason, report.message)
        # A volume or a sandbox is only reported once an attempt has timed out.
        began = report.first if report.reason in ("Failed", "BackOff") else 0
        until = earliest(*(at for at in progress if at > report.last), ended) or ended
        if "restarting failed container" not in report.message:
            yield _Phase(began, until, cause, report.message, report)
    if not reports:
        for mark in pod.marks:
            if mark.type == "Waiting" and mark.reason != "CrashLoopBackOff" and mark.seen <= ended:
                detail = f"{mark.reason}: {mark.message}".rstrip(": ")
                yield _Phase(
                    mark.seen if pod.watched else 0, ended, _cause(mark.reason, mark.message), detail, pod
                )


def _cause(reason: str, message: str) -> str:
    return next(cause for pattern, cause in _FAILURES if pattern.search(f"{reason} {message}"))
