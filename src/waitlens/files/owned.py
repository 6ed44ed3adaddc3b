"""A folder in which waitlens chooses the names. It lists what it wrote there, and replaces nothing else."""

import hashlib
import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from waitlens.files import privacy
from waitlens.model.errors import WaitlensError


class OwnedFolder:
    def __init__(self, path: Path, purpose: str) -> None:
        self.path = path
        self._list = path / f".waitlens-{purpose}.json"
        self.files: dict[str, str] = {}  # the SHA-256 of each, by its path inside the folder
        self.about: dict[str, Any] = {}  # what the last writer wants the next to know
        with suppress(OSError, ValueError, TypeError, KeyError):  # without a list, nothing here is ours
            listed = json.loads(self._list.read_text(encoding="utf-8"))
            files = {name: digest for name, digest in dict(listed["files"]).items() if _is_inside(name)}
            self.files = {name: digest for name, digest in files.items() if (path / name).exists()}
            self.about = dict(listed["about"]) if self.files else {}

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A private folder in which to write what `publish` will move into place."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(prefix=".writing-", dir=self.path.absolute()) as name:
                yield Path(name)
        except OSError as error:
            raise WaitlensError(
                f"Cannot write to {self.path}: {error.strerror}. Name another folder."
            ) from None

    def publish(self, staged: Path, outdated: Collection[str], made_from: Path, **about: object) -> None:
        """Moves the staged files in, and removes the `outdated` ones. If any is not ours, nothing changes."""
        made = {str(path.relative_to(staged)): _digest(path) for path in staged.rglob("*") if path.is_file()}
        for name in sorted({*made, *outdated}):
            self._check_is_ours(name)
        bits = privacy.allowed(made_from, self._list)
        kept = {name: digest for name, digest in self.files.items() if name not in outdated}
        listed = json.dumps({"about": about, "files": kept | made}, indent=1)
        (staged / self._list.name).write_text(listed, encoding="utf-8")
        for name in (*made, self._list.name):
            target = self.path / name
            target.parent.mkdir(parents=True, exist_ok=True)
            privacy.restrict(staged / name, target, bits)
            (staged / name).replace(target)
        for name in set(outdated) - made.keys():
            self._remove(Path(name))

    def _check_is_ours(self, name: str) -> None:
        path = self.path / name
        if not (path.exists() or path.is_symlink()):
            return
        if name not in self.files:
            raise self.in_the_way(path, "waitlens did not write it, or has no record of that")
        if _digest(path) != self.files[name]:
            raise self.in_the_way(path, "it has been changed since waitlens wrote it")

    def in_the_way(self, path: Path, why: str) -> WaitlensError:
        return WaitlensError(
            f"{path} is in the way: {why}. Nothing was written. Move it, or name another folder."
        )

    def _remove(self, name: Path) -> None:
        (self.path / name).unlink()
        with suppress(OSError):  # a folder that still holds something stays
            for folder in name.parents[:-1]:
                (self.path / folder).rmdir()


def _is_inside(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
