"""A replay in the terminal."""

from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter

from rich.console import Console
from rich.table import Table

from waitlens.model.wording import duration, listing
from waitlens.report import replay_words as words
from waitlens.report.replay_words import Data
from waitlens.report.terminal import console, heading, styled, table

_MOST_ROWS = 6  # of one dimension; the page and the JSON have them all
_MOST_UNMODELLED = 12
_BAR = 20
_STYLES = {"better": "green", "worse": "red", "poor": "red", "fair": "yellow"}


def show(report: Data) -> None:
    out, scenarios = console(), report["scenarios"]
    out.print(styled(words.headline(report), "bold"))
    if len(scenarios) == 1:
        out.print(styled(words.changed(scenarios[0]), ""))
    grade = report["fidelity"]["grade"]
    warning = "Warning: " if grade == "poor" else ""
    out.print(styled(warning + report["fidelity"]["summary"], _STYLES.get(grade, "")))
    for lack in words.own_sentences(scenarios, "lacks"):
        out.print(styled(f"Warning: {lack}", "yellow"))

    heading(out, words.scope(report))
    if len(scenarios) > 1:
        _several(out, report)
    else:
        _one(out, report)
    if report["fidelity"]["groups"]:
        heading(out, "The baseline against history (mean waits)")
        out.print(_fidelity(report["fidelity"]["groups"]))
    _bullets(
        out, "Never started", words.never_started(scenarios[0] if len(scenarios) == 1 else report["baseline"])
    )
    own = words.own_sentences(scenarios, "assumptions")
    unmodelled = [f"Not modelled: {listing(report['not_modelled'], _MOST_UNMODELLED)}."] * bool(
        report["not_modelled"]
    )
    _bullets(out, "Assumptions", dict.fromkeys([*own, *report["assumptions"], *unmodelled]))
    if not scenarios:
        out.print()
        out.print("Try a change with --set KEY=VALUE. --show-policy prints the recorded rules.")


def _one(out: Console, report: Data) -> None:
    runs = [report["baseline"], *report["scenarios"]]
    names = ("Baseline", "Scenario")[: len(runs)]
    figures, columns = table("", *names, right=names), [words.measures(report, run) for run in runs]
    for label in columns[0]:
        figures.add_row(label, *(column[label] for column in columns))
    out.print(figures)
    for scenario in report["scenarios"]:
        if scenario["verdict"] != "same" or scenario["no_longer_start"]:
            heading(out, "Who gains and who loses (baseline → scenario)")
            out.print(_groups(scenario["groups"]))


def _several(out: Console, report: Data) -> None:
    runs = [{"name": "baseline", "verdict": "", **report["baseline"]}, *report["scenarios"]]
    key, names = _short_names([scenario["name"] for scenario in report["scenarios"]])
    columns = ("Mean", "Median", "p90", "p99", "Starved", "Never")
    waits = table(key, *columns, "", right=columns)
    costs = ("Used", "Fragmented", "Preempted", f"Lost {report['unit']}-h")
    others, bars = table(key, *costs, right=costs), Table.grid(padding=(0, 1))
    longest = max(run["mean_range"][1] for run in runs) or 1
    for name, run in zip(["baseline", *names], runs, strict=True):
        spans = (duration(run["wait"][figure]) for figure in ("mean", *words.QUANTILES))
        verdict = styled(run["verdict"], _STYLES.get(run["verdict"], ""))
        waits.add_row(name, *spans, f"{run['starved']:,.0f}", f"{run['never_started']:,}", verdict)
        shares = map(words.share, (run["utilisation"], run["fragmentation"]))
        others.add_row(name, *shares, f"{run['preemptions']:,.0f}", f"{run['lost_hours']:,.1f}")
        low, high = (round(_BAR * mean / longest) for mean in run["mean_range"])
        label = " to ".join(dict.fromkeys(map(duration, run["mean_range"])))
        bars.add_row(name, styled("█" * low + "░" * (high - low), "cyan"), label)
    out.print(waits)
    for title, drawn in (("Mean wait, and its range over the draws", bars), ("What it costs", others)):
        heading(out, title)
        out.print(drawn)
    if labels := tuple(words.figures(report, runs[0])):
        counted = table(key, *labels, right=labels)
        for name, run in zip(["baseline", *names], runs, strict=True):
            counted.add_row(name, *words.figures(report, run).values())
        out.print()
        out.print(counted)
    losers = [
        f"{each['name']}: {listing(each['losers'], 3)}" for each in report["scenarios"] if each["losers"]
    ]
    _bullets(out, "Who loses", losers)


def _short_names(names: list[str]) -> tuple[str, list[str]]:
    """A swept key heads the column, and leaves only its values in it."""
    key, equals, _ = names[0].partition("=")
    if equals and all(name.startswith(key + "=") for name in names):
        return key, [name.removeprefix(key + "=") for name in names]
    return "", names


def _shown(groups: Data, weight: Callable[[Data], float]) -> Iterator[tuple[str, Data]]:
    """The rows of each dimension that has several. Of many, the weightiest."""
    for dimension, rows in groups.items():
        if len(rows) > _MOST_ROWS + 1:
            rows = sorted(rows, key=weight, reverse=True)[:_MOST_ROWS]
        for row in rows if len(rows) > 1 else ():
            yield row["name"] if dimension == "size" else f"{dimension} {row['name']}", row


def _moved(row: Data) -> float:
    return float(row["jobs"] * abs(row["baseline"]["mean"] - row["scenario"]["mean"]))


def _groups(groups: Data) -> Table:
    rows = table("", "Median", "p90", "p99", "", right=("Median", "p90", "p99"))
    for label, row in _shown(groups, _moved):
        verdict = styled(words.group_verdict(row), _STYLES.get(row["verdict"], ""))
        rows.add_row(label, *(words.change(row, figure) for figure in words.QUANTILES), verdict)
    return rows


def _fidelity(groups: Data) -> Table:
    columns = ("Jobs", "Recorded", "Baseline", "Error per job")
    rows = table("", *columns, "Match", right=columns)
    for label, row in _shown(groups, itemgetter("jobs")):
        waits = (duration(row[name]) for name in ("recorded_mean", "baseline_mean", "error_per_job"))
        rows.add_row(label, f"{row['jobs']:,}", *waits, styled(row["grade"], _STYLES.get(row["grade"], "")))
    return rows


def _bullets(out: Console, title: str, lines: Iterable[str]) -> None:
    grid = Table.grid(padding=(0, 1))
    grid.add_column()
    grid.add_column(overflow="fold")
    for line in lines:
        grid.add_row("-", line)
    if grid.row_count:
        heading(out, title)
        out.print(grid)
