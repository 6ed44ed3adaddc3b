"""Slurm's scheduling rules as the settings of docs/architecture.md."""

import json
from collections.abc import Hashable, Iterator, Mapping

from waitlens.ingest.slurm import durations, tres
from waitlens.ingest.slurm.site import parameters, sacctmgr
from waitlens.ingest.slurm.site.assembly.accounts import Accounts
from waitlens.ingest.slurm.site.assembly.config import Config
from waitlens.ingest.slurm.site.assembly.history import Entry, Table
from waitlens.ingest.slurm.site.assembly.limits import RESOURCES
from waitlens.ingest.slurm.site.notes import words
from waitlens.ingest.slurm.site.parameters import number
from waitlens.model.records import Setting

Values = dict[str, object]

_SCHEDULER_DEFAULTS = {
    "sched_interval": 60,
    "default_queue_depth": 100,
    "bf_interval": 30,
    "bf_max_job_test": 500,
    "bf_window": 1440,
    "bf_resolution": 60,
    "batch_sched_delay": 3,
    "bf_job_part_count_reserve": 0,
    "requeue_delay": 0,
}
_WEIGHTS = {
    "age": "PriorityWeightAge",
    "fair_share": "PriorityWeightFairshare",
    "size": "PriorityWeightJobSize",
    "queue": "PriorityWeightPartition",
    "qos": "PriorityWeightQOS",
    "tenant": "PriorityWeightAssoc",
}
_PREEMPTION = {"preempt/qos": "qos", "preempt/partition_prio": "tier"}
_MODELLED_FLAGS = {"overpartqos", "noreserve", "partitiontimelimit", "partitionmaxnodes"}
_NEUTRAL = {"", "0", "0 sec", "0 min", "no", "all", "unlimited", "infinite", "1.000000"}
_NEUTRAL |= {"topology/none", "topology/default", "topology/flat"}
_TRES_LIMITS = ("GrpTRES", "MaxTRES", "MaxTRESPerNode", "MaxTRESPU", "MaxTRESPA")
_LIMIT_FIELDS = tuple(title.lower() for title in (*sacctmgr.UNMODELLED, *_TRES_LIMITS))
_CREDENTIAL_SECONDS = 120


def settings(config: Config, partitions: Table, qos: Table) -> Iterator[Setting]:
    if config.is_whole:
        for parameter, values in _of_cluster(config):
            yield from _records(
                config.table.get(parameter.lower()) or config.table["clustername"], "cluster", "", values
            )
    yield from _unmodelled_of_cluster(config)
    for name, entry in partitions.items():
        yield from _records(entry, "queue", name, _of_partition(entry, config))
        left_out = _left_out(entry, parameters.PARTITION_UNMODELLED)
        if entry.get("oversubscribe").lower() == "exclusive":
            del left_out["OverSubscribe"]
        yield from _records(entry, "unmodelled", name, left_out)
    for name, entry in qos.items():
        yield from _records(entry, "qos", name, _of_qos(entry))
        flags = [flag for flag in words(entry.get("flags")) if flag.lower() not in _MODELLED_FLAGS]
        yield from _records(
            entry, "unmodelled", name, {"Flags": ",".join(flags) or None} | _other_limits(entry)
        )


def share_settings(associations: Table) -> Iterator[Setting]:
    accounts = Accounts(associations)
    for account, user, partition, entry in accounts.rows():
        if partition and sacctmgr.association_key(account, user) in associations:
            continue
        name, share = f"{account}/{user}" if user else account, entry.get("share")
        values = {
            "shares": int(share) if share.isdecimal() else None,
            "parent": None if user else accounts.parent(account),
            "priority": number(entry.get("priority")),
        }
        yield from _records(entry, "owner" if user else "tenant", name, values)
        left_out = _other_limits(entry) | {"Fairshare": "parent" if share == "parent" else None}
        yield from _records(entry, "unmodelled", name, left_out)


def identity(setting: Setting) -> Hashable:
    return setting.scope, setting.name, setting.key


def _records(entry: Entry, scope: str, name: str, values: Mapping[str, object]) -> Iterator[Setting]:
    for key, value in values.items():
        if value is not None:
            text = json.dumps(value)
            yield Setting(
                source_id=entry.source_id, line=entry.line, scope=scope, name=name, key=key, value=text
            )


def _of_cluster(config: Config) -> Iterator[tuple[str, Values]]:
    """Each group of settings, with the parameter to cite for it."""
    yield "SchedulerParameters", _passes(config)
    multifactor = config.get("PriorityType").lower() != "priority/basic"
    for factor, parameter in _WEIGHTS.items():
        yield parameter, {f"weight.{factor}": number(config.get(parameter)) if multifactor else 0}
    by_resource = parameters.weights(config.get("PriorityWeightTRES") if multifactor else "")
    yield "PriorityWeightTRES", {"weight.gpus": round(by_resource.get("gres/gpu", 0))}
    for key, parameter in (
        ("max_age", "PriorityMaxAge"),
        ("half_life", "PriorityDecayHalfLife"),
        ("priority_period", "PriorityCalcPeriod"),
        ("preempt_exempt", "PreemptExemptTime"),
    ):
        yield parameter, {key: durations.seconds(config.get(parameter)) or 0}
    yield (
        "PriorityFavorSmall",
        {"favor_small": config.get("PriorityFavorSmall").lower() in ("yes", "true", "1")},
    )
    yield "PreemptType", {"preemption": _PREEMPTION.get(config.get("PreemptType").lower(), "none")}
    yield "PreemptMode", {"preempt_mode": _preempt_mode(config.get("PreemptMode")) or "off", "grace": 0}
    yield (
        "SelectTypeParameters",
        {"placement": "spread" if "cr_lln" in config.flags("SelectTypeParameters") else "pack"},
    )
    credential = int(config.options("AuthInfo").get("cred_expire") or _CREDENTIAL_SECONDS)
    yield "AuthInfo", {"requeue_delay": (_scheduler(config)["requeue_delay"] or credential) + 1}
    yield "SchedulerType", {"head_blocks": True, "gang": True, "two_step": False, **_billing("")}


