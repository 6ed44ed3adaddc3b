"""A replay, as blocks. The terminal shows the weightiest rows, and the page all of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Final, TypeVar

from waitlens.explain.amounts import duration, listing, number
from waitlens.explain.language import N_, _, labelled, ngettext, sentences
from waitlens.explain.replay import summary
from waitlens.explain.replay.remarks import said
from waitlens.model.units import HOUR
from waitlens.replay.keys import spelled
from waitlens.replay.remarks import Remark
from waitlens.replay.results import Group, GroupChange, Match, Replayed, Side, Tried
from waitlens.report.blocks import Block, Bullets, Heading, Paragraph, Report, Table, numeric
from waitlens.report.replay_plots import groups_plot, history_plot, runs_plot

Row = TypeVar("Row")

_MOST_ROWS: Final = 6  # of one dimension, in the terminal and in a chart

_MOST_KEYS, _MOST_UNMODELLED = 8, 12
_DASH: Final = "-"
_VERDICTS: Final = {
    "better": N_("better"),
    "worse": N_("worse"),
    "mixed": N_("mixed"),
    "noise": N_("noise"),
    "same": N_("same"),
}
_GRADES: Final = {"good": N_("good"), "fair": N_("fair"), "poor": N_("poor")}
_FIGURES: Final = {
    "windows_missed": N_("Windows missed"),
    "gpu_cost": N_("Cost of GPU time"),
    "deadlines_missed": N_("Deadlines missed"),
}


def report(replayed: Replayed, cluster: str, *, full: bool) -> Report:
    began, ended = _time(replayed.period.began, replayed), _time(replayed.period.ended, replayed)
    scope = ngettext(
        "{jobs} submitted {began} to {ended}, {draws} draw",
        "{jobs} submitted {began} to {ended}, {draws} draws",
        replayed.draws,
    ).format(jobs=summary.jobs(replayed.jobs), began=began, ended=ended, draws=replayed.draws)
    parts = (_opening(replayed), _sides(replayed), _who(replayed, full), _history(replayed, full))
    blocks = [block for part in (*parts, _closing(replayed, full)) for block in part]
    return Report(_("Replay of {cluster}").format(cluster=cluster), scope, blocks)


def _opening(replayed: Replayed) -> Iterator[Block]:
    scenarios, match = replayed.scenarios, summary.match_with_history(replayed.fidelity)
    yield Paragraph(summary.headline(replayed), "lead")
    if len(scenarios) == 1:
        yield Paragraph(_changed(scenarios[0], _MOST_KEYS))
    yield _warning(match) if replayed.fidelity.grade == "poor" else Paragraph(match, "note")
    yield from map(_warning, _own(scenarios, lambda each: each.lacks))


def _warning(text: str) -> Paragraph:
    return Paragraph(_("Warning: {text}").format(text=text), "warning")


def _changed(tried: Tried, most: int) -> str:
    if not tried.changes:
        return _("The scenario's rules are the recorded ones.")
    return _("The scenario sets {keys}.").format(keys=listing(spelled(tried.changes), most))


def _own(scenarios: list[Tried], remarks: Callable[[Tried], list[Remark]]) -> list[str]:
    """What they lack or assume, with their names unless it holds for all."""
    names = defaultdict(list)
    for tried in scenarios:
        for each in remarks(tried):
            names[said(each)].append(tried.name)
    return [
        text if len(who) >= len(scenarios) else labelled(listing(who), text) for text, who in names.items()
    ]


def _sides(replayed: Replayed) -> Iterator[Block]:
    scenarios = replayed.scenarios
    key, names = _short_names([each.name for each in scenarios])
    sides = [replayed.baseline, *(each.comparison.after for each in scenarios)]
    verdicts = ["", *(each.comparison.verdict for each in scenarios)]
    names = [_("Baseline"), *([_("Scenario")] if len(scenarios) == 1 else names)]
    yield Heading(_("Waits and costs"))
    yield runs_plot(list(zip(names, sides, verdicts, strict=True)))
    counted = dict.fromkeys(code for side in sides for code in side.figures)
    tables = [
        [
            _waits(side, replayed) | {"": verdict and _(_VERDICTS[verdict])}
            for side, verdict in zip(sides, verdicts, strict=True)
        ],
        [_outcomes(side, replayed) for side in sides],
        [_costs(side, replayed, counted) for side in sides],
    ]
    if len(sides) <= 2:
        rows = [[label, *(side[label] for side in table)] for table in tables for label in table[0] if label]
        yield Table(["", *numeric(*names)], rows, shown=len(rows))
    titles = (None, _("What gets done"), _("What it costs"))
    for title, table in zip(titles, tables, strict=True) if len(sides) > 2 else ():
        yield from [Heading(title, 3)] if title else []
        rows = [[name, *side.values()] for name, side in zip(names, table, strict=True)]
        yield Table([key, *(label and f">{label}" for label in table[0])], rows, shown=len(rows))
    starved = _(
        "Starved jobs wait over {wait}. Time to end is from submission, and slowdown is that over the run time."
    )
    yield Paragraph(starved.format(wait=duration(replayed.starved_after)), "muted")


def _short_names(names: list[str]) -> tuple[str, list[str]]:
    """A swept key heads the column, and leaves only its values in it."""
    key, equals, _value = names[0].partition("=") if names else ("", "", "")
    if equals and all(name.startswith(key + "=") for name in names):
        return key, [name.removeprefix(key + "=") for name in names]
    return "", names


def _waits(side: Side, replayed: Replayed) -> dict[str, str]:
    low, high = map(duration, side.mean_range)
    spread = {_("Range of the mean"): _("{low} to {high}").format(low=low, high=high)}
    return {
        _("Mean wait"): duration(side.wait.mean),
        **(spread if replayed.draws > 1 else {}),
        _("Median"): duration(side.wait.median),
        _("p90"): duration(side.wait.p90),
        _("p99"): duration(side.wait.p99),
    }


def _outcomes(side: Side, replayed: Replayed) -> dict[str, str]:
    return {
        _("Starved"): number(round(side.starved)),
        _("Never started"): number(side.never_started),
        _("Time to end"): _DASH if side.completion is None else duration(side.completion),
        _("Slowdown"): _DASH if side.slowdown is None else _rough(side.slowdown),
        _("GPU-hours done") if replayed.unit == "gpus" else _("CPU-hours done"): _rough(side.work_hours),
    }


def _costs(side: Side, replayed: Replayed, counted: Iterable[str]) -> dict[str, str]:
    """A run without the inputs for a policy's figure, such as prices, shows a dash."""
    own = {code: number(round(value)) for code, value in side.figures.items()}
    return {
        _("Utilisation"): _share(side.utilisation),
        _("Fragmentation"): _share(side.fragmentation),
        _("Preemptions"): number(round(side.preemptions)),
        _("GPU-hours lost") if replayed.unit == "gpus" else _("CPU-hours lost"): _rough(side.lost_hours),
        **{_(_FIGURES[code]): own.get(code, _DASH) for code in counted},
    }


