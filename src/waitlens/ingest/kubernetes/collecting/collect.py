"""`waitlens collect kubernetes`: one `kubectl get` for each kind, and the first lines of some pod logs."""

import os
import re

from waitlens.ingest.commands import Collection, Outcome, Wanted
from waitlens.ingest.kubernetes.collecting.logs import Logs
from waitlens.ingest.kubernetes.collecting.scrub import copy_scrubbed
from waitlens.ingest.kubernetes.collecting.watch import watch
from waitlens.ingest.kubernetes.kinds import CONFIG_MAPS, KINDS, Kind, is_forbidden
from waitlens.ingest.kubernetes.objects import Pod
from waitlens.ingest.kubernetes.reading.exports import objects_in
from waitlens.model.wording import listing

PROGRAM = "kubectl"
JOB_ID = r"(?:[a-z0-9-]+/)?[a-z0-9.-]*[a-z][a-z0-9.-]*"

_NOT_INSTALLED = re.compile(
    r"doesn't have a resource type|could not find the requested resource|no matches for|\(NotFound\)"
)
_UNREACHABLE = re.compile(r"refused|Unable to connect|couldn't get current server|Unauthorized|logged in")
_SCHEDULER_OF = {"Queue": "volcano", "ClusterQueue": "kueue"}  # by the kind that shows it to be there


def collect(run: Collection, wanted: Wanted) -> None:
    context = run.ask([PROGRAM, "config", "current-context"]).text.strip()
    run.manifest.cluster = context if re.fullmatch(r"\w[\w.:/@-]*", context) else None
    server = run.ask([PROGRAM, "config", "view", "--minify", "-o", "jsonpath={.clusters[0].cluster.server}"])
    host = re.fullmatch(r"\w+://(?:.*@)?([^\s@]+)", server.text.strip())  # contexts' names are often defaults
    # Inside a pod there is no kubeconfig, and kubectl takes the server from the environment.
    run.manifest.address = host[1] if host else os.environ.get("KUBERNETES_SERVICE_HOST")
    wanted.check_address(run)
    if wanted.since is not None:
        run.warnings.append(
            "--since changes nothing here: the API keeps no past. --watch records the future."
        )
    readable = _list_all(run)
    if readable is None:
        return
    lists = run.folder.glob("pods.*json") if run.folder else ()
    pods = [pod for path in lists for pod in objects_in(path) if isinstance(pod, Pod)]
    present = {_SCHEDULER_OF.get(kind.name) for kind in readable} | {pod.shape.scheduler for pod in pods}
    for scheduler, (namespace, name, _) in CONFIG_MAPS.items():
        if scheduler in present or run.folder is None:
            argv = [PROGRAM, "get", "configmap", name, "-n", namespace, "-o", "json"]
            _note(run, f"configmap/{name}", run.save(f"{name}.json", argv, copy=copy_scrubbed))
    # The user may switch contexts while a watch runs.
    options = [f"--context={run.manifest.cluster}"] if run.manifest.cluster and wanted.watch else []
    logs = Logs(run, options)
    logs.read_newest(pods, wanted.job)
    del pods
    if wanted.watch:
        watch(run, readable, options, logs)


def _list_all(run: Collection) -> list[Kind] | None:
    """The kinds that could be listed, each as it could. None if the server cannot be reached."""
    readable = []
    unread = run.manifest.unread = {}
    # For each kind that the server lacks, kubectl would ask it anew for all that it has.
    served = run.ask([PROGRAM, "api-resources", "-o", "name"])
    if served.hung:
        run.failures.append(served.error or "")
        return None
    names = served.text.split() if served.ok else []
    for kind in KINDS:
        if "pods" in names and "." in kind.resource and kind.resource not in names:
            unread[kind.resource] = "absent"
            continue
        outcome = _list(run, kind)
        if _is_forbidden(outcome) and kind.everywhere:
            kind = kind._replace(everywhere=False, narrowed=True)
            unread[kind.resource] = "narrowed"
            outcome = _list(run, kind)
        if outcome.ok:
            readable.append(kind)
        elif not _note(run, kind.resource, outcome):
            run.failures.append(outcome.error or "")
            if outcome.hung or not outcome.stderr or _UNREACHABLE.search(outcome.stderr):
                return None
    run.manifest.jobs_hidden = "pods" in unread
    for why, how in (("forbidden", "may not list"), ("narrowed", "may list only its own namespace's")):
        if resources := [resource for resource in unread if unread[resource] == why]:
            run.warnings.append(
                f"This account {how} {listing(resources, most=6)}, so some causes will be unknown. "
                "Ask for get, list and watch on them in all namespaces."
            )
    return readable


def _list(run: Collection, kind: Kind) -> Outcome:
    return run.save(f"{kind.file_stem}.json", kind.argv, copy=copy_scrubbed)


def _note(run: Collection, resource: str, outcome: Outcome) -> bool:
    """For `status`, if it was forbidden or is absent."""
    is_absent = not outcome.ok and _NOT_INSTALLED.search(outcome.stderr)
    why = "forbidden" if _is_forbidden(outcome) else "absent" if is_absent else None
    if why and run.manifest.unread is not None:
        run.manifest.unread[resource] = why
    return why is not None


def _is_forbidden(outcome: Outcome) -> bool:
    return not outcome.ok and is_forbidden(outcome.stderr)
