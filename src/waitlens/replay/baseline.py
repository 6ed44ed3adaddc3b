"""The recorded rules, as keys of a policy file."""

import json
from collections import defaultdict
from typing import Any, Final, NamedTuple

from waitlens.cluster.nodes import in_force
from waitlens.model.records import Setting
from waitlens.replay.keys import Rules
from waitlens.replay.policies.limit_changes import gpu_quotas
from waitlens.replay.policy_file import KEYS, key_of
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.results import Unmodelled
from waitlens.timeline.site import Site

# These describe the passes or the requests, and no rule of the scheduler.
_NO_RULE: Final = frozenset(
    {"pass_seconds", "budgets_look_ahead", "keeps_line"}
    | {"exclusive", "exclusive_owner", "oversubscribe", "placement_rules"}
)


class Baseline(NamedTuple):
    rules: Rules
    not_modelled: list[Unmodelled]
    assumptions: list[Remark]


def read_baseline(site: Site, began: float, ended: float) -> Baseline:
    """The rules in force at the end of the period. Limits alone change during a replay."""
    values: dict[str, Any] = {}
    not_modelled, changed = [], set()
    for setting in site.rules:
        if setting.valid_from is not None and began < setting.valid_from < ended:
            changed.add(_key_name(setting))
        if in_force(setting, int(ended) - 1) and not _take(setting, values):
            not_modelled.append(setting)

    assumptions = []
    if not values.keys() & {"backfill", "head_blocks", "two_step"}:
        values["backfill"] = "easy"
        assumptions.append(remark("no_settings"))
    if site.inferred:
        assumptions.append(remark("inferred_settings", keys=tuple(site.inferred)))
    if changed := changed & values.keys():
        assumptions.append(remark("last_value", keys=tuple(sorted(changed))))
    _drop_idle_terms(values)
    if any(name.endswith("preempt_mode") and mode == "suspend" for name, mode in values.items()):
        values["suspend_keeps_gpus"] = True
    values |= {f"quota.{name}.gpus": _whole(gpus) for name, gpus in gpu_quotas(site.limits).items()}
    return Baseline(Rules(values, KEYS), _spelled(not_modelled), assumptions)


def evicts(rules: Rules) -> bool:
    whom = [*rules.each("queue.*.reclaim").values(), *rules.each("queue.*.preempt_within").values()]
    return rules["preemption"] != "none" or any(each != "never" for each in whom)


def _drop_idle_terms(values: dict[str, Any]) -> None:
    """Terms of preemption that say nothing in the baseline, and would silently overrule a scenario's."""
    if values.get("preemption") == "tier":  # then a victim's queue says how it leaves
        for name in [name for name in values if name.startswith("qos.") and name.endswith(".grace")]:
            del values[name]
    for term in ("preempt_mode", "grace", "preempt_exempt"):
        own = [name for name in values if name.endswith(f".{term}")]
        if all(values[name] == values.get(term, KEYS[term].default) for name in own):
            for name in own:
                del values[name]
    if values.get("preempt_mode") == "off" and not evicts(Rules(values, KEYS)):
        del values["preempt_mode"]


def _take(setting: Setting, values: dict[str, Any]) -> bool:
    """Whether the replay honours it."""
    value = json.loads(setting.value)
    if setting.scope == "unmodelled":
        return False
    if setting.key == "gang":
        return bool(value)  # members are always placed together
    name = _key_name(setting)
    if (key := key_of(name)) is None:
        return setting.key in _NO_RULE
    try:
        values[name] = key.parse(value)
    except ValueError:
        return False
    return True


def _key_name(setting: Setting) -> str:
    if setting.scope == "cluster":
        return setting.key.replace("backfill.", "backfill_")
    return f"{setting.scope}.{setting.name}.{setting.key}"


def _spelled(settings: list[Setting]) -> list[Unmodelled]:
    """One entry for each key and value, with the queues or tenants that have it."""
    names: dict[str, set[str]] = defaultdict(set)
    for setting in settings:
        value = json.loads(setting.value)
        text = (
            setting.key
            if value is True
            else f"{setting.key}={value if isinstance(value, str) else setting.value}"
        )
        names[text].add(setting.name)
    return [Unmodelled(text, () if "" in who else tuple(sorted(who))) for text, who in sorted(names.items())]


def _whole(amount: float) -> float:
    return amount if amount % 1 else int(amount)
