"""Writes one HTML file that opens offline. Its templates extend report_templates/base.html."""

import base64
import hashlib
import html
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from waitlens.explain.amounts import number
from waitlens.explain.language import N_, _, language_tag, ngettext
from waitlens.model.bundled import bundled
from waitlens.model.cells import printable
from waitlens.model.units import DAY, HOUR, MINUTE
from waitlens.report import palette

Figure = dict[str, Any]  # plotly's {"data": [...], "layout": {...}}; the layout's height sizes the plot

_TIME_UNITS = ((N_("days"), DAY), (N_("hours"), HOUR), (N_("minutes"), MINUTE), (N_("seconds"), 1))
_AXIS = {"gridcolor": palette.GRID, "linecolor": palette.GRID, "zeroline": False, "automargin": True}
_LOOK = {
    "font": {"family": "system-ui, sans-serif", "size": 12, "color": palette.INK},
    "colorway": palette.SERIES,
    "paper_bgcolor": "#fff",
    "plot_bgcolor": "#fff",
    "margin": {"l": 50, "r": 16, "t": 30, "b": 40},
    "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
    "hoverlabel": {
        "align": "left",
        "bgcolor": "#fff",
        "bordercolor": palette.MUTED,
        "font": {"color": palette.INK},
    },
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}


def plot_text(value: object) -> str:
    """Users' text for a label or hover, where plotly would read tags and %{...} fields."""
    return html.escape(printable(value), quote=False).replace("%{", "%&#123;")


def time_unit(longest: float) -> tuple[str, int]:
    """For an axis of durations: its name, and its seconds."""
    name, size = next((unit for unit in _TIME_UNITS if longest >= 3 * unit[1]), _TIME_UNITS[-1])
    return _(name), size


def render_page(template: str, figures: Mapping[str, Figure], **context: object) -> str:
    """Each figure is drawn in the template's `<div class="plot" data-figure="NAME">`."""
    folder = bundled("report_templates")
    environment = Environment(
        loader=FileSystemLoader(folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=number, printable=printable)
    environment.globals.update(_=_, ngettext=ngettext, language=language_tag())
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    sources = (files("plotly") / "package_data" / "plotly.min.js", folder / "base.js") if figures else ()
    scripts = [source.read_text(encoding="utf-8") for source in sources]
    return environment.get_template(template).render(
        plots={"look": _LOOK, "figures": dict(figures), "words": _plotly_words()},
        scripts=scripts,
        allowed_scripts=" ".join(map(_fingerprint, scripts)) or "'none'",
        palette=palette,
        **context,
    )


def _fingerprint(script: str) -> str:
    """The content security policy lets the browser run these scripts and no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _plotly_words() -> dict[str, dict[str, str]]:
    """Its toolbar and its dates."""
    toolbar = (N_("Zoom"), N_("Pan"), N_("Reset axes"), N_("Download plot as a PNG"))
    dates = {"month": N_("%b %Y"), "dayMonth": N_("%b %-d"), "dayMonthYear": N_("%b %-d, %Y")}
    return {
        "dictionary": {text: _(text) for text in (*toolbar, N_("Double-click to zoom back out"))},
        "format": {name: _(pattern) for name, pattern in dates.items()},
    }
