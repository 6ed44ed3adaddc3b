"""Where the files that ship beside the code are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


def bundled(relative: str) -> Path:
    """A path of the repository's top level: there in a checkout, under `bundled/` in a wheel."""
    in_wheel = _PACKAGE / "bundled"
    return (in_wheel if in_wheel.is_dir() else _PACKAGE.parents[1]) / relative
