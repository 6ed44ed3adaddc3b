"""Reads waitlens.toml."""

import os
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Interval

from waitlens.model.expected import NO_FLAG, Must, Seconds
from waitlens.model.settings import Settings

DEFAULT_FILE = Path("waitlens.toml")

_Threshold = Annotated[float, Interval(ge=0, lt=float("inf")), NO_FLAG, Must("a number, zero or more")]


def load_settings(named: str | os.PathLike[str] | None) -> Settings:
    """The named file, else that of $WAITLENS_SETTINGS, else ./waitlens.toml if there is one, else the defaults."""
    path = named or os.environ.get("WAITLENS_SETTINGS")
    if not path and not DEFAULT_FILE.exists():
        return Settings()
    from waitlens.files.toml_file import TomlFile

    file = TomlFile(Path(path or DEFAULT_FILE), 'Text and durations go in straight quotes, as in "4h".')
    given = {key: value for key, value in file.values.items() if key == "thresholds"}
    return file.read(Settings, file.values | (given and file.read(_thresholds(), given)))


def _thresholds() -> Any:
    """Only the detectors know their keys, and importing them takes time."""
    from waitlens.files.validation import table_of
    from waitlens.findings import default_thresholds

    patterns = {
        pattern: table_of(pattern, {key: Seconds if key.endswith("seconds") else _Threshold for key in keys})
        for pattern, keys in default_thresholds().items()
        if keys
    }
    return table_of("settings", {"thresholds": table_of("thresholds", patterns)})
