"""Writes a report so that a reader never sees half of it."""

from pathlib import Path
from tempfile import TemporaryDirectory

from waitlens.files import privacy
from waitlens.model.errors import WaitlensError


def write_text(path: Path, text: str, made_from: Path | None) -> None:
    """The file is no more readable than `made_from`."""
    try:
        if str(path.parent) in ("/dev", "/dev/fd") or path.is_fifo():  # a stream must not be replaced
            with path.open("a", encoding="utf-8", errors="backslashreplace") as stream:
                stream.write(text)
        elif path.is_file() and is_duckdb(path):
            raise WaitlensError(f"{path} is a DuckDB file, which a report would replace. Name another file.")
        else:
            _replace(path.resolve(), text, privacy.allowed(made_from, path) if made_from else privacy.ANYONE)
    except OSError as error:
        raise WaitlensError(
            f"Cannot write {path}: {error.strerror}. Name a file in a folder that you may write to."
        ) from error


def is_duckdb(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"


def _replace(path: Path, text: str, bits: int) -> None:
    with TemporaryDirectory(prefix=".writing-", dir=path.parent) as folder:
        draft = Path(folder, "draft")
        draft.write_text(text, encoding="utf-8", errors="backslashreplace")
        privacy.restrict(draft, path, bits)
        draft.replace(path)
