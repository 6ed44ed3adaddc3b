"""The figures of a replay, worded once for the terminal and the page."""

from typing import Any, Final

from waitlens.model.wording import count, duration, listing

Data = dict[str, Any]

QUANTILES: Final = ("median", "p90", "p99")
VERDICTS: Final = {"better": "gains", "worse": "loses", "noise": "noise", "same": "same"}
_MOST_KEYS: Final = 8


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
        but = ", except by never starting some jobs" * any(each["verdict"] == "better" for each in scenarios)
        return f"None of the {len(scenarios)} scenarios shortens the mean wait beyond noise{but}."
    best = min(better, key=lambda each: each["wait"]["mean"])
    return f"{best['name']} gives the shortest mean wait. {best['summary']}"


def changed(scenario: Data) -> str:
    keys = [f"{key}={_typed(value)}" for key, value in scenario["changes"].items()]
    return (
        f"The scenario sets {listing(keys, _MOST_KEYS)}."
        if keys
        else "The scenario's rules are the recorded ones."
    )


def _typed(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(value)
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def own_sentences(scenarios: list[Data], field: str) -> list[str]:
    """What they lack or assume, with their names unless it holds for all."""
    names: dict[str, list[str]] = {}
    for scenario in scenarios:
        for sentence in scenario[field]:
            names.setdefault(sentence, []).append(scenario["name"])
    return [text if len(who) >= len(scenarios) else f"{listing(who)}: {text}" for text, who in names.items()]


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
