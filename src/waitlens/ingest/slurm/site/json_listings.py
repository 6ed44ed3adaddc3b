"""`--json` of scontrol, sinfo and sacctmgr, and slurmrestd's answers: put under the keys of their text.

{"partitions": [{"name": "gpu", "nodes": {"configured": "gpu[01-08]"}, "priority": {"tier": 1}}], "meta": {...}}
"""

import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm.json_values import tres_name, unwrapped
from waitlens.ingest.slurm.notes import Fields, words
from waitlens.ingest.slurm.site import sacctmgr, scontrol
from waitlens.ingest.source import Source
from waitlens.model.errors import WaitlensError

Spelling = Callable[[dict[str, Any]], Fields]

# By the text's key, a dotted path. Where versions differ, the first that is there counts.
_NODE = {
    **{"nodename": "name", "cputot": "cpus", "cpuefctv": "effective_cpus", "realmemory": "real_memory"},
    **{"sockets": "sockets", "corespersocket": "cores", "threadspercore": "threads", "gres": "gres"},
    **{"memspeclimit": "specialized_memory", "cfgtres": "tres", "features": "features", "state": "state"},
    **{
        "partitions": "partitions",
        "reason": "reason",
        "actor": "reason_set_by_user",
        "since": "reason_changed_at",
    },
}
_ALIKE_NODES = {
    **{
        "cputot": "cpus.minimum",
        "realmemory": "memory.minimum",
        "sockets": "sockets.minimum",
        "gres": "gres.total",
    },
    **{"corespersocket": "cores.minimum", "threadspercore": "threads.minimum", "features": "features.total"},
    **{"memspeclimit": "resource_spec.memory", "cpuspeclist": "resource_spec.cpus", "state": "node.state"},
    **{"reason": "reason.description", "actor": "reason.user reason_set_by_user", "since": "reason.time"},
}
_PARTITION = {
    **{
        "partitionname": "name",
        "nodes": "nodes.configured",
        "state": "partition.state",
        "qos": "qos.assigned",
    },
    **{"maxtime": "maximums.time", "maxnodes": "maximums.nodes", "minnodes": "minimums.nodes"},
    **{
        "prioritytier": "priority.tier",
        "priorityjobfactor": "priority.job_factor",
        "gracetime": "grace_time",
    },
    **{"tresbillingweights": "tres.billing_weights", "jobdefaults": "defaults.job", "topology": "topology"},
    **{
        "defmempercpu": "defaults.partition_memory_per_cpu",
        "defmempernode": "defaults.partition_memory_per_node",
    },
    **{
        "maxmempercpu": "maximums.partition_memory_per_cpu",
        "maxmempernode": "maximums.partition_memory_per_node",
    },
    **{"allowaccounts": "accounts.allowed", "denyaccounts": "accounts.deny", "allowgroups": "groups.allowed"},
    **{"allowqos": "qos.allowed", "denyqos": "qos.deny", "maxcpuspernode": "maximums.cpus_per_node"},
    **{
        "exclusive": "partition.exclusive",
        "oversubscribe": "partition.oversubscribe",
        "preemptmode": "preempt_mode",
    },
    **{"maxcpuspersocket": "maximums.cpus_per_socket", "suspendtime": "suspend_time"},
}
_RESERVATION = {
    **{"reservationname": "name", "starttime": "start_time", "endtime": "end_time", "nodes": "node_list"},
    **{"flags": "flags", "accounts": "accounts", "users": "users"},
}
_QOS_LIMITS = {
    **{"grpjobs": "active_jobs.count", "grpjobsaccrue": "active_jobs.accruing", "grptres": "tres.total"},
    **{
        "grptresmins": "tres.minutes.total",
        "grptresrunmins": "tres.minutes.per.qos",
        "maxtres": "tres.per.job",
    },
    **{"grpwall": "wall_clock.per.qos", "maxwall": "wall_clock.per.job", "maxtrespernode": "tres.per.node"},
    **{"maxjobspa": "jobs.active_jobs.per.account", "maxjobspu": "jobs.active_jobs.per.user"},
    **{"maxjobsaccruepa": "accruing.per.account", "maxjobsaccruepu": "accruing.per.user"},
    **{"maxtrespa": "tres.per.account", "maxtrespu": "tres.per.user", "maxtresmins": "tres.minutes.per.job"},
    **{"maxtresrunminspa": "tres.minutes.per.account", "maxtresrunminspu": "tres.minutes.per.user"},
}
_QOS = {
    **{name: f"limits.max.{path}" for name, path in _QOS_LIMITS.items()},
    **{"name": "name", "priority": "priority", "flags": "flags", "gracetime": "limits.grace_time"},
    **{"preempt": "preempt.list", "preemptmode": "preempt.mode", "preemptexempttime": "preempt.exempt_time"},
    **{"usagefactor": "usage_factor", "usagethres": "usage_threshold", "limitfactor": "limits.factor"},
    **{"mintres": "limits.min.tres.per.job", "minpriothres": "limits.min.priority_threshold"},
}
_ASSOCIATION = {
    **{
        "cluster": "cluster",
        "account": "account",
        "user": "user",
        "partition": "partition",
        "id": "id.id id",
    },
    **{"parentname": "parent_account", "share": "shares_raw", "priority": "priority", "qos": "qos"},
    **{
        "grpjobs": "max.jobs.per.count",
        "grpjobsaccrue": "max.jobs.per.accruing",
        "grptres": "max.tres.total",
    },
    **{"grptresmins": "max.tres.group.minutes", "grptresrunmins": "max.tres.group.active"},
    **{
        "grpwall": "max.per.account.wall_clock",
        "maxwall": "max.jobs.per.wall_clock",
        "maxjobs": "max.jobs.active",
    },
    **{"maxjobsaccrue": "max.jobs.accruing", "maxtresmins": "max.tres.minutes.per.job"},
    **{"maxtres": "max.tres.per.job", "maxtrespernode": "max.tres.per.node"},
}
_QOS_FLAGS = {
    "OVERRIDE_PARTITION_QOS": "OverPartQOS",
    "PARTITION_MAXIMUM_NODE": "PartitionMaxNodes",
    "DENY_LIMIT": "DenyOnLimit",
}
_PARENTS_SHARE = str(0x7FFFFFFF)


