"""Wording that the terminal and the page of a diagnosis share."""

from collections import Counter
from datetime import datetime
from itertools import groupby
from typing import Any

from waitlens.model.causes import WAIT_SEGMENTS
from waitlens.model.wording import count, duration, listing

Data = dict[str, Any]

_ACTIONS = {"hold_released": "hold released", "priority_changed": "priority changed"}
_EVIDENCE = {
    "recorded": "recorded by a source",
    "derived": "derived from rebuilt state",
    "unknown": "not established",
}


def when(time: str, diagnosis: Data) -> str:
    """A time of day, with its date unless the job's whole wait was on that day."""
    then, job = datetime.fromisoformat(time), diagnosis["job"]
    waited_until = job["started_at"] or job["ended_at"] or diagnosis["exported_at"]
    same_day = time[:10] == job["submitted_at"][:10] == waited_until[:10]
    return f"{then:%H:%M:%S}" if same_day else f"{then:%b} {then.day} {then:%H:%M}"


def in_full(time: str) -> str:
    return f"{time[:10]} {time[11:19]} {'UTC' if time.endswith('+00:00') else time[19:]}"


def seconds_between(began: str, ended: str) -> int:
    return round((datetime.fromisoformat(ended) - datetime.fromisoformat(began)).total_seconds())


def cause_name(stretch: Data) -> str:
    return str(stretch["cause"] or stretch["segment"]).replace("_", " ")


def ruled(stretch: Data) -> str:
    return cause_name(stretch) + (f" ({stretch['rule']})" if stretch["rule"] else "")


def evidence(row: Data) -> str:
    return _EVIDENCE[row["evidence"]]


def place_in_file(row: Data) -> str:
    if not row["source"]:
        return ""
    name = row["source"].replace("\\", "/").rpartition("/")[2]
    return f"{name}:{row['line']}" if row["line"] else str(name)


def who(job: Data) -> str:
    owner, tenant = job["owner"], job["tenant"]
    owner = f"user {owner}" if owner and owner.isdigit() else owner
    return f"{owner} ({tenant})" if owner and tenant and owner != tenant else owner or tenant or ""


def size(job: Data) -> str:
    return count(job["gpus"], "GPU") if job["gpus"] or not job["cpus"] else count(job["cpus"], "CPU")


def until(blocker: Data, diagnosis: Data) -> str:
    if blocker["ended_at"]:
        return f"until {when(blocker['ended_at'], diagnosis)}"
    return f"due to end by {when(blocker['due_at'], diagnosis)}" if blocker["due_at"] else "still there"


def supply(moment: Data) -> str:
    free, largest, wanted = (f"{moment[key]:,g}" for key in ("free", "largest", "wanted"))
    if moment["largest"] >= moment["wanted"]:
        told = f"{free} free, with room for the {wanted} wanted"
    elif moment["largest"] == moment["free"]:
        told = f"{free} free, {wanted} wanted"
    else:
        told = f"{free} free, but only {largest} allocatable in its shape; {wanted} wanted"
    elsewhere = moment["free_elsewhere"]
    return f"{told}; {elsewhere:,g} more free on nodes it rules out" if elsewhere else told


def absent(job: Data, segment: str) -> str:
    """Why a segment has no length: the job did not get that far, or no source covers it."""
    reached = segment in WAIT_SEGMENTS or (job["started_at"] and (segment != "release" or job["ended_at"]))
    return "no data" if reached else "-"


def action(event: Data) -> str:
    kind = event["kind"]
    did = _ACTIONS.get(kind, kind.replace("_", " "))
    if kind == "priority_changed" and event["value"] is not None:
        did += f" to {event['value']:,.0f}"
    if kind == "edited" and event["detail"]:
        did += f" ({shortened(event['detail'], 60)})"
    if kind == "resubmitted" and event["other_job"]:
        did += f" in place of {event['other_job']}"
    return f"{did} by {event['actor']}" if event["actor"] else str(did)


