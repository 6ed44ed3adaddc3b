"""Was it only this job, or everyone who submitted around then?"""

from typing import Any

from waitlens.diagnosis.delay import Delay
from waitlens.model.wording import count, duration

_USUAL = 7 * 86_400  # how far back the usual delay is taken from
_SLOW = 0.25  # another job is slow too if it lost this share of what the job lost
_FEW = 2  # fewer slow jobs than this say nothing about a group

# Groups that may have been slow together, widest first, with the test for belonging to them.
_GROUPS = {
    "everyone": "true",
    "queue": "queue is not distinct from $queue",
    "tenant": "tenant is not distinct from $tenant",
    "size": "queue is not distinct from $queue and gpus >= $gpus and nodes >= $nodes",
}
_TITLES = {
    "everyone": "Everyone",
    "queue": "Its whole queue",
    "tenant": "Its whole team",
    "size": "Jobs of its size",
    "few": "Some others",
    "only_this_job": "Only this job",
    "alone": "Nobody to compare",
}


def crowd(delay: Delay, min_seconds: int) -> dict[str, Any]:
    """Compares the job with those submitted during its delay, or in as long a time before it."""
    began, ended = delay.stretches[0].began_at - delay.seconds, delay.stretches[-1].ended_at
    slow = max(min_seconds, round(_SLOW * delay.seconds))
    figures = _figures(delay, began, ended, slow)
    groups = {group: figures.pop(group) for group in _GROUPS}
    figures |= {"began_at": began, "ended_at": ended, "slow_seconds": slow, "groups": groups}
    scope = _scope(figures)
    return {"scope": scope, "title": _TITLES[scope], "why": _why(delay, scope, figures), **figures}


def _figures(delay: Delay, began: int, ended: int, slow: int) -> dict[str, Any]:
    job = delay.life.job
    lost = f"{delay.segment}_seconds"
    alike = (
        "cause = $cause" if delay.segment == "submission" else "true"
    )  # each owner sets their own conditions
    since = "ended_at" if delay.segment == "release" else "submitted_at"
    groups = ", ".join(
        f"""{{'jobs': count(*) filter (meanwhile and {test}), 'slow': count(*) filter (slow and {test})}} as {group}"""
        for group, test in _GROUPS.items()
    )
    [figures] = delay.life.store.dicts(
        f"""select {groups}, count(*) filter (slow and cause = $cause) as same_cause,
            median({lost}) filter (meanwhile and {_GROUPS["queue"]}) as queue_median_seconds,
            median({lost}) filter (not meanwhile and {_GROUPS["queue"]}) as usual_median_seconds
        from (select *, {since} >= $began as meanwhile, meanwhile and {lost} >= $slow and {alike} as slow
            from internal.jobs where cluster = $cluster and job_no <> $job_no and {since} between $earlier and $ended
                and {lost} is not null)""",
        job_no=job.job_no,
        queue=job.queue,
        tenant=job.tenant,
        gpus=job.gpus,
        nodes=job.nodes,
        cause=delay.cause,
        slow=slow,
        earlier=began - _USUAL,
        began=began,
        ended=ended,
    )
    return figures


def _scope(figures: dict[str, Any]) -> str:
    groups: dict[str, dict[str, int]] = figures["groups"]
    elsewhere = {key: groups["everyone"][key] - groups["queue"][key] for key in ("jobs", "slow")}
    is_local = elsewhere["jobs"] >= _FEW and 2 * elsewhere["slow"] <= elsewhere["jobs"]
    for name, group in groups.items():
        if (
            group["slow"] >= _FEW
            and 2 * group["slow"] > group["jobs"]
            and not (name == "everyone" and is_local)
        ):
            return name
    if not groups["everyone"]["jobs"]:
        return "alone"
    return "few" if figures["same_cause"] else "only_this_job"


def _why(delay: Delay, scope: str, figures: dict[str, Any]) -> str:
    job, groups = delay.life.job, figures["groups"]
    others, slow = count(groups["everyone"]["jobs"], "other job"), duration(figures["slow_seconds"])
    if scope == "alone":
        return "The sources show no other job around then that would tell."
    if scope == "only_this_job":
        return f"No other job of the {groups['everyone']['jobs'] + 1:,} around then was slow for this cause."
    if scope == "few":
        same = figures["same_cause"]
        return f"{same:,} of {others} around then {'was' if same == 1 else 'were'} slow for this cause."
    whose = {"queue": f" in {job.queue}", "tenant": f" of {job.tenant}", "size": " at least as large"}
    among = f"{groups[scope]['slow']:,} of {count(groups[scope]['jobs'], 'other job')}{whose.get(scope, '')}"
    usual = figures["usual_median_seconds"]
    before = "" if usual is None else f" Before that, its queue's median was {duration(usual)}."
    return f"{among} lost {slow} or more in {delay.segment} around then.{before}"
