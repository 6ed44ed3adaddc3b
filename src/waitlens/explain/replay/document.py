"""The documents of `replay --json`, and of a what-if and a forecast in `diagnose --json`."""

from collections.abc import Iterable
from datetime import datetime, tzinfo
from typing import Any

from waitlens.explain.amounts import date_time, duration
from waitlens.explain.figures import unit_name
from waitlens.explain.language import _
from waitlens.explain.replay import summary
from waitlens.explain.replay.remarks import said
from waitlens.model.period import Period
from waitlens.replay.results import Forecast, Group, Remedy, Replayed, Side, Tried, WhatIf

Document = dict[str, Any]


def replay_document(replayed: Replayed) -> Document:
    fidelity = replayed.fidelity
    return {
        "schema_version": 1,
        "period": period_document(replayed.period, replayed.zone),
        "jobs": replayed.jobs,
        "draws": replayed.draws,
        "seed": replayed.seed,
        "unit": unit_name(replayed.unit),
        "starved_after": replayed.starved_after,
        "assumptions": list(map(said, replayed.assumptions)),
        "not_modelled": list(map(summary.unmodelled, replayed.not_modelled)),
        "inferred": list(map(said, fidelity.calibration.inferred if fidelity.calibration else ())),
        "fidelity": {
            **(fidelity.overall._asdict() if fidelity.overall else {"ratio": None, "error_per_job": None}),
            "grade": fidelity.grade,
            "held_out": fidelity.held_out and fidelity.held_out._asdict(),
            "over_time": [
                {"from": datetime.fromtimestamp(at, replayed.zone).isoformat(), **match._asdict()}
                for at, match in fidelity.over_time
            ],
            "summary": summary.match_with_history(fidelity),
            "groups": _by_dimension((group, match._asdict()) for group, match in fidelity.groups.items()),
        },
        "baseline": _side(replayed.baseline),
        "scenarios": [_scenario(each, replayed.unit) for each in replayed.scenarios],
    }


def period_document(period: Period, zone: tzinfo) -> Document:
    bounds = {"from": period.began, "to": period.ended}
    return {name: datetime.fromtimestamp(at, zone).isoformat() for name, at in bounds.items()}


def _by_dimension(rows: Iterable[tuple[Group, Document]]) -> dict[str, list[Document]]:
    found: dict[str, list[Document]] = {}
    for group, row in rows:
        found.setdefault(group.dimension, []).append({"name": summary.group_name(group), **row})
    return found


def _side(side: Side) -> Document:
    never = [{"job": each.job, "reason": said(each.reason)} for each in side.never]
    return vars(side) | {"wait": side.wait._asdict(), "mean_range": list(side.mean_range), "never": never}


def _scenario(tried: Tried, unit: str) -> Document:
    compared = tried.comparison
    return {
        "name": tried.name,
        "changes": tried.changes,
        "lacks": list(map(said, tried.lacks)),
        "assumptions": list(map(said, tried.assumptions)),
        "summary": summary.outcome(compared, unit),
        "verdict": compared.verdict,
        "costs": list(compared.costs),
        "gain_hours": dict(zip(("value", "low", "high"), compared.gain_hours, strict=True)),
        "no_longer_start": compared.no_longer_start,
        "no_longer_finish": compared.no_longer_finish,
        "winners": list(map(summary.group_change, compared.winners)),
        "losers": list(map(summary.group_change, compared.losers)),
        **_side(compared.after),
        "groups": _by_dimension(
            (
                row.group,
                {
                    "jobs": row.jobs,
                    "no_longer_start": row.no_longer_start,
                    "baseline": row.baseline._asdict(),
                    "scenario": row.scenario._asdict(),
                    "verdict": row.verdict,
                },
            )
            for row in compared.groups
        ),
    }


def what_if_document(found: WhatIf) -> Document:
    return {
        "summary": what_if_summary(found),
        "recorded_wait": found.recorded_wait,
        "baseline_wait": found.baseline_wait,
        "trusted": found.trusted,
        "caveat": said(caveat) if (caveat := found.caveat or found.obstacle) else None,
        "helps": list(map(_remedy, found.helps)),
        "no_help": list(map(_remedy, found.no_help)),
        "not_tried": [{"change": each.change, "why": said(each.why)} for each in found.not_tried],
        "too_dear": sum(each.why.code == "too_much_work" for each in found.not_tried),
    }


def _remedy(remedy: Remedy) -> Document:
    return remedy._asdict() | {
        "title": said(remedy.title),
        "delayed": [each._asdict() for each in remedy.delayed],
    }


def what_if_summary(found: WhatIf) -> str:
    if found.obstacle:
        return said(found.obstacle)
    if not found.helps:
        return _("None of the changes tried would have started it sooner.")
    best = found.helps[0]
    if best.saved is None:
        text = _("{change}: it would have started after {wait}, instead of never.")
    else:
        text = _("{change}: it would have started after {wait}, {saved} sooner.")
    return text.format(
        change=said(best.title), wait=duration(best.wait or 0), saved=duration(best.saved or 0)
    )


def forecast_document(found: Forecast, zone: tzinfo) -> Document:
    return found._asdict() | {
        "reason": found.reason and said(found.reason),
        "summary": forecast_summary(found, zone),
    }


def forecast_summary(found: Forecast, zone: tzinfo) -> str:
    if found.starts_by is not None:
        return _(
            "Probably starts by {time}, {wait} after it was last seen: sooner if jobs end before their time limits, "
            "later if higher priorities arrive."
        ).format(
            time=date_time(datetime.fromtimestamp(found.starts_by, zone)),
            wait=duration(found.starts_by - found.as_of),
        )
    text = {
        "never": _("Will never start as submitted: {reason}."),
        "held": _("Cannot start yet: {reason}."),
    }.get(found.outlook, _("No forecast: {reason}."))
    return text.format(reason=said(found.reason) if found.reason else "")
