"""How Slurm's JSON writes numbers and TRES, for jobs and for the site alike."""

from collections.abc import Mapping
from typing import Any

from waitlens.ingest.slurm.tres import NO_VALUE


def unwrapped(value: Any) -> Any:
    """None if it is unset or infinite. From v0.0.39 on, a number is {set, infinite, number}."""
    if isinstance(value, dict):
        value = value.get("number") if value.get("set") and not value.get("infinite") else None
    return None if isinstance(value, int) and value >= NO_VALUE else value


def tres_name(entry: Mapping[str, Any]) -> str:
    return "/".join(str(part) for part in (entry.get("type"), entry.get("name")) if part)
