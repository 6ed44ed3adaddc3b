"""What a store covers, and what to fetch next."""

from collections import defaultdict
from typing import Any

from rich.console import Console

from waitlens.model.wording import count, listing
from waitlens.report.loaded import lines_table
from waitlens.report.terminal import console, heading, styled, table

_STYLES = {"yes": "green", "partly": "yellow", "no": "red"}
_MOST_GAPS = 3
_UNREAD = {
    "forbidden": "The last collection was not allowed to read",
    "narrowed": "The last collection could read only its own namespace's",
    "absent": "Not on this cluster",
}


def show_status(document: dict[str, Any]) -> None:
    out = console()
    for number, cluster in enumerate(document["clusters"]):
        if number:
            out.print()
        _show_summary(out, cluster)
        _show_coverage(out, cluster["coverage"])
        _show_sources(out, cluster)
        _show_commands(out, cluster["coverage"])


def _minute(time: str) -> str:
    return time[:16].replace("T", " ")


def _show_summary(out: Console, cluster: dict[str, Any]) -> None:
    jobs = cluster["jobs"]
    out.print(styled(f"{cluster['cluster']}, as of {_minute(cluster['as_of'])} ({cluster['zone']})", "bold"))
    if not jobs["count"]:
        out.print("No jobs are loaded yet.")
        return
    out.print(
        f"{count(jobs['count'], 'job')} submitted from {_minute(jobs['first_submitted_at'])} to "
        f"{_minute(jobs['last_submitted_at'])}."
    )
    known = (
        ""
        if cluster["explained"] is None
        else f" {cluster['explained']:.1%} of waiting time has a known cause."
    )
    out.print(f"{jobs['pending']:,} pending, {jobs['running']:,} running.{known}")


def _show_coverage(out: Console, coverage: list[dict[str, Any]]) -> None:
    heading(out, "Coverage")
    made = table("Covered", "What")
    for row in coverage:
        gaps = [f"{_minute(gap['from'])} to {_minute(gap['to'])}" for gap in row["gaps"]]
        lacking = f", except {listing(gaps, _MOST_GAPS)}" if row["covered"] == "partly" else ""
        made.add_row(styled(row["covered"], _STYLES[row["covered"]]), row["about"] + lacking)
    out.print(made)


def _show_sources(out: Console, cluster: dict[str, Any]) -> None:
    heading(out, "Sources")
    out.print(lines_table(cluster["sources"]))
    if any(source["rejected"] for source in cluster["sources"]):
        out.print('To see why rows were rejected: waitlens sql "from rejected_rows"')
    if lost := sum(source["lost_values"] for source in cluster["sources"]):
        out.print(f'{count(lost, "value")} could not be read: waitlens sql "from lost_values"')
    for why, lead in _UNREAD.items():
        if names := [name for name, each in cluster["unread"].items() if each == why]:
            out.print(styled(f"{lead}: {', '.join(names)}.", "dim" if why == "absent" else "yellow"))
    if (unlisted := cluster["unlisted_jobs"])["count"]:
        out.print(
            f"Logs mention {count(unlisted['count'], 'job')} that no export lists "
            f"({', '.join(unlisted['examples'])}{', ...' if unlisted['count'] > len(unlisted['examples']) else ''}). "
            "Anything they held counts as free."
        )
        for command in unlisted["commands"]:
            _show_command(out, command)


def _show_commands(out: Console, coverage: list[dict[str, Any]]) -> None:
    fetches = defaultdict(list)
    for row in coverage:
        for command in row["commands"]:
            fetches[command].append(row["about"])
    if fetches:
        heading(out, "To fetch what is missing, then `waitlens ingest` it")
    for command, abouts in fetches.items():
        out.print(f"For {'; '.join(abouts)}:")
        _show_command(out, command)


def _show_command(out: Console, command: str) -> None:
    for line in command.splitlines():
        out.print(styled(f"  {line}", "cyan"), soft_wrap=True)