def _rough(value: float) -> str:
    return number(round(value, 1 if value < 100 else None))


def _share(value: float | None) -> str:
    return _("unknown") if value is None else f"{value:.1%}"


def _who(replayed: Replayed, full: bool) -> Iterator[Block]:
    moved = [
        each
        for each in replayed.scenarios
        if each.comparison.verdict != "same" or each.comparison.no_longer_start
    ]
    several = len(replayed.scenarios) > 1
    if several and not full:
        losers = {each.name: list(map(summary.group_change, each.comparison.losers)) for each in moved}
        yield from _bullets(
            _("Who loses"), (labelled(name, listing(who, 3)) for name, who in losers.items() if who)
        )
        return
    if moved:
        yield Heading(_("Who gains and who loses (baseline → scenario)"))
    for tried in moved:
        by_group = {row.group: row for row in tried.comparison.groups}
        if several:
            yield Heading(tried.name, 3)
            yield Paragraph(sentences(_changed(tried, 100), summary.outcome(tried.comparison, replayed.unit)))
        weightiest = [by_group[group] for group in _shown(by_group, lambda row: row.moved, _MOST_ROWS)]
        if weightiest and not several:
            yield groups_plot(weightiest)
        rest = [row for row in by_group.values() if row not in weightiest] if full else []
        if rows := [_change(row, full) for row in (*weightiest, *rest)]:
            wide = numeric(_("Jobs"), _("Mean")) if full else []
            columns = ["", *wide, *numeric(_("Median"), _("p90"), _("p99")), ""]
            yield Table(columns, rows, shown=len(weightiest) or _MOST_ROWS)


