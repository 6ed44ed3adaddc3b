"""Colours that colour-blind readers can tell apart, from Okabe and Ito's and Paul Tol's sets.

There are more causes than such colours, so a cause also has a hatching, which survives grey print.
"""

from typing import Any, Final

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

# Each cause's colour and plotly pattern. A segment's commonest cause has the segment's colour, unhatched.
CAUSE_STYLES: Final = {
    "dependency": ("#56b4e9", ""),
    "user_hold": ("#56b4e9", "/"),
    "begin_time": ("#56b4e9", "."),
    "quota": ("#cc79a7", ""),
    "license": ("#cc79a7", "x"),
    "topology": ("#e69f00", "+"),
    "policy": ("#cc79a7", "/"),
    "approval": ("#cc79a7", "."),
    "capacity": ("#d55e00", ""),
    "node_unavailable": ("#d55e00", "x"),
    "fragmentation": ("#e69f00", "|"),
    "constraint": ("#e69f00", "\\"),
    "priority": ("#332288", ""),
    "preemption": ("#332288", "x"),
    "reservation": ("#882255", "-"),
    "unreleased": ("#999933", "\\"),
    "scheduler_latency": ("#ddcc77", ""),
    "infeasible": ("#1c2430", "x"),
    "environment": ("#0072b2", ""),
    "image": ("#0072b2", "/"),
    "data": ("#0072b2", "."),
    "permission": ("#0072b2", "x"),
    "warmup": ("#009e73", ""),
    "cleanup": ("#999933", ""),
    "unknown": ("#a9b0ba", "."),
}


def cause_marker(cause: str) -> dict[str, Any]:
    """The `marker` of a plotly bar trace for a cause, or for time running or suspended."""
    colour, shape = CAUSE_STYLES.get(cause) or (SEGMENT_COLOURS[cause], "")
    hatching = {"shape": shape, "fillmode": "overlay", "fgcolor": "#fff", "fgopacity": 0.35, "solidity": 0.25}
    return {"color": colour, "line": {"width": 0}, "pattern": hatching}


def ink_on(colour: str) -> str:
    """Dark or white, for text on a "#rrggbb" ground."""
    red, green, blue = bytes.fromhex(colour[1:7])
    return INK if 0.3 * red + 0.59 * green + 0.11 * blue > 128 else "#ffffff"
