"""Colours that colour-blind readers can tell apart, from Okabe and Ito's and Paul Tol's sets."""

from typing import Any, Final

from waitlens.explain.causes import words
from waitlens.model.causes import CAUSES

INK: Final = "#1c2430"
MUTED: Final = "#5b6675"
GRID: Final = "#e4e8ee"
ACCENT: Final = "#0072b2"
ALERT: Final = "#d55e00"
SERIES: Final = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933")

SEGMENT_COLOURS: Final = {
    "submission": "#56b4e9",
    "admission": "#cc79a7",
    "matching": "#d55e00",
    "preparation": "#0072b2",
    "startup": "#009e73",
    "release": "#999933",
    "running": "#cfd8e3",
    "suspended": "#8d99a8",
}


def cause_marker(cause: str) -> dict[str, Any]:
    """The `marker` of a plotly bar trace for a cause, or for time running or suspended."""
    colour, shape = (
        (words(cause).colour, words(cause).hatching) if cause in CAUSES else (SEGMENT_COLOURS[cause], "")
    )
    hatching = {"shape": shape, "fillmode": "overlay", "fgcolor": "#fff", "fgopacity": 0.35, "solidity": 0.25}
    return {"color": colour, "line": {"width": 0}, "pattern": hatching}


def ink_on(colour: str) -> str:
    """Dark or white, for text on a "#rrggbb" ground."""
    red, green, blue = bytes.fromhex(colour[1:7])
    return INK if 0.3 * red + 0.59 * green + 0.11 * blue > 128 else "#ffffff"
