"""The figures of a replay, worded once for the terminal and the page."""

from typing import Any, Final

from waitlens.model.wording import count, duration

Data = dict[str, Any]

QUANTILES: Final = ("median", "p90", "p99")
VERDICTS: Final = {"better": "gains", "worse": "loses", "noise": "noise", "same": "same"}


def scope(report: Data) -> str:
    began, ended = (report["period"][bound][:16].replace("T", " ") for bound in ("from", "to"))
    return f"{count(report['jobs'], 'job')} submitted {began} to {ended}, {count(report['draws'], 'draw')}"


def headline(report: Data) -> str:
    scenarios = report["scenarios"]
    if not scenarios:
        return f"Under the recorded rules the mean wait is {duration(report['baseline']['wait']['mean'])}."
    if len(scenarios) == 1:
        return str(scenarios[0]["summary"])
    better = [each for each in scenarios if each["verdict"] == "better" and not each["no_longer_start"]]
    if not better:
        return f"None of the {len(scenarios)} scenarios shortens the mean wait beyond noise and starts every job."
    best = min(better, key=lambda each: each["wait"]["mean"])
    return f"{best['name']} gives the shortest mean wait. {best['summary']}"


def measures(report: Data, run: Data) -> dict[str, str]:
    """Of the baseline or a scenario, by label."""
    low, high = run["mean_range"]
    return {
        "Mean wait": duration(run["wait"]["mean"]),
        **({"Range of the mean": f"{duration(low)} to {duration(high)}"} if report["draws"] > 1 else {}),
        **{
            name.capitalize() if name == "median" else name: duration(run["wait"][name]) for name in QUANTILES
        },
        "Utilisation": share(run["utilisation"]),
        "Fragmentation": share(run["fragmentation"]),
        "Preemptions": f"{run['preemptions']:,.0f}",
        f"Lost {report['unit']}-hours": f"{run['lost_hours']:,.1f}",
        f"Starved (over {duration(report['starved_after'])})": f"{run['starved']:,.0f}",
        "Never started": f"{run['never_started']:,}",
        **figures(report, run),
    }


def figures(report: Data, run: Data) -> dict[str, str]:
    """What policies counted. A run without the inputs for one, such as prices, shows a dash."""
    runs, own = [report["baseline"], *report["scenarios"]], run["figures"]
    return {
        label: f"{own[label]:,.0f}" if label in own else "-" for each in runs for label in each["figures"]
    }


def share(value: float | None) -> str:
    return "unknown" if value is None else f"{value:.1%}"


def change(row: Data, figure: str) -> str:
    before, after = duration(row["baseline"][figure]), duration(row["scenario"][figure])
    return before if before == after else f"{before} → {after}"


def group_verdict(row: Data) -> str:
    return f"{row['no_longer_start']:,} never start" if row["no_longer_start"] else VERDICTS[row["verdict"]]


def never_started(run: Data) -> list[str]:
    """The jobs that are named, by reason."""
    reasons: dict[str, list[str]] = {}
    for each in run["never"]:
        reasons.setdefault(each["reason"], []).append(each["job"])
    lines = [f"{', '.join(jobs)}: {reason}." for reason, jobs in reasons.items()]
    more = run["never_started"] - len(run["never"])
    return lines + ([f"And {more:,} more, which --jobs-out lists."] if more else [])
