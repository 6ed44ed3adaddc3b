"""What to do, in root-cause order, and what became of earlier changes."""

from collections.abc import Iterator

from waitlens.model.wording import count, duration
from waitlens.report.blocks import Block, Bullets, Code, Facts, Heading, Paragraph, Table
from waitlens.report.compare import measure_table
from waitlens.report.review.words import DASH, Data, moment, sentence, span, time, to_collect

_STAGES = {
    "rules": "dead rules and expired exceptions",
    "shapes": "shapes and fragmentation",
    "preparation": "preparation and release",
    "priority": "priority and preemption",
    "hardware": "hardware",
}


def actions(review: Data) -> Iterator[Block]:
    yield Heading("Actions, in root-cause order")
    if not review["actions"]:
        yield Paragraph("No finding calls for an action.")
    else:
        yield Paragraph(f"One change at a time. The order is: {'; '.join(_STAGES.values())}.", "muted")
    if replay := review["replay"]:
        yield Paragraph(
            f"Replayed: {count(replay['jobs'], 'job')}, {span(replay)}. {replay['fidelity']}",
            "warning" if replay["poor"] else "note",
        )
    if len(review["actions"]) > 1:
        rows = [
            [f"{action['rank']}. {action['change']}", action["owner"], outcome(review, action)]
            for action in review["actions"]
        ]
        yield Table(["Change", "Owner", "Effect"], rows, shown=len(rows))
    for action in review["actions"]:
        yield Heading(f"{action['rank']}. {action['change']}", 3)
        yield Facts([(label, text) for label, text in _action(action).items() if text])


def outcome(review: Data, action: Data) -> str:
    """What the action's replay showed, in a few words."""
    if not (effect := action["effect"]):
        return "Not replayed."
    if review["replay"]["poor"]:
        return "Not proven: the replay is poor."
    if effect["noise"]:
        but = f", but it helps {effect['winners'][0]}" if effect["winners"] else ""
        return f"No clear change in the replay's mean wait{but}."
    moved = "rises" if effect["verdict"] == "worse" else "falls"
    return (
        f"The replay's mean wait {moved} from {time(effect['mean_before'])} to {time(effect['mean_after'])}."
    )


def _action(action: Data) -> dict[str, str | None]:
    effect = action["effect"]
    moved = effect and effect["verdict"] != "same"
    return {
        "Why": action["why"],
        "Owner": action["owner"],
        "Effect": effect["summary"] if effect else action["not_replayed"],
        "Who gains": effect and "; ".join(effect["winners"]),
        "Who loses": ("; ".join(effect["losers"]) or "no group, beyond noise") if moved else None,
        "Observe for": count(action["observe_days"], "day"),
        "Way back": action["rollback"],
        "Replay it": action["command"] and Code(action["command"]),
    }


def capacity(review: Data) -> Iterator[Block]:
    yield Heading("Would more hardware help?")
    found = review["capacity"]
    if not found:
        if review["coverage"]["nodes"] == "none":
            yield from to_collect(review, ["nodes"], "Without the cluster's size, no purchase can be sized.")
        else:
            yield Paragraph("This needs replays, of a cluster whose nodes or single pool are known.", "note")
        return
    yield Paragraph(found["summary"])
    yield Bullets(found["evidence"])
    if found["options"]:
        yield Paragraph("Each option includes the cheaper fixes that helped.", "muted")
        meets = {True: "yes", False: "no", None: DASH}
        yield Table(
            ["Option", ">p90 wait", f"Within {time(found['target_wait'])}?", "Note"],
            [
                [row["option"], time(row["p90"]), meets[row["meets_target"]], row["note"] or ""]
                for row in found["options"]
            ],
        )


def preemption_or_shares(review: Data) -> Iterator[Block]:
    if found := review["preemption_or_shares"]:
        yield Heading("Preemption or shares?")
        yield Paragraph(found["summary"])
        yield Table(
            ["Factor", "Points to", "Evidence"],
            [
                [sentence(row["factor"]), row["leans"] or "cannot tell", row["evidence"]]
                for row in found["factors"]
            ],
        )


def changes(review: Data) -> Iterator[Block]:
    yield Heading("Changes and their effect")
    if not review["changes"]:
        yield Paragraph(
            "The logs show no change to rules or nodes. Note yours under [[changes]] in waitlens.toml, "
            "and the next review marks and judges them."
        )
    if any(row["what"] == "limit_history" and not row["share"] for row in review["coverage"]["sources"]):
        yield from to_collect(review, ["limit_history"], "A change to a limit may have gone unseen.")
    unjudged = []
    for number, change in enumerate(review["changes"], 1):
        verdict = change["comparison"] and change["comparison"]["verdict"]
        if change["source"] == "settings" or verdict not in (None, "too_few"):
            yield from _change(number, change)
        else:
            why_not = "too few jobs around it" if verdict else "not among the latest"
            unjudged.append([f"{number}. {moment(change['at'])}", change["what"], why_not])
    if unjudged:
        yield Heading("Seen in the logs, and not judged", 3)
        yield Table(["When", "What", "Why not"], unjudged)


def _change(number: int, change: Data) -> Iterator[Block]:
    comparison = change["comparison"]
    yield Heading(f"{number}. {moment(change['at'])}: {change['what']}", 3)
    facts = {
        "Why": change["why"],
        "From": f"the {change['source']}",
        "Compared": f"{duration(change['window_seconds'])} before and after"
        if change["window_seconds"]
        else None,
        "Effect": comparison["summary"],
        "Also": " ".join(comparison["notes"]) if comparison["verdict"] != "too_few" else None,
        "Next": change["rollback"],
    }
    yield Facts([(label, text) for label, text in facts.items() if text])
    if comparison["verdict"] != "too_few":
        yield measure_table(comparison)
