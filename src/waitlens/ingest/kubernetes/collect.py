"""`waitlens collect kubernetes`: one `kubectl get` for each kind, and the first lines of some pod logs."""

import re
from pathlib import Path

from waitlens.ingest.commands import Collection, Outcome, Wanted
from waitlens.ingest.kubernetes.kinds import KINDS, Kind
from waitlens.ingest.kubernetes.objects import Pod
from waitlens.ingest.kubernetes.reading.exports import objects_in
from waitlens.ingest.kubernetes.watch import watch
from waitlens.model.wording import listing

PROGRAM = "kubectl"
JOB_ID = r"(?:[a-z0-9-]+/)?[a-z0-9.-]*[a-z][a-z0-9.-]*"
MOST_LOGS = 20
_LOG_BYTES = 2 * 2**20

_NOT_INSTALLED = re.compile(
    r"doesn't have a resource type|could not find the requested resource|no matches for"
)
_UNREACHABLE = re.compile(r"refused|Unable to connect|couldn't get current server|Unauthorized|logged in")
_API_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")
# By the kind that shows a scheduler to be there: the namespace and name of its settings.
_CONFIG_MAPS = {
    "Queue": ("volcano-system", "volcano-scheduler-configmap"),
    "ClusterQueue": ("kueue-system", "kueue-manager-config"),
}


def collect(run: Collection, wanted: Wanted) -> None:
    context = run.ask([PROGRAM, "config", "current-context"]).text.strip()
    run.manifest.cluster = context if re.fullmatch(r"\w[\w.:/@-]*", context) else None
    if wanted.since is not None:
        run.warnings.append(
            "--since changes nothing here: the API keeps no past. --watch records the future."
        )
    readable = _list_all(run)
    if readable is None:
        return
    for kind in readable:
        if kind.name in _CONFIG_MAPS:
            namespace, name = _CONFIG_MAPS[kind.name]
            run.save(f"{name}.json", [PROGRAM, "get", "configmap", name, "-n", namespace, "-o", "json"])
    _save_logs(run, wanted.job)
    if wanted.watch:
        watch(run, readable)


def _list_all(run: Collection) -> list[Kind] | None:
    """The kinds that could be listed, each as it could. None if the server cannot be reached."""
    readable, narrowed, forbidden = [], [], []
    for kind in KINDS:
        outcome = _list(run, kind)
        if _is_forbidden(outcome) and kind.everywhere:
            kind = kind._replace(everywhere=False, narrowed=True)
            outcome = _list(run, kind)
        if outcome.ok:
            readable.append(kind)
            narrowed += [kind.resource] * kind.narrowed
        elif _is_forbidden(outcome):
            forbidden.append(kind.resource)
        elif not _NOT_INSTALLED.search(outcome.stderr):
            run.failures.append(outcome.error or "")
            if outcome.hung or not outcome.stderr or _UNREACHABLE.search(outcome.stderr):
                return None
    run.manifest.jobs_hidden = "pods" in narrowed or "pods" in forbidden
    for resources, how in ((forbidden, "may not list"), (narrowed, "may list only its own namespace's")):
        if resources:
            run.warnings.append(
                f"This account {how} {listing(resources, most=6)}, so some causes will be unknown. "
                "Ask for get, list and watch on them in all namespaces."
            )
    return readable


def _list(run: Collection, kind: Kind) -> Outcome:
    return run.save(f"{kind.file_stem}.json", kind.argv)


def _is_forbidden(outcome: Outcome) -> bool:
    return not outcome.ok and "forbidden" in outcome.stderr.lower()


def _save_logs(run: Collection, job: str | None) -> None:
    if run.folder is None:
        run.save("NAMESPACE_POD.log", _logs_argv("NAMESPACE", "POD"))
        return
    for pod in _pods_to_log(run.folder, job):
        outcome = run.save(f"{pod.namespace}_{pod.name}.log", _logs_argv(pod.namespace, pod.name))
        if outcome.hung or _is_forbidden(outcome):
            run.warnings.append(f"{outcome.error} Without pod logs, start-up times are unknown.")
            return


def _logs_argv(namespace: str, pod: str) -> list[str]:
    return [PROGRAM, "logs", pod, "-n", namespace, "--timestamps", f"--limit-bytes={_LOG_BYTES}"]


def _pods_to_log(folder: Path, job: str | None) -> list[Pod]:
    """The first pod of each of the newest GPU jobs. With `job`, that job's comes first."""
    firsts: dict[object, Pod] = {}
    for path in folder.glob("pods.*json"):
        for pod in objects_in(path):
            is_named_well = _API_NAME.fullmatch(pod.name) and _API_NAME.fullmatch(pod.namespace)
            if isinstance(pod, Pod) and pod.shape.gpus and pod.process and is_named_well:
                firsts.setdefault((pod.namespace, pod.root or pod.parent or pod.name), pod)
    name = (job or "").rpartition("/")[2]
    ranked = sorted(firsts.values(), key=lambda pod: (pod.name.startswith(name), pod.process), reverse=True)
    return ranked[:MOST_LOGS]
