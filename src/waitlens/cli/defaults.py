"""Defaults that are needed before typer is."""

from pathlib import Path

DEFAULT_DB = Path("waitlens.duckdb")