def places(diagnosis: Data) -> str | None:
    """ "3 of 7, then 1 of 4". Nothing, for a job that stood alone."""
    samples = diagnosis["history"]["places"]
    if all(sample["place"] == 1 for sample in samples):
        return "first in its queue throughout" if any(sample["waiting"] > 1 for sample in samples) else None
    firsts = [next(run) for _, run in groupby(samples, key=lambda sample: sample["place"])]
    shown = firsts if len(firsts) <= 3 else [firsts[0], firsts[len(firsts) // 2], firsts[-1]]
    return ", ".join(
        f"{one['place']:,} of {one['waiting']:,} at {when(one['at'], diagnosis)}" for one in shown
    )


def phases(diagnosis: Data) -> list[Data]:
    """The stretches, joined where only their evidence differs."""
    joined = []
    for _, run in groupby(
        diagnosis["stretches"], key=lambda s: (s["attempt"], s["segment"], s["cause"], s["rule"])
    ):
        first, *rest = run
        ended = rest[-1]["ended_at"] if rest else first["ended_at"]
        joined.append(first | {"ended_at": ended, "seconds": seconds_between(first["began_at"], ended)})
    return [phase for phase in joined if phase["seconds"]]


def cause_totals(diagnosis: Data) -> str:
    totals, every = Counter[str](), phases(diagnosis)
    for phase in every:
        if phase["cause"]:
            totals[ruled(phase)] += phase["seconds"]
    told = [f"{cause} {duration(seconds)}" for cause, seconds in totals.most_common()]
    return f"{len(every):,} stretches: {listing(told, 6)}"


def differences(reference: Data) -> str:
    """How the reference's request differs from the job's, apart from its priority."""
    job, differ = reference["job"], {one["field"]: one["reference"] for one in reference["differences"]}
    phrases = {
        "nodes" if "nodes" in differ else "gpus": f"{size(job)} on {count(job['nodes'], 'node')}",
        "queue": f"queue {job['queue']}" if job["queue"] else "no queue",
        "qos": job["qos"] and f"QOS {job['qos']}",
        "asked_model": f"GPU model {model}" if (model := differ.get("asked_model")) else "any GPU model",
        "time_limit": job["time_limit"] and f"a time limit of {duration(job['time_limit'])}",
    }
    told = [phrase for field, phrase in phrases.items() if field in differ and phrase]
    return f"That job had {listing(told, 5)}." if told else "That job had the same shape and queue."


def notices(diagnosis: Data) -> list[str]:
    """What the reader should know before trusting that this is the job they meant."""
    told = list(diagnosis["warnings"])
    if diagnosis["array_tasks"]:
        told.append(f"Of the array's {count(diagnosis['array_tasks'], 'task')}, this one waited longest.")
    if diagnosis["same_id"]:
        others = [f"{job['job_key']} (submitted {job['submitted_at'][:10]})" for job in diagnosis["same_id"]]
        told.append(f"This is the newest job with this id. Give a key for another: {listing(others, 5)}.")
    return told


def pressing(diagnosis: Data) -> Data:
    """Whose blockers and figures to show: those of the present, if the job is still kept waiting."""
    now: Data | None = diagnosis["now"]
    return now if now and now["is_advised_on"] else diagnosis["verdict"]


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def gain(trial: Data) -> str:
    if trial["saved"] is None:
        return f"it starts, after {duration(trial['wait'])}"
    low, high = trial["low"], trial["high"]
    varies = low is not None and high is not None and high - low > max(2, trial["saved"] / 10)
    spread = f" ({duration(low)} to {duration(high)})" if varies else ""
    return f"saves {duration(trial['saved'])}{spread}"


def cost(trial: Data) -> str:
    if not trial["delayed"]:
        return "delays nobody"
    worst = [
        f"{job['job']}{f' ({tenant})' if (tenant := job['tenant']) else ''} by {duration(job['seconds'])}"
        for job in trial["delayed"][:2]
    ]
    more = trial["delayed_count"] - len(worst)
    return f"delays {listing([*worst, f'{more:,} more'] if more else worst)}"


def fidelity(diagnosis: Data) -> str:
    """How far the what-ifs can be trusted."""
    tried, so_far = diagnosis["what_if"], "" if diagnosis["job"]["started_at"] else " without starting"
    if not tried["trusted"]:
        return str(tried["caveat"])
    baseline = (
        "never starts" if tried["baseline_wait"] is None else f"waits {duration(tried['baseline_wait'])}"
    )
    compared = (
        f"Replayed unchanged, it {baseline}; the record says {duration(tried['recorded_wait'])}{so_far}."
    )
    return f"{compared} {tried['caveat'] or ''}".strip()


def about(job: Data) -> list[str]:
    name = job["name"] if job["name"] and not job["id"].endswith(job["name"]) else None
    return [part for part in (name, who(job), job["queue"] and f"queue {job['queue']}", job["state"]) if part]


def request(job: Data) -> str:
    model = f" ({job['asked_model'].replace('|', ' or ')})" if job["asked_model"] else ""
    told = (
        size(job) + model,
        job["gpus"] and job["cpus"] and count(job["cpus"], "CPU"),
        f"{job['memory_mb'] / 1024:,.0f} GB" if (job["memory_mb"] or 0) >= 1024 else None,
        job["time_limit"] and f"limit {duration(job['time_limit'])}",
    )
    return ", ".join(filter(None, told))


def longest(columns: list[Data]) -> int:
    """The length of a full bar."""
    return max(seconds or 0 for column in columns for seconds in column["segments"].values()) or 1


def grounds(verdict: Data) -> str:
    return evidence(verdict) + (", with assumptions (below)" if verdict["assumes"] else "")


def examples(nodes: Data) -> str:
    names, more = nodes["examples"], nodes["count"] - 2
    return ", ".join(names) if more <= 1 else f"{', '.join(names[:2])} and {more:,} more"


def first_block(diagnosis: Data) -> str:
    first = diagnosis["first_block"]
    unnamed_rule = first["cause"] == "policy" and not first["rule"] and first["detail"]
    what = f"policy ({shortened(first['detail'], 80)})" if unnamed_rule else ruled(first)
    told = (
        f"{what} from {when(first['began_at'], diagnosis)}",
        first["evidence"],
        place_in_file(first),
    )
    return ", ".join(filter(None, told))


def skip(passes: Data, diagnosis: Data, most: int) -> str:
    said = ": ".join(filter(None, (passes["rule"], shortened(passes["detail"] or "", most))))
    times = f", {passes['passes']:,} times" if passes["passes"] > 1 else ""
    return f"{when(passes['began_at'], diagnosis)}{times}: {said}"


def missing(diagnosis: Data) -> str:
    sources = "; ".join(source["summary"] for source in diagnosis["caveats"]["missing_sources"])
    return f"To tell more, load: {sources}. `waitlens status` has the commands."