def _shown(rows: dict[Group, Row], weight: Callable[[Row], float], most: int) -> Iterator[Group]:
    """The groups of each dimension that has several. Of many, the weightiest."""
    dimensions = defaultdict(list)
    for group in rows:
        dimensions[group.dimension].append(group)
    for groups in dimensions.values():
        if len(groups) > most + 1:
            yield from sorted(groups, key=lambda group: -weight(rows[group]))[:most]
        elif len(groups) > 1:
            yield from groups


def _change(row: GroupChange, full: bool) -> list[str]:
    pairs = zip(map(duration, row.baseline[:-1]), map(duration, row.scenario[:-1]), strict=True)
    mean, *quantiles = (before if before == after else f"{before} → {after}" for before, after in pairs)
    stranded = _("{number} never start").format(number=number(row.no_longer_start))
    verdict = stranded if row.no_longer_start else _(_VERDICTS[row.verdict])
    return [summary.group_label(row.group), *([number(row.jobs), mean] if full else []), *quantiles, verdict]


def _history(replayed: Replayed, full: bool) -> Iterator[Block]:
    fidelity, matches = replayed.fidelity, replayed.fidelity.groups
    if fidelity.calibration:
        yield from _bullets(_("Inferred from history"), map(said, fidelity.calibration.inferred))
    shown = list(_shown(matches, lambda match: match.jobs, _MOST_ROWS))
    if groups := list(dict.fromkeys([*shown, *matches])) if full else shown:
        numbers = (_("Jobs"), _("Recorded"), _("Baseline"), _("Error per job"))
        rows = [_match(group, matches[group]) for group in groups]
        yield Heading(_("The baseline against history (mean waits)"))
        yield Table(["", *numeric(*numbers), _("Match")], rows, shown=len(shown) or _MOST_ROWS)
    if full and len(fidelity.over_time) > 1:
        yield history_plot([(_time(at, replayed), match) for at, match in fidelity.over_time])


def _time(at: int, replayed: Replayed) -> str:
    short = replayed.period.seconds < HOUR
    return datetime.fromtimestamp(at, replayed.zone).strftime(
        "%Y-%m-%d %H:%M:%S" if short else "%Y-%m-%d %H:%M"
    )


def _match(group: Group, match: Match) -> list[str]:
    waits = map(duration, (match.recorded_mean, match.baseline_mean, match.error_per_job))
    return [summary.group_label(group), number(match.jobs), *waits, _(_GRADES[match.grade])]


def _closing(replayed: Replayed, full: bool) -> Iterator[Block]:
    scenarios, baseline = replayed.scenarios, replayed.baseline
    never = list(_never(scenarios[0].comparison.after if len(scenarios) == 1 else baseline))
    for tried in scenarios if full and len(scenarios) > 1 else ():
        never += [labelled(tried.name, line) for line in _never(tried.comparison.after) if line not in never]
    yield from _bullets(_("Never started"), never)
    assumed = [*_own(scenarios, lambda each: each.assumptions), *map(said, replayed.assumptions)]
    if settings := list(map(summary.unmodelled, replayed.not_modelled)):
        shown = listing(settings, len(settings) if full else _MOST_UNMODELLED)
        assumed.append(_("Not modelled: {settings}.").format(settings=shown))
    if full:
        assumed += [
            _(
                "Jobs are submitted at the same times, with the same requests and run times, whatever they wait."
            ),
            _("A scenario is compared with the baseline, never with history, over the jobs that both start."),
            _("A difference that lies inside the baseline's range, or that not every draw shows, is noise."),
            _("Fragmentation is the share of the cluster that is free on partly used nodes."),
            _("The draws come from seed {seed}.").format(seed=replayed.seed),
        ]
    yield from _bullets(_("Assumptions"), dict.fromkeys(assumed))
    if not scenarios:
        yield Heading(_("Next"))
        yield Paragraph(_("Try a change with --set KEY=VALUE. --show-policy prints the recorded rules."))


def _never(side: Side) -> Iterator[str]:
    reasons = defaultdict(list)
    for each in side.never:
        reasons[each.reason].append(each.job)
    for reason, jobs in reasons.items():
        yield _("{jobs}: {reason}.").format(jobs=listing(jobs, len(jobs)), reason=said(reason))
    if more := side.never_started - len(side.never):
        yield _("And {number} more, which --jobs-out lists.").format(number=number(more))


def _bullets(title: str, lines: Iterable[str]) -> Iterator[Block]:
    if items := list(lines):
        yield Heading(title)
        yield Bullets(items)
