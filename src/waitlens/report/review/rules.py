"""Rules, quotas and reservations."""

from collections.abc import Iterator

from waitlens.model.wording import count, listing
from waitlens.report.blocks import Block, Bullets, Cell, Heading, Paragraph, Table, Wide
from waitlens.report.review.words import (
    DASH,
    Data,
    bar,
    moment,
    name,
    number,
    percent,
    span,
    time,
    to_collect,
)

_SCOPES = {"queue": ("Queue", "Queues"), "qos": ("Priority class", "Priority classes")}


def in_force(review: Data) -> Iterator[Block]:
    found, unit = review["rules"], review["unit"]
    yield Heading("Rules in force")
    if rules := found["in_force"]:
        idle = sum(not rule["jobs"] for rule in rules)
        expired = [rule["name"] for rule in rules if rule["expired_at"]]
        yield Paragraph(
            f"Jobs were delayed by {len(rules) - idle or 'none'} of {count(len(rules), 'rule')}."
            + (f" Still in force past their expiry: {listing(expired)}." if expired else "")
        )
        columns = ["Rule", "What it says", ">Jobs delayed", ">Job-hours", f">{unit}-hours", ">No room anyway"]
        yield Table(columns, [_rule(rule) for rule in rules])
        if any(rule["would_wait_anyway"] for rule in rules):
            yield Paragraph(
                "No room anyway is the part of the delay that lifting the rule would not have saved.", "muted"
            )
    elif "limits" not in found["missing"]:
        yield Paragraph("No limit or reservation was in force.")
    if found["scheduling"]:
        yield Heading("How jobs are scheduled", 3)
        yield Bullets([_scheduling(entry) for entry in found["scheduling"]])
    yield from to_collect(review, found["missing"], "Rules that no source lists are left out.")


def _rule(rule: Data) -> list[Cell]:
    says = rule["says"][:4] + ([f"And {len(rule['says']) - 4:,} more."] if rule["says"][4:] else [])
    if not says and rule["causes"]:
        says = [f"Named in waits for {listing([name(cause) for cause in rule['causes']])}."]
    if rule["expired_at"]:
        says.append(f"Meant to end on {moment(rule['expired_at'])}.")
    delay: list[Cell] = [
        f"{rule['jobs']:,}",
        number(rule["job_hours"]),
        number(rule["gpu_hours"]),
        percent(rule["would_wait_anyway"]),
    ]
    title = rule["name"] + (f" ({rule['kind']})" if rule["kind"] else "")
    return [title, " ".join(says), *(delay if rule["jobs"] else [Wide("delayed no job", len(delay))])]


def _scheduling(entry: Data) -> str:
    if not (names := entry["names"]):
        return str(entry["says"])
    one, several = _SCOPES.get(entry["scope"], (entry["scope"],) * 2)
    return f"{several if names[1:] else one} {listing(names, most=6)}: {entry['says']}"


def sharing(review: Data) -> Iterator[Block]:
    unit, missing = review["unit"], [what for what in review["rules"]["missing"] if what != "settings"]
    yield Heading("Guarantees, reservations and borrowing")
    if review["quotas"]:
        yield Table(
            [
                "Quota or guarantee",
                f">{unit}s",
                ">Peak use",
                ">Time full",
                f">{unit}-hours used",
                ">Of what was granted",
            ],
            [
                [
                    _quota_name(row),
                    number(row["gpus"]),
                    number(row["peak_gpus"]),
                    percent(row["full_share"]),
                    number(row["used_gpu_hours"]),
                    bar(row["used_gpu_hours"], row["granted_gpu_hours"]),
                ]
                for row in review["quotas"]
            ],
        )
        yield from _borrowing(review)
    elif "limits" not in missing and review["coverage"]["all_jobs"]:
        yield Paragraph(f"No shared {unit} quota or guarantee was in force.")
    if review["reservations"]:
        yield Table(
            [
                "Reservation",
                "When",
                ">Nodes",
                f">{unit}-hours reserved",
                f">{unit}-hours used",
                ">Of what was reserved",
            ],
            [
                [
                    row["name"] + " (maintenance)" * row["maintenance"],
                    span(row),
                    f"{row['nodes']:,}",
                    number(row["reserved_gpu_hours"]),
                    number(row["used_gpu_hours"]),
                    bar(row["used_gpu_hours"], row["reserved_gpu_hours"]),
                ]
                for row in review["reservations"]
            ],
        )
    elif "reservations" not in missing:
        yield Paragraph("No nodes were reserved.")
    yield from to_collect(review, missing, f"There may be {listing(missing)} that no source lists.")


def _quota_name(row: Data) -> str:
    return f"{row['name']} ({', '.join(filter(None, [row['kind'], row['gpu_model'], row['for']]))})"


def _borrowing(review: Data) -> Iterator[Block]:
    members, unit = [row for row in review["quotas"] if row["cohort"]], review["unit"]
    if not members:
        yield Paragraph("No quota lends to another.")
        return
    yield Table(
        ["Borrowing", "Cohort", f">{unit}-hours borrowed", f">{unit}-hours lent", ">Time to get it back"],
        [
            [
                row["name"],
                row["cohort"],
                number(row["borrowed_gpu_hours"]),
                number(row["lent_gpu_hours"]),
                _reclaim(row["reclaim"]),
            ]
            for row in members
        ],
    )


def _reclaim(waits: Data | None) -> str:
    if not waits:
        return DASH
    if waits["jobs"] == 1:
        return f"{time(waits['max'])} (1 job)"
    return f"median {time(waits['median'])}, at most {time(waits['max'])} ({waits['jobs']:,} jobs)"
