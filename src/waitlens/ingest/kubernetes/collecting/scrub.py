"""Takes out of an object what may hold a secret, before it is written to a file."""

import io
import json
import re
from typing import IO, Any

from waitlens.ingest import json_stream
from waitlens.ingest.kubernetes.kinds import CONFIG_MAPS
from waitlens.ingest.kubernetes.reading.values import message

_DROPPED = {
    *("env", "envFrom", "envs", "command", "args", "script", "entrypoint", "runtimeEnvYAML", "rayStartParams"),
    *("serveConfigV2", "gcsFaultToleranceOptions", "initializer", "plugins", "ephemeralContainers"),
    *("csi", "flexVolume", "mountOptions", "opaque", "binaryData", "fieldsV1", "images"),
}  # fmt: skip
_OF_A_CONTAINER = ("name", "image", "resources", "ports", "restartPolicy")
# Of lists and mappings in which anything may stand, only these keys are kept.
_KEPT = {
    "containers": _OF_A_CONTAINER,
    "initContainers": _OF_A_CONTAINER,
    "volumes": ("name", "persistentVolumeClaim"),
    "terminated": ("startedAt", "finishedAt", "reason", "exitCode"),  # its message is the program's output
    "data": tuple(key for _, _, key in CONFIG_MAPS.values()),
}
_SCHEDULERS_ANNOTATION = re.compile(
    r"(?:kueue\.x-k8s\.io|scheduling\.k8s\.io|scheduling\.volcano\.sh|yunikorn\.apache\.org"
    r"|leaderworkerset\.sigs\.k8s\.io)/.*|hami\.io/node-nvidia-register|pod-group-name|gpu-(?:fraction|memory).*"
)


def scrubbed(value: Any, key: str = "") -> Any:
    if isinstance(value, list):
        return [scrubbed(item, key) for item in value]
    if not isinstance(value, dict):
        return message(value) if key in ("message", "note") and isinstance(value, str) else value
    if key == "annotations":
        return {name: text for name, text in value.items() if _SCHEDULERS_ANNOTATION.fullmatch(name)}
    if key in (
        "labels",
        "matchLabels",
        "nodeSelector",
        "nodeLabels",
    ):  # `env: prod` is a label like any other
        return value
    kept = _KEPT.get(key, value)
    return {
        name: scrubbed(item, name) for name, item in value.items() if name in kept and name not in _DROPPED
    }


def copy_scrubbed(printed: IO[bytes], kept: IO[bytes]) -> None:
    """What `kubectl get -o json` printed, as a List with one object on each line."""
    kept.write(b'{\n"apiVersion": "v1",\n"kind": "List",\n"items": [')
    separator = b"\n"
    text = io.TextIOWrapper(printed, encoding="utf-8", errors="replace")
    for document in json_stream.documents(text, "items"):
        if isinstance(document, json_stream.Broken):
            raise ValueError(document.reason)
        if document.within is not None or not (
            isinstance(document.value, dict) and "items" in document.value
        ):
            kept.write(separator + json.dumps(scrubbed(document.value), separators=(",", ":")).encode())
            separator = b",\n"
    kept.write(b"\n]\n}\n")
