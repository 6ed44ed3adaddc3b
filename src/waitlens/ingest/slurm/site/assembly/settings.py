"""Slurm's scheduling rules as the settings of docs/architecture.md."""

from collections.abc import Iterator, Mapping

from waitlens.ingest.slurm import durations, tres
from waitlens.ingest.slurm.notes import words
from waitlens.ingest.slurm.site import parameters, sacctmgr, transactions
from waitlens.ingest.slurm.site.assembly.accounts import Accounts
from waitlens.ingest.slurm.site.assembly.config import Config
from waitlens.ingest.slurm.site.assembly.history import Entry, Table
from waitlens.ingest.slurm.site.assembly.limits import TRES_FIELDS
from waitlens.ingest.slurm.site.parameters import number
from waitlens.ingest.slurm.tres import BILLING, resource_of
from waitlens.ingest.slurm.tuning import SCHEDULER_DEFAULTS, WEIGHTS
from waitlens.ingest.versions import settings_of
from waitlens.model.placement import Rule
from waitlens.model.records import Setting

Values = dict[str, object]

_PREEMPTION = {"preempt/qos": "qos", "preempt/partition_prio": "tier"}
_MODELLED_FLAGS = {
    "overpartqos",
    "noreserve",
    "partitiontimelimit",
    "partitionmaxnodes",
    "nodecay",
    "denyonlimit",
    "partitionqos",
}
_MODELLED_SELECTION = {
    "cr_cpu",
    "cr_cpu_memory",
    "cr_core",
    "cr_core_memory",
    "cr_lln",
    "cr_core_default_dist_block",
}
_NEUTRAL = {"", "0", "0 sec", "0 min", "no", "all", "unlimited", "infinite", "1.000000", "global"}
_NEUTRAL |= {"topology/none", "topology/default", "topology/flat"}
_NEUTRAL |= {"mcs/none", "site_factor/none", "burst_buffer/none"}
_LIMIT_FIELDS = (*map(str.lower, sacctmgr.UNMODELLED), *TRES_FIELDS)
_YES = ("yes", "true", "1")
_USUAL_SHARERS = 4  # of OverSubscribe=FORCE
_CREDENTIAL_SECONDS = 120


def settings(config: Config, partitions: Table, qos: Table, racks: Table) -> Iterator[Setting]:
    if config.is_whole:
        for parameter, values in _of_cluster(config):
            yield from _records(
                config.table.get(parameter.lower()) or config.table["clustername"], "cluster", "", values
            )
    yield from _unmodelled_of_cluster(config, racks)
    yield from _of_fabrics(config, racks)
    for name, entry in partitions.items():
        yield from _records(entry, "queue", name, _of_partition(entry, config))
        left_out = _left_out(entry, parameters.PARTITION_UNMODELLED)
        if entry.get("oversubscribe").lower().startswith(("exclusive", "force")):
            del left_out["OverSubscribe"]
        yield from _records(entry, "unmodelled", name, left_out)
    for name, entry in qos.items():
        yield from _records(entry, "qos", name, _of_qos(entry))
        flags = [flag for flag in words(entry.get("flags")) if flag.lower() not in _MODELLED_FLAGS]
        yield from _records(
            entry, "unmodelled", name, {"Flags": ",".join(flags) or None} | _other_limits(entry, partitions)
        )


def share_settings(associations: Table, partitions: Table) -> Iterator[Setting]:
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
        left_out = _other_limits(entry, partitions) | {"Fairshare": "parent" if share == "parent" else None}
        yield from _records(entry, "unmodelled", name, left_out)


def switch_wait(config: Config) -> int:
    """The longest that a job may wait for its --switches."""
    return _scheduler(config)["max_switch_wait"]


def _records(entry: Entry, scope: str, name: str, values: Mapping[str, object]) -> Iterator[Setting]:
    return settings_of(scope, name, values, entry.source_id, entry.line)