def _scheduler(config: Config) -> dict[str, int]:
    """Slurm too falls back on the default when a value is no number."""
    given = config.options("SchedulerParameters")
    return {
        name: int(given[name]) if given.get(name, "").removeprefix("-").isdecimal() else default
        for name, default in _SCHEDULER_DEFAULTS.items()
    }


def _passes(config: Config) -> Values:
    option = _scheduler(config)
    main = option["sched_interval"] if option["sched_interval"] > 0 else None  # -1 turns a loop off
    values: Values = {"main_interval": main, "queue_depth": option["default_queue_depth"], "backfill": "none"}
    gaps = [main or 0, option["batch_sched_delay"]]
    if config.get("SchedulerType").lower() == "sched/backfill" and option["bf_interval"] > 0:
        gaps.append(option["bf_interval"])
        values |= {
            "backfill": "easy" if option["bf_job_part_count_reserve"] == 1 else "conservative",
            "backfill.interval": option["bf_interval"],
            "backfill.depth": option["bf_max_job_test"],
            "backfill.window": option["bf_window"] * 60,
            "backfill.resolution": option["bf_resolution"],
        }
    return values | {"pass_seconds": max(gaps)}


def _unmodelled_of_cluster(config: Config) -> Iterator[Setting]:
    options = config.options("SchedulerParameters")
    modelled = set(_SCHEDULER_DEFAULTS) - {"bf_job_part_count_reserve"}
    if options.get("bf_job_part_count_reserve") in ("0", "1"):
        modelled.add("bf_job_part_count_reserve")
    others = [name for name in parameters.weights(config.get("PriorityWeightTRES")) if name != "gres/gpu"]
    groups: dict[str, Values] = {
        **{
            name: {name: config.get(name)}
            for name in parameters.UNMODELLED
            if config.get(name).lower() not in _NEUTRAL
        },
        "SchedulerParameters": {
            name: value or True for name, value in options.items() if name not in modelled
        },
        "PriorityWeightTRES": {"PriorityWeightTRES": config.get("PriorityWeightTRES") if others else None},
        "PreemptMode": {
            "PreemptMode": config.get("PreemptMode")
            if config.flags("PreemptMode") & {"gang", "within", "priority"}
            else None
        },
    }
    for parameter, values in groups.items():
        if entry := config.table.get(parameter.lower()):
            yield from _records(entry, "unmodelled", "", values)


def _of_partition(entry: Entry, config: Config) -> Values:
    def rank(name: str) -> int | None:
        return number(entry.get(name) or entry.get("priority") or "1")  # the old Priority sets both

    by_qos = config.get("PreemptType").lower() == "preempt/qos"
    whole_nodes = entry.get("oversubscribe").lower() == "exclusive" or "linear" in config.get("SelectType")
    return {
        "tier": rank("prioritytier"),
        "priority": rank("priorityjobfactor"),
        "strict": False,
        "exclusive": whole_nodes,
        "preempt_mode": None if by_qos else _preempt_mode(entry.get("preemptmode")),
        "grace": None if by_qos else _partition_grace(entry.get("gracetime")),
        **(_billing(entry.get("tresbillingweights")) if entry.get("tresbillingweights") else {}),
    }


def _of_qos(entry: Entry) -> Values:
    return {
        "priority": number(entry.get("priority")),
        "preempts": sorted(words(entry.get("preempt"))) if "preempt" in entry.fields else None,
        "no_reserve": "noreserve" in entry.get("flags").lower() if "flags" in entry.fields else None,
        "preempt_mode": _preempt_mode(entry.get("preemptmode")),
        "grace": durations.seconds(entry.get("gracetime")),
        "preempt_exempt": durations.seconds(entry.get("preemptexempttime")),
    }


def _preempt_mode(value: str) -> str | None:
    return next(
        (mode for mode in words(value.lower()) if mode in ("requeue", "cancel", "suspend", "off")), None
    )


def _billing(value: str) -> Values:
    weights = parameters.weights(value or "cpu=1")
    typed = [weight for name, weight in weights.items() if name.startswith("gres/gpu:")]
    return {
        "billing.cpus": weights.get("cpu", 0),
        "billing.memory_mb": weights.get("mem", 0),
        "billing.gpus": weights.get("gres/gpu", max(typed, default=0)),
    }


def _left_out(entry: Entry, titles: tuple[str, ...]) -> Values:
    values = ((title, entry.get(title.lower())) for title in titles)
    return {title: value for title, value in values if value.lower() not in _NEUTRAL}


def _other_limits(entry: Entry) -> Values:
    """Budgets, caps on submission, and caps on resources that are not modelled, such as licences."""
    if not entry.having(_LIMIT_FIELDS):
        return {}
    values = _left_out(entry, sacctmgr.UNMODELLED)
    for title in _TRES_LIMITS:
        amounts = tres.pairs(entry.get(title.lower())).items()
        if other := [
            f"{name}={amount}" for name, amount in amounts if name.partition(":")[0] not in RESOURCES
        ]:
            values[title] = ",".join(other)
    return values


def _partition_grace(value: str) -> int | None:
    """Here a bare number is seconds, not minutes."""
    return (int(value) if value.isdecimal() else durations.seconds(value)) or None
