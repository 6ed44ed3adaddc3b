"""Writes a text report so that a reader never sees half of it."""

import os
from pathlib import Path

from waitlens.model.errors import WaitlensError


def write_text(path: Path, text: str) -> None:
    try:
        if str(path.parent) in ("/dev", "/dev/fd") or path.is_fifo():  # a stream must not be replaced
            with path.open("a", encoding="utf-8", errors="backslashreplace") as stream:
                stream.write(text)
        elif _is_store(path):
            raise WaitlensError(f"{path} is a DuckDB file, which a report would replace. Name another file.")
        else:
            _replace(path.resolve(), text)
    except OSError as error:
        raise WaitlensError(
            f"Cannot write {path}: {error.strerror}. Name a file in a folder that you may write to."
        ) from error


def _is_store(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(12).endswith(b"DUCK")


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
