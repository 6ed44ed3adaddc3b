"""The settings of slurm.conf that `tune` tries."""

from collections.abc import Iterator

from waitlens.model.fixes import Settings, Tuning
from waitlens.model.units import DAY, MINUTE

WEIGHTS = {
    "age": "PriorityWeightAge",
    "fair_share": "PriorityWeightFairshare",
    "size": "PriorityWeightJobSize",
    "queue": "PriorityWeightPartition",
    "qos": "PriorityWeightQOS",
    "tenant": "PriorityWeightAssoc",
}
SCHEDULER_DEFAULTS = {
    "sched_interval": 60,
    "default_queue_depth": 100,
    "bf_interval": 30,
    "bf_max_job_test": 500,
    "bf_window": 1440,
    "bf_resolution": 60,
    "batch_sched_delay": 3,
    "bf_job_part_count_reserve": 0,
    "requeue_delay": 0,
    "bf_max_job_user": 0,
    "bf_max_job_part": 0,
    "max_switch_wait": 300,
}
# Each key's option of SchedulerParameters, and its unit.
_OPTIONS = {
    "queue_depth": ("default_queue_depth", 1),
    "backfill_interval": ("bf_interval", 1),
    "backfill_depth": ("bf_max_job_test", 1),
    "backfill_window": ("bf_window", MINUTE),
    "backfill_resolution": ("bf_resolution", 1),
    "backfill_per_owner": ("bf_max_job_user", 1),
    "backfill_per_queue": ("bf_max_job_part", 1),
}
_STEP = 4  # smaller ones are lost in the noise
_LEAST_SECONDS, _LONGEST_WINDOW = 5, 30 * DAY  # Slurm refuses a longer one


def _choices(now: Settings) -> Iterator[Settings]:
    yield from _of_backfill(now)
    yield {"queue_depth": _STEP * now["queue_depth"]}
    if now.get("placement") == "spread":
        yield {"placement": "pack"}
    # Under priority/basic every weight is 0, and none has an effect.
    if not (heaviest := max(now.get(f"weight.{factor}") or 0 for factor in WEIGHTS)):
        return
    for key in ("weight.age", "weight.fair_share"):
        if weight := now.get(key):
            yield from ({key: weight * _STEP}, {key: weight // _STEP})
        elif key == "weight.age":
            yield {key: heaviest}
    for small in (True, False):
        yield {"weight.size": max(heaviest, now.get("weight.size") or 0), "favor_small": small}


def _of_backfill(now: Settings) -> Iterator[Settings]:
    if now["backfill"] == "none":
        defaults = {
            key: SCHEDULER_DEFAULTS[name] * unit
            for key, (name, unit) in _OPTIONS.items()
            if "backfill" in key and SCHEDULER_DEFAULTS[name]
        }
        yield {"backfill": "conservative", **defaults}
        return
    yield {"backfill": "easy" if now["backfill"] == "conservative" else "conservative"}
    yield {"backfill_depth": _STEP * now["backfill_depth"]}
    yield {"backfill_window": min(_STEP * now["backfill_window"], _LONGEST_WINDOW)}
    yield {
        key: min(now[key], max(now[key] // _STEP, _LEAST_SECONDS))
        for key in ("backfill_interval", "backfill_resolution")
    }
    if caps := [key for key in ("backfill_per_owner", "backfill_per_queue") if now.get(key)]:
        yield dict.fromkeys(caps)


def _spelled(settings: Settings) -> list[str]:
    backfill = settings.get("backfill")
    if backfill == "none":  # its options then have no effect
        settings = {key: value for key, value in settings.items() if not key.startswith("backfill_")}
    options = [
        f"{name}={(settings[key] or 0) // unit}" for key, (name, unit) in _OPTIONS.items() if key in settings
    ]
    lines = [f"SchedulerType=sched/{'builtin' if backfill == 'none' else 'backfill'}"] if backfill else []
    if backfill in ("easy", "conservative"):
        options.append(f"bf_job_part_count_reserve={int(backfill == 'easy')}")
    if options:
        lines.append(f"SchedulerParameters={','.join(options)}  # keep its other options")
    lines += [
        f"{name}={settings[key] or 0:.0f}"
        for factor, name in WEIGHTS.items()
        if (key := f"weight.{factor}") in settings
    ]
    if "favor_small" in settings:
        lines.append(f"PriorityFavorSmall={'YES' if settings['favor_small'] else 'NO'}")
    if "placement" in settings:
        lines.append(
            f"# SelectTypeParameters: {'add' if settings['placement'] == 'spread' else 'remove'} CR_LLN"
        )
    return lines


TUNING = Tuning(_choices, _spelled)
