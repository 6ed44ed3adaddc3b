"""The files that a command is told to write."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from waitlens.store.open import Store


def save(path: Path, text: str, store: "Store") -> None:
    from waitlens.files.writing import write_text
    from waitlens.report.terminal import note

    write_text(path, text, made_from=store.path)
    note(f"Wrote {path}")
