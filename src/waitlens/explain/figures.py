"""Figures, shares and dates as a review writes them. What is not known is a dash, never a zero."""

from datetime import datetime

from waitlens.explain.amounts import date_time, duration
from waitlens.explain.language import _, language_tag, ngettext

DASH = "–"


def unit_name(unit: str) -> str:
    """ "GPU" or "CPU", which no language translates."""
    return unit.removesuffix("s").upper()


def time(seconds: float | None) -> str:
    return DASH if seconds is None else duration(seconds)


def figure(value: float | None) -> str:
    """Two significant digits below ten and from a million on, which is in words."""
    if value is None:
        return DASH
    if value >= 1e6:
        from babel.numbers import format_compact_decimal  # Chinese counts in ten thousands

        rounded = float(f"{value:.2g}")
        return format_compact_decimal(
            rounded, format_type="long", locale=language_tag().split("-")[0], fraction_digits=1
        )
    if value >= 9.95:
        return f"{value:,.0f}"
    return "<0.01" if 0 < value < 0.01 else f"{value:.2g}"


def percent(share: float | None) -> str:
    """What is not quite none or all never reads as 0% or 100%."""
    if share is None:
        return DASH
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.0095 or 0.995 <= share < 1 else f"{share:.0%}"


def unit_hours(hours: float, unit: str) -> str:
    text = ngettext("{number} {unit}-hour", "{number} {unit}-hours", 1 if figure(hours) == "1" else 2)
    return text.format(number=figure(hours), unit=unit_name(unit))


def job_hours(hours: float) -> str:
    text = ngettext("{number} job-hour", "{number} job-hours", 1 if figure(hours) == "1" else 2)
    return text.format(number=figure(hours))


def moment(at: datetime) -> str:
    return date_time(at).removesuffix(" 00:00")


def span(began: datetime, ended: datetime) -> str:
    if began.date() != ended.date():
        return _("{began} to {ended}").format(began=moment(began), ended=moment(ended))
    first, last = date_time(began), f"{ended:%H:%M}"
    if began != ended and first == date_time(ended):
        first, last = f"{first}:{began:%S}", f"{last}:{ended:%S}"
    return _("{began} to {ended}").format(began=first, ended=last)
