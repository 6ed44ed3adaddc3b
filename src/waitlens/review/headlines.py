"""The three findings of the first screen, each with the decision that it asks for."""

from collections.abc import Iterator
from itertools import chain, zip_longest

from waitlens.model.vocabulary import WAIT_SEGMENTS
from waitlens.model.wording import count, duration
from waitlens.review.scope import Data

_HEADLINES = 3
_MUCH_UNEXPLAINED = 0.2
_DWARFS = 3  # times the cost
_LARGE_CAUSE = 0.05  # of all waiting

_BY_CAUSE = {
    "capacity": "Accept this wait, move work off the peaks, or add nodes.",
    "fragmentation": "Agree on job shapes, and pack small jobs together.",
    "constraint": "Ask owners to accept more than one kind of node.",
    "priority": "Ask for tighter time limits, so that more jobs can backfill.",
    "quota": "Keep the quotas as they are, or let idle quota be lent out.",
    "policy": "Confirm that the costliest policies are still wanted.",
    "approval": "Set a deadline for approvals.",
    "reservation": "Shorten reservations, or lend them out while idle.",
    "node_unavailable": "Set a target for the time to repair a node.",
    "unreleased": "Find out what makes cleaning up slow.",
    "preemption": "Review the grace time of preempted jobs.",
    "infeasible": "Refuse impossible requests when they are submitted.",
}
_BY_GROUPING = {
    "size": "Agree on the wait that jobs of this size may expect.",
    "queue": "Set a target wait for this queue, and alert on it with waitlens check.",
    "tenant": "Confirm that this tenant's priority and quota are as intended.",
}
_FEWEST_IN_A_TAIL = 20
_LONG_TAIL = 1.5  # times everyone's p90


def headlines(review: Data) -> list[Data]:
    """Much unexplained waiting comes first, then the detectors' findings, and statistics fill the rest.

    Findings whose remedy helped in a trusted replay lead the others. A cause that dwarfs the findings takes
    the last place, so that small patterns do not hide it.
    """
    answers = {pattern: action for action in reversed(review["actions"]) for pattern in action["patterns"]}
    findings = [(finding, answers.get(finding["pattern"])) for finding in review["findings"]]
    doubtful = bool(review["replay"] and review["replay"]["poor"])
    if not doubtful:
        findings.sort(key=lambda pair: -_worth(pair[1]))
    found = [*_unexplained(review), *(_of_finding(finding, action, doubtful) for finding, action in findings)]
    causes = list(_largest_causes(review))
    costliest = max((headline["gpu_hours"] or 0 for headline in found[:_HEADLINES]), default=0)
    if causes and causes[0]["gpu_hours"] > _DWARFS * costliest:
        found = found[: _HEADLINES - 1]
    statistics = chain.from_iterable(zip_longest(causes, _tails(review)))
    return [*found, *filter(None, statistics)][:_HEADLINES]


def _headline(title: str, summary: str, decision: str, **more: object) -> Data:
    blank = {"owner": "platform team", "pattern": None, "gpu_hours": None, "effect": None}
    return {"title": title, "summary": summary, "decision": decision} | blank | more


def _worth(action: Data | None) -> int:
    """1 if it helped in replay, -1 if it did not, and 0 if it was not replayed."""
    if not action or not action["effect"]:
        return 0
    return -1 if action["effect"]["noise"] or action["effect"]["gain_hours"] <= 0 else 1


def _of_finding(finding: Data, action: Data | None, doubtful: bool) -> Data:
    effect = action and action["effect"] and f"Replayed: {action['effect']['summary']}"
    if effect and doubtful:
        effect = "Its effect is not proven: the replay matches history poorly."
    return _headline(
        finding["title"],
        finding["summary"],
        action["change"] if action else finding["advice"],
        owner=(action or finding)["owner"],
        pattern=finding["pattern"],
        gpu_hours=finding["gpu_hours"],
        effect=effect,
    )


def _unexplained(review: Data) -> Iterator[Data]:
    if (review["unexplained_share"] or 0) >= _MUCH_UNEXPLAINED:
        yield _headline(
            f"No cause is known for {review['unexplained_share']:.0%} of all waiting",
            "The sources say how long jobs waited, but too little about what was free and which rules applied.",
            "Collect what Coverage lists before deciding on quotas or purchases.",
        )


def _largest_causes(review: Data) -> Iterator[Data]:
    queued = [row for row in review["causes"] if row["segment"] in ("admission", "matching")]
    total = sum(row["seconds"] for row in review["causes"] if row["segment"] in WAIT_SEGMENTS)
    for row in sorted(queued, key=lambda row: -row["seconds"]):
        part = row["seconds"] / total
        if row["cause"] in _BY_CAUSE and part >= _LARGE_CAUSE:
            headline = _headline(
                f"{row['cause'].replace('_', ' ').capitalize()} explains {part:.0%} of all waiting",
                f"{count(row['jobs'], 'job')} waited because {row['meaning']}.",
                _BY_CAUSE[row["cause"]],
                gpu_hours=row["gpu_hours"],
            )
            yield headline | _hardware(review) if row["cause"] == "capacity" else headline


def _hardware(review: Data) -> Data:
    """What the replays say of buying, where there were any."""
    if not (review["capacity"] and review["replay"]):
        return {}
    purchase = next((action["change"] for action in review["actions"] if action["stage"] == "hardware"), None)
    return {
        "decision": purchase or "Try the cheaper actions first, and buy nothing yet.",
        "effect": f"Would more hardware help? {review['capacity']['summary']}",
    }


def _tails(review: Data) -> Iterator[Data]:
    """The groups whose p90 wait is the furthest above everyone's."""
    overall = review["totals"]["wait"]["p90"]
    for by, decision in _BY_GROUPING.items():
        large = [group for group in review["groups"][by] if group["started"] >= _FEWEST_IN_A_TAIL]
        worst = max(large, key=lambda group: group["wait"]["p90"], default=None)
        if worst and worst["wait"]["p90"] > _LONG_TAIL * overall:
            yield _headline(
                f"Jobs of {worst['name'] if by == 'size' else by + ' ' + worst['name']} wait longest",
                f"A tenth of their {worst['started']:,} started jobs waited over {duration(worst['wait']['p90'])}, "
                f"against {duration(overall)} for all jobs.",
                decision,
            )
