"""Was it only this job, or everyone who submitted around then?"""

from typing import Any

from waitlens.diagnosis.delay import Delay
from waitlens.model.vocabulary import WAIT_SEGMENTS
from waitlens.model.wording import count, duration

_USUAL = 7 * 86_400
_SLOW = 0.25  # another job is slow too if it lost this share of what the job lost
_FEW = 2  # fewer slow jobs than this say nothing about a group

# Groups that may have been slow together, widest first, with the test for belonging to them.
_GROUPS = {
    "everyone": "true",
    "queue": "queue is not distinct from $queue",
    "tenant": "tenant is not distinct from $tenant",
    "size": "queue is not distinct from $queue and gpus >= $gpus and nodes >= $nodes",
}


def crowd(delay: Delay, min_seconds: int) -> dict[str, Any]:
    job = delay.life.job
    lost = "queued_seconds" if delay.segment in WAIT_SEGMENTS[1:] else f"{delay.segment}_seconds"
    slow = max(min_seconds, round(_SLOW * delay.seconds))
    began, ended = delay.stretches[0].began_at - delay.seconds, delay.stretches[-1].ended_at
    since = "submitted_at" if delay.segment != "release" else "ended_at"
    figures = ", ".join(
        f"""{{'jobs': count(*) filter (meanwhile and {test}),
            'slow': count(*) filter (meanwhile and {test} and {lost} >= $slow)}} as "{group}" """
        for group, test in _GROUPS.items()
    )
    [found] = delay.life.store.dicts(
        f"""select {figures},
            median({lost}) filter (meanwhile and {_GROUPS["queue"]}) as median,
            median({lost}) filter (not meanwhile and {_GROUPS["queue"]}) as usual
        from (select *, {since} >= $began as meanwhile from internal.jobs where cluster = $cluster
            and job_no <> $job_no and {since} between $earlier and $ended and {lost} is not null)""",
        job_no=job.job_no,
        queue=job.queue,
        tenant=job.tenant,
        gpus=job.gpus,
        nodes=job.nodes,
        slow=slow,
        earlier=began - _USUAL,
        began=began,
        ended=ended,
    )
    groups = {group: found[group] for group in _GROUPS}
    scope = next((group for group, own in groups.items() if _mostly_slow(**own)), None)
    scope = scope or (
        "few" if groups["everyone"]["slow"] else "only_this_job" if groups["everyone"]["jobs"] else "alone"
    )
    return {
        "scope": scope,
        "began_at": began,
        "ended_at": ended,
        "slow_seconds": slow,
        "groups": groups,
        "queue_median_seconds": found["median"],
        "usual_median_seconds": found["usual"],
        **_told(delay, scope, groups, slow),
    }


def _mostly_slow(jobs: int, slow: int) -> bool:
    return slow >= _FEW and 2 * slow > jobs


def _told(delay: Delay, scope: str, groups: dict[str, dict[str, int]], slow: int) -> dict[str, str]:
    if scope == "alone":
        return {"title": "Nobody to compare", "why": "The sources show no other job around then."}
    job = delay.life.job
    title, whose = {
        "everyone": ("Everyone", ""),
        "queue": ("Its whole queue", f" in {job.queue}"),
        "tenant": ("Its whole team", f" of {job.tenant}"),
        "size": ("Jobs of its size", " at least as large"),
        "few": ("Some others", ""),
        "only_this_job": ("Only this job", ""),
    }[scope]
    group = groups.get(scope, groups["everyone"])
    lost = "queued for" if delay.segment in WAIT_SEGMENTS[1:] else f"were in {delay.segment} for"
    others = f"{group['slow']:,} of {count(group['jobs'], 'other job')}{whose}"
    return {"title": title, "why": f"{others} {lost} {duration(slow)} or more around then."}