def _text(value: object) -> str:
    """As the text would print it. Versions differ in whether a list is a string, and whether a number is wrapped."""
    if isinstance(value, list):
        return ",".join(filter(None, map(_text, value)))
    if isinstance(value, dict) and "type" in value:  # of TRES
        return f"{tres_name(value)}={value['count']}" if value.get("count", -1) >= 0 else ""
    value = unwrapped(value)
    return "" if value is None else f"{value:f}" if isinstance(value, float) else str(value)


def _fields(entry: dict[str, Any], paths: Mapping[str, str]) -> Fields:
    """Those that it has."""
    fields: Fields = {}
    for name, choices in paths.items():
        for path in reversed(choices.split()):
            *above, last = path.split(".")
            holder: Any = entry
            for key in above:
                holder = holder.get(key) if isinstance(holder, dict) else None
            if isinstance(holder, dict) and last in holder:
                fields[name] = _text(holder[last])
    return fields


def _node(entry: dict[str, Any], paths: Mapping[str, str] = _NODE) -> Fields:
    fields = {"gres": ""} | _fields(entry, paths)
    state = f"{fields['state']},{_text(entry.get('state_flags'))}"
    return fields | {"state": state, "since": fields.get("since", "").lstrip("0")}


def _sinfo_nodes(entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """sinfo groups like nodes, once for each of their partitions. Of unlike ones it gives only the least."""
    nodes: dict[str, dict[str, Any]] = {}
    for entry in entries:
        for name in entry["nodes"]["nodes"]:
            nodes.setdefault(name, entry | {"name": name, "in": []})["in"].append(entry["partition"]["name"])
    return list(nodes.values())


def _partition(entry: dict[str, Any]) -> Fields:
    fields = {"state": ""} | _fields(entry, _PARTITION)
    sharing = _fields(
        entry, {"jobs": "maximums.oversubscribe.jobs", "forced": "maximums.oversubscribe.flags"}
    )
    if "oversubscribe" not in fields and (jobs := sharing.get("jobs")):
        shared = f"FORCE:{jobs}" if sharing.get("forced") else "NO" if jobs == "1" else f"YES:{jobs}"
        fields["oversubscribe"] = "EXCLUSIVE" if jobs == "0" else shared
    return fields


def _qos(entry: dict[str, Any]) -> Fields:
    fields = _fields(entry, _QOS)
    flags = (
        _QOS_FLAGS.get(flag, flag.title().replace("_", ""))
        for flag in words(fields.get("flags", ""))
        if flag != "NOT_SET"
    )
    seconds = {name: f"0:{fields[name]}" for name in ("gracetime", "preemptexempttime") if fields.get(name)}
    return fields | seconds | {"flags": ",".join(flags)}


def _association(entry: dict[str, Any]) -> Fields:
    fields = _fields(entry, _ASSOCIATION)
    return fields | ({"share": "parent"} if fields.get("share") == _PARENTS_SHARE else {})


def _each(
    key: str, spell: Spelling, source: Source, facts: Facts, use: Callable[[None, Fields], object]
) -> None:
    try:
        text = source.whole_text()
        entries = list(json.loads(text[text.index("{") :])[key])
        entries = _sinfo_nodes(entries) if key == "sinfo" else entries
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise WaitlensError(
            f"{source.label} is not a whole JSON list of {key} ({error}). Export it again."
        ) from None
    for index, entry in enumerate(entries, 1):
        try:
            use(None, spell(entry))
            facts.used += 1
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            fault = f"lacks {error}" if isinstance(error, KeyError) else "has a value that cannot be read"
            facts.reject(None, f"entry {index} of {key} {fault}. Export it again")


def _of_scontrol(read: Callable[..., None], key: str, spell: Spelling) -> Callable[[Source, Facts], None]:
    return partial(read, partial(_each, key, spell))


def _of_sacctmgr(
    save: Callable[[sacctmgr.Rows, str, Facts], None], key: str, spell: Spelling, source: Source, facts: Facts
) -> None:
    def rows(use: Callable[[int | None, Fields], bool]) -> set[str]:
        _each(key, spell, source, facts, use)
        return {"grptres"}

    save(rows, "sacctmgr JSON", facts)


def _lists(key: str, telling: str) -> Callable[[Source], bool]:
    """The list is at the top level, so no other list of entries opens before it."""
    opening = re.compile(rf'(?:\w+: .*\n)*\s*\{{(?s:(?!\[\s*\{{).)*?"{key}"\s*:\s*\[')
    is_empty = re.compile(rf'"{key}"\s*:\s*\[\s*\](?s:.*)"[Ss]lurm"')

    def claims(source: Source) -> bool:
        head = source.head
        return bool(
            (f'"{telling}"' in head or is_empty.search(head, 0, 4000)) and opening.match(head, 0, 4000)
        )

    return claims


READERS = (
    Reader(
        "slurm nodes JSON",
        "nodes from scontrol, sinfo or slurmrestd",
        _lists("nodes", "real_memory"),
        _of_scontrol(scontrol.read_nodes, "nodes", _node),
    ),
    Reader(
        "sinfo JSON",
        "nodes, as `sinfo --json` groups them from 23.02",
        _lists("sinfo", "partition"),
        _of_scontrol(
            scontrol.read_nodes,
            "sinfo",
            partial(_node, paths=_ALIKE_NODES | {"nodename": "name", "partitions": "in"}),
        ),
    ),
    Reader(
        "slurm partitions JSON",
        "partitions from scontrol or slurmrestd",
        _lists("partitions", "maximums"),
        _of_scontrol(scontrol.read_partitions, "partitions", _partition),
    ),
    Reader(
        "slurm reservations JSON",
        "reservations from scontrol or slurmrestd",
        _lists("reservations", "node_list"),
        _of_scontrol(scontrol.read_reservations, "reservations", partial(_fields, paths=_RESERVATION)),
    ),
    Reader(
        "slurm QOS JSON",
        "QOS from sacctmgr or slurmrestd",
        _lists("qos", "usage_factor"),
        partial(_of_sacctmgr, sacctmgr.save_qos, "qos", _qos),
    ),
    Reader(
        "slurm associations JSON",
        "associations from sacctmgr or slurmrestd",
        _lists("associations", "shares_raw"),
        partial(_of_sacctmgr, sacctmgr.save_associations, "associations", _association),
    ),
)
