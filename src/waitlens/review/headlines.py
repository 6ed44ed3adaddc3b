"""The three findings of the first screen, each with the decision that it asks for."""

from collections.abc import Iterator
from itertools import chain, zip_longest

from waitlens.model.causes import WAIT_SEGMENTS
from waitlens.model.wording import count, duration, listing
from waitlens.review.groups import UNNAMED
from waitlens.review.scope import Data

_HEADLINES = 3
_MUCH_UNKNOWN = 0.2
_DWARFS = 3  # times the cost
_LARGE_CAUSE = 0.05  # of all waiting
_LARGE_GAIN = 0.1  # of the mean wait
_MOST_NEEDED = {
    "nodes": "the list of nodes",
    "limits": "limits",
    "reservations": "reservations",
    "outages": "downtime",
}

# What a title calls the cause, and the decision that it asks for.
_BY_CAUSE = {
    "capacity": ("Lack of capacity", "Accept this wait, move work off the peaks, or add nodes."),
    "fragmentation": ("Fragmentation", "Agree on job shapes, and pack small jobs together."),
    "constraint": ("The choice of nodes", "Ask owners to accept more than one kind of node."),
    "priority": ("Standing in line", "Ask for tighter time limits, so that more jobs can backfill."),
    "quota": ("Quota", "Keep the quotas as they are, or let idle quota be lent out."),
    "policy": ("Policy", "Confirm that the costliest policies are still wanted."),
    "approval": ("Approval", "Set a deadline for approvals."),
    "reservation": ("Reserved capacity", "Shorten reservations, or lend them out while idle."),
    "node_unavailable": ("Downtime", "Set a target for the time to repair a node."),
    "unreleased": ("Slow release", "Find out what makes cleaning up slow."),
    "preemption": ("Grace time", "Review the grace time of preempted jobs."),
    "infeasible": ("Asking for the impossible", "Refuse impossible requests when they are submitted."),
}
_BY_GROUPING = {
    "size": "Agree on the wait that jobs of this size may expect.",
    "queue": "Set a target wait for this queue, and alert on it with waitlens check.",
    "tenant": "Confirm that this tenant's priority and quota are as intended.",
}
_FEWEST_IN_A_TAIL = 20
_LONG_TAIL = 1.5  # times everyone's p90


def headlines(review: Data) -> list[Data]:
    """What the sources cannot tell comes first, then the detectors' findings, and statistics fill the rest.

    Findings whose remedy helped much in a trusted replay lead the others. A cause that dwarfs the findings takes
    the last place, so that small patterns do not hide it.
    """
    answers = {pattern: action for action in reversed(review["actions"]) for pattern in action["patterns"]}
    findings = [(finding, answers.get(finding["pattern"])) for finding in review["findings"]]
    doubtful = bool(review["replay"] and review["replay"]["poor"])
    if not doubtful:
        findings.sort(key=lambda pair: -_worth(pair[1]))
    found = [*_unmeasured(review), *_unexplained(review)]
    found += (_of_finding(finding, action, doubtful) for finding, action in findings)
    causes = list(_largest_causes(review))
    costliest = max((headline["gpu_hours"] or 0 for headline in found[:_HEADLINES]), default=0)
    if causes and causes[0]["gpu_hours"] > _DWARFS * costliest:
        found = found[: _HEADLINES - 1]
    statistics = chain.from_iterable(zip_longest(causes, _tails(review)))
    return [*found, *filter(None, statistics)][:_HEADLINES]


def _headline(title: str, summary: str, decision: str, **more: object) -> Data:
    blank = {"owner": "platform team", "pattern": None, "gpu_hours": None, "cost_is": None, "effect": None}
    return {"title": title, "summary": summary, "decision": decision} | blank | more


def _worth(action: Data | None) -> int:
    """1 if its replay cut the mean wait by much, and -1 if that rose or nobody gained."""
    if not action or not (effect := action["effect"]):
        return 0
    if effect["verdict"] == "better":
        return int(effect["mean_after"] <= (1 - _LARGE_GAIN) * effect["mean_before"])
    gains = effect["winners"] or action["stage"] == "preparation"  # whose gain is in held GPUs, not in waits
    return -1 if effect["verdict"] == "worse" or not gains else 0