def _of_cluster(config: Config) -> Iterator[tuple[str, Values]]:
    """Each group of settings, with the parameter to cite for it."""
    yield "SchedulerParameters", _passes(config)
    multifactor = config.get("PriorityType").lower() != "priority/basic"
    for factor, parameter in WEIGHTS.items():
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
        {"favor_small": config.get("PriorityFavorSmall").lower() in _YES},
    )
    yield "PreemptType", {"preemption": _PREEMPTION.get(config.get("PreemptType").lower(), "none")}
    yield "PreemptMode", {"preempt_mode": _preempt_mode(config.get("PreemptMode")) or "off", "grace": 0}
    yield (
        "SelectTypeParameters",
        {"placement": "spread" if "cr_lln" in config.flags("SelectTypeParameters") else "pack"},
    )
    yield (
        "AccountingStorageEnforce",
        {"budgets_look_ahead": bool(config.flags("AccountingStorageEnforce") & {"safe", "all"})},
    )
    credential = int(config.options("AuthInfo").get("cred_expire") or _CREDENTIAL_SECONDS)
    yield "AuthInfo", {"requeue_delay": (_scheduler(config)["requeue_delay"] or credential) + 1}
    yield "SchedulerType", {"head_blocks": True, "gang": True, "two_step": False, **_billing("")}


def _scheduler(config: Config) -> dict[str, int]:
    """Slurm too falls back on the default when a value is no number."""
    given = config.options("SchedulerParameters")
    return {
        name: int(given[name]) if given.get(name, "").removeprefix("-").isdecimal() else default
        for name, default in SCHEDULER_DEFAULTS.items()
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
            "backfill.per_owner": option["bf_max_job_user"] or None,
            "backfill.per_queue": option["bf_max_job_part"] or None,
        }
    return values | {"pass_seconds": max(gaps)}


def _of_fabrics(config: Config, racks: Table) -> Iterator[Setting]:
    """No job spans trees that have no switch in common."""
    fabrics = [set(words(entry.get("fabric"))) for entry in racks.values() if entry.get("fabric")]
    is_optional = "topooptional" in config.flags("TopologyParam")
    if fabrics and not set.intersection(*fabrics) and config.plans_by("tree") and not is_optional:
        rules = [Rule("together", "topology.conf", "fabric")._asdict()]
        yield from _records(next(iter(racks.values())), "cluster", "", {"placement_rules": rules})


def _unmodelled_of_cluster(config: Config, racks: Table) -> Iterator[Setting]:
    options = config.options("SchedulerParameters")
    modelled = set(SCHEDULER_DEFAULTS) - {"bf_job_part_count_reserve"}
    if options.get("bf_job_part_count_reserve") in ("0", "1"):
        modelled.add("bf_job_part_count_reserve")
    others = [name for name in parameters.weights(config.get("PriorityWeightTRES")) if name != "gres/gpu"]
    selection = sorted(config.flags("SelectTypeParameters") - _MODELLED_SELECTION)
    topology = config.get("TopologyPlugin")
    is_laid_out = topology.lower() in _NEUTRAL or (racks and topology.lower().endswith(("tree", "block")))
    groups: dict[str, Values] = {
        "SelectTypeParameters": {"SelectTypeParameters": ",".join(selection).upper() or None},
        "TopologyPlugin": {"TopologyPlugin": None if is_laid_out else topology},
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


def is_exclusive(partition: Entry, config: Config) -> bool:
    return partition.get("oversubscribe").lower() == "exclusive" or "linear" in config.get("SelectType")


def _of_partition(entry: Entry, config: Config) -> Values:
    def rank(name: str) -> int | None:
        return number(entry.get(name) or entry.get("priority") or "1")  # the old Priority sets both

    by_qos = config.get("PreemptType").lower() == "preempt/qos"
    sharing, _, sharers = entry.get("oversubscribe").lower().partition(":")
    return {
        "tier": rank("prioritytier"),
        "priority": rank("priorityjobfactor"),
        "strict": False,
        "exclusive": is_exclusive(entry, config),
        "exclusive_owner": entry.get("exclusiveuser").lower() in _YES or None,
        "oversubscribe": (int(sharers) if sharers.isdecimal() else _USUAL_SHARERS)
        if sharing == "force"
        else None,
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


def _other_limits(entry: Entry, partitions: Table) -> Values:
    """Among them, caps on what no job's record has, such as energy."""
    if not entry.having(_LIMIT_FIELDS):
        return {}
    values = _left_out(entry, sacctmgr.UNMODELLED)
    for field in entry.having(TRES_FIELDS):
        if other := [
            f"{name}={amount}"
            for name, amount in tres.pairs(entry.get(field)).items()
            if not (resource_of(name) or (name == BILLING and partitions))
        ]:
            values[transactions.TITLES[field]] = ",".join(other)
    return values


def _partition_grace(value: str) -> int | None:
    """Here a bare number is seconds, not minutes."""
    return (int(value) if value.isdecimal() else durations.seconds(value)) or None
