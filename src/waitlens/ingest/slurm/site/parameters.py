"""The parts of Slurm's configuration that bear on scheduling. Nothing else is kept, so no secret is."""

import re
from collections.abc import Callable, Mapping

from waitlens.ingest.slurm import durations, hostlist, tres
from waitlens.ingest.slurm.notes import Fields, only, plain

# With the value that holds when the configuration is silent.
MODELLED = {
    "ClusterName": "",
    "AccountingStorageEnforce": "",
    "AccountingStorageTRES": "",
    "AuthInfo": "",
    **dict.fromkeys(("DefCpuPerGPU", "DefMemPerCPU", "DefMemPerGPU", "DefMemPerNode", "JobDefaults"), ""),
    "Licenses": "",
    "MaxMemPerCPU": "",
    "PreemptExemptTime": "0",
    "PreemptMode": "OFF",
    "PreemptType": "preempt/none",
    "PriorityCalcPeriod": "5",
    "PriorityDecayHalfLife": "7-0",
    "PriorityFavorSmall": "NO",
    "PriorityMaxAge": "7-0",
    "PriorityType": "priority/multifactor",
    "PriorityWeightAge": "0",
    "PriorityWeightAssoc": "0",
    "PriorityWeightFairshare": "0",
    "PriorityWeightJobSize": "0",
    "PriorityWeightPartition": "0",
    "PriorityWeightQOS": "0",
    "PriorityWeightTRES": "",
    "PrivateData": "",
    "ResumeTimeout": "60",
    "SchedulerParameters": "",
    "SchedulerType": "sched/backfill",
    "SelectType": "select/cons_tres",
    "SelectTypeParameters": "",
    "TopologyPlugin": "",
}
# These can make a job wait, and have no counterpart in the model.
UNMODELLED = (
    *("BurstBufferType", "CompleteWait", "DependencyParameters", "FederationParameters", "JobSubmitPlugins"),
    *("LicenseParameters", "MaxMemPerNode", "MCSPlugin", "NodeFeaturesPlugins", "OverTimeLimit"),
    *("PreemptParameters", "PriorityFlags", "PriorityParameters", "PrioritySiteFactorPlugin"),
    *("PriorityUsageResetPeriod", "PrologSlurmctld", "ResvOverRun", "SuspendTime", "TopologyParam"),
)
PARTITION_UNMODELLED = (
    *("AllowAccounts", "AllowGroups", "AllowQos", "DenyAccounts", "DenyQos", "ExclusiveTopo", "LLN"),
    *("MaxCPUsPerNode", "MaxCPUsPerSocket", "MaxMemPerNode", "MinNodes", "OverSubscribe", "OverTimeLimit"),
    *("ReqResv", "RootOnly", "SelectTypeParameters", "SuspendTime", "Topology"),
)
CONFIG = frozenset(name.lower() for name in (*MODELLED, *UNMODELLED))
PARTITION = frozenset(name.lower() for name in PARTITION_UNMODELLED) | {
    *("nodes", "maxtime", "maxnodes", "qos", "gracetime", "preemptmode"),
    *("priority", "prioritytier", "priorityjobfactor", "tresbillingweights", "exclusiveuser"),
    *("defcpupergpu", "defmempercpu", "defmempergpu", "defmempernode", "jobdefaults", "maxmempercpu"),
}


def config_value(name: str, value: str) -> str:
    """A cluster-wide value as it may be stored. Raises ValueError."""
    if name == "authinfo":  # may hold a socket's path or a key
        return ",".join(re.findall(r"cred_expire=\d+", value))
    return checked({name: plain(value)})[name]


def node_gres(gres: str, configured: str) -> str:
    """A node may show its GPUs only among its TRES. Raises ValueError."""
    if tres.gres(gres).gpus or not (counted := tres.parse(configured)).gpus:
        return plain(gres)
    untyped = counted.gpus - sum(counted.gpu_models.values())
    gpus = [f"gpu:{model}:{n}" for model, n in {**counted.gpu_models, "": untyped}.items() if n > 0]
    return ",".join(filter(None, (*gpus, plain(gres))))


def partition(fields: Mapping[str, str]) -> Fields:
    """From 26.05, Exclusive says what three keys did."""
    exclusive = fields.get("exclusive", "").upper()
    as_before = {"oversubscribe": "EXCLUSIVE"} if exclusive in ("NODE", "TOPO") else {}
    for key, word in (("exclusiveuser", "USER"), ("exclusivetopo", "TOPO")) if exclusive else ():
        as_before[key] = "YES" if exclusive == word else "NO"
    return checked(only({**fields, **as_before}, PARTITION))


def checked(fields: Fields) -> Fields:
    """Raises ValueError for a value that the assembler could not read, while its line is still known."""
    for name, value in fields.items():
        if value and name in _READ_BY:
            try:
                _READ_BY[name](value)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from error
    return fields


def number(value: str) -> int | None:
    """None if there is no limit. Raises ValueError."""
    return None if value.lower() in ("", "unlimited", "infinite", "-1") else tres.count(value)


def weights(value: str) -> dict[str, float]:
    """Weights per CPU, GPU or megabyte: `CPU=1.0,Mem=0.25G` is 0.25 per gigabyte. Raises ValueError."""
    found = {}
    for name, weight in tres.pairs(value).items():
        if not (
            match := re.fullmatch(r"(-?(?:\d+\.?\d*|\.\d+)(?:E-\d{1,2})?)(?:([KMGTP])B?)?", weight.upper())
        ):
            raise ValueError("a weight is not like 2.0 or 0.25G")
        found[name] = float(match[1]) / 1024 ** ("KMGTP".index(match[2] or "M") - 1)
    return found


def _amounts(value: str) -> None:
    for amount in tres.pairs(value).values():
        number(amount)


_NAMES_BY_READER: dict[Callable[[str], object], str] = {
    durations.seconds: "maxtime maxwall preemptexempttime prioritycalcperiod prioritydecayhalflife "
    "prioritymaxage gracetime grpwall",
    number: "maxnodes priority prioritytier priorityjobfactor priorityweightage priorityweightassoc "
    "priorityweightfairshare priorityweightjobsize priorityweightpartition priorityweightqos cpus boards "
    "sockets socketsperboard corespersocket threadspercore corespeccount realmemory memspeclimit effectivecpus "
    "grpjobs maxjobs maxjobspu maxjobspa grpjobsaccrue maxjobsaccrue maxjobsaccruepa maxjobsaccruepu total "
    "defcpupergpu defmempercpu defmempergpu defmempernode maxmempercpu",
    weights: "priorityweighttres tresbillingweights",
    _amounts: "grptres maxtres maxtrespernode maxtrespu maxtrespa grptresmins grptresrunmins maxtresmins "
    "maxtresrunminspa maxtresrunminspu jobdefaults",
    tres.licenses: "licenses",
    tres.gres: "gres",
    hostlist.expand: "nodes nodename",
}
_READ_BY = {name: read for read, names in _NAMES_BY_READER.items() for name in names.split()}