def _replayed(effect: Data, doubtful: bool) -> str:
    if doubtful:
        return "Its effect is not proven: the replay matches history poorly."
    sides = {"Gains most": effect["winners"] if effect["noise"] else [], "Loses most": effect["losers"]}
    named = [f"{label}: {groups[0]}." for label, groups in sides.items() if groups]
    return " ".join([f"In replay: {effect['brief']}", *named])


def _of_finding(finding: Data, action: Data | None, doubtful: bool) -> Data:
    return _headline(
        finding["title"],
        finding["summary"],
        action["change"] if action else finding["advice"],
        owner=(action or finding)["owner"],
        pattern=finding["pattern"],
        gpu_hours=finding["gpu_hours"],
        cost_is=finding["cost_is"],
        effect=action and action["effect"] and _replayed(action["effect"], doubtful),
    )


def _unmeasured(review: Data) -> Iterator[Data]:
    fates = {row["fate"]: row["jobs"] for row in review["never_started"]["fates"]}
    if (jobs := fates.get("no_start_recorded", 0)) >= _MUCH_UNKNOWN * review["totals"]["jobs"]:
        yield _headline(
            f"No wait is known for {count(jobs, 'job')}",
            "They ran, but no source says when they started, so the wait statistics leave them out.",
            "Export the jobs again, with their start times.",
        )


def _unexplained(review: Data) -> Iterator[Data]:
    if (review["unexplained_share"] or 0) >= _MUCH_UNKNOWN:
        lacking = {source["what"] for source in review["coverage"]["sources"] if not source["share"]}
        needed = listing([words for what, words in _MOST_NEEDED.items() if what in lacking])
        yield _headline(
            f"No cause is known for {review['unexplained_share']:.0%} of all waiting",
            "The sources say how long jobs waited, but too little about what was free and which rules applied.",
            f"Collect {needed}, as Coverage shows, before deciding on quotas or purchases."
            if needed
            else "Diagnose the worst waits, to find what the sources miss, before deciding on quotas or purchases.",
        )


def _largest_causes(review: Data) -> Iterator[Data]:
    queued = [row for row in review["causes"] if row["segment"] in ("admission", "matching")]
    total = sum(row["seconds"] for row in review["causes"] if row["segment"] in WAIT_SEGMENTS)
    for row in sorted(queued, key=lambda row: -row["seconds"]):
        part = row["seconds"] / total
        if row["cause"] in _BY_CAUSE and part >= _LARGE_CAUSE:
            subject, decision = _BY_CAUSE[row["cause"]]
            headline = _headline(
                f"{subject} explains {part:.0%} of all waiting",
                f"{count(row['jobs'], 'job')} spent some time waiting because {row['meaning']}.",
                decision,
                gpu_hours=row["gpu_hours"],
                cost_is="of waiting",
            )
            yield headline | _hardware(review) if row["cause"] == "capacity" else headline


def _hardware(review: Data) -> Data:
    """What the replays say of buying, where there were any."""
    if not (review["capacity"] and review["replay"]):
        return {}
    purchase = next((action["change"] for action in review["actions"] if action["stage"] == "hardware"), None)
    wait = "Try the cheaper actions first, and buy nothing yet." if review["actions"] else "Buy nothing yet."
    return {
        "decision": purchase or wait,
        "effect": f"Would more hardware help? {review['capacity']['summary']}",
    }


def _tails(review: Data) -> Iterator[Data]:
    """The groups whose p90 wait is the furthest above everyone's."""
    overall = review["totals"]["wait"]["p90"]
    for by, decision in _BY_GROUPING.items():
        named = (group for group in review["groups"][by] if group["name"] != UNNAMED)
        large = [group for group in named if group["started"] >= _FEWEST_IN_A_TAIL]
        worst = max(large, key=lambda group: group["wait"]["p90"], default=None)
        if worst and worst["wait"]["p90"] > _LONG_TAIL * overall:
            yield _headline(
                f"Long waits for jobs of {worst['name'] if by == 'size' else by + ' ' + worst['name']}",
                f"A tenth of their {worst['started']:,} started jobs waited over {duration(worst['wait']['p90'])}, "
                f"against {duration(overall)} for all jobs.",
                decision,
            )
