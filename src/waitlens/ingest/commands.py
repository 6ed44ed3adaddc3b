"""Runs a scheduler's read-only commands and keeps what they print."""

import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from waitlens.ingest.manifest import Manifest
from waitlens.model.errors import WaitlensError

Environment = Mapping[str, str | None]  # added to the user's; None removes a variable

_MOST_ERROR_CHARACTERS = 300


@dataclass(frozen=True)
class Known:
    """What earlier collections found on one cluster."""

    periods: Sequence[tuple[int, int]] = ()  # whose jobs are all listed
    open_jobs: Mapping[str, int] = field(default_factory=dict)  # when last seen; each with its submission
    has_rules: bool = False


@dataclass(frozen=True)
class Wanted:
    """What to collect. Times are epoch seconds."""

    now: int
    since: int | None = None  # None: from where the last collection stopped
    job: str | None = None  # only what explains this job
    watch: bool = False
    known: Callable[[str | None], Known] = lambda cluster: Known()
    address: str | None = None  # a store is to be refreshed, and only from this cluster

    def check_address(self, run: "Collection") -> None:
        """Call it as soon as the manifest has the address."""
        found = run.manifest.address
        if self.address and found != self.address:
            other = f"This machine reaches {found}, and the store is of {self.address}."
            raise WaitlensError(other if found else " ".join(run.failures) or "The cluster gave no name.")


@dataclass(frozen=True)
class Outcome:
    text: str = ""  # what `ask` read
    error: str | None = None  # a sentence that names the command
    stderr: str = ""
    hung: bool = False

    @property
    def ok(self) -> bool:
        return self.error is None


@dataclass
class Collection:
    """One run of `collect`, into one folder. Without a folder, commands are only shown."""

    folder: Path | None
    manifest: Manifest
    timeout: float
    show: Callable[[str], None]  # gets each command as a shell would take it, before it runs
    failures: list[str] = field(default_factory=list)  # the collection is incomplete: exit 1
    warnings: list[str] = field(default_factory=list)
    _writing: threading.Lock = field(default_factory=threading.Lock)

    def ask(self, argv: Sequence[str], env: Environment | None = None) -> Outcome:
        """The output of a command that only steers the collection."""
        self.show(_as_typed(argv, env))
        if self.folder is None:
            return Outcome()
        with tempfile.TemporaryFile() as output:
            outcome = self._run(argv, env, output)
            return Outcome(_contents(output), outcome.error, outcome.stderr, outcome.hung)

    def save(
        self,
        name: str,
        argv: Sequence[str],
        env: Environment | None = None,
        copy: Callable[[IO[bytes], IO[bytes]], None] = shutil.copyfileobj,
    ) -> Outcome:
        """Keeps the output as `name`, unless it is empty or the command failed: half a list would mislead.

        Only what `copy` lets through is ever in a file with a name. It raises ValueError for output that is damaged.
        """
        self.show(f"{_as_typed(argv, env)} > {shlex.quote(name)}")
        if self.folder is None:
            return Outcome()
        path = self.folder / name
        with tempfile.TemporaryFile(dir=self.folder) as output:
            outcome = self._run(argv, env, output)
            if not outcome.ok or not output.seek(0, os.SEEK_END):
                return outcome
            output.seek(0)
            try:
                with path.open("wb") as kept:
                    copy(output, kept)
            except BaseException as fault:
                path.unlink(missing_ok=True)
                if not isinstance(fault, ValueError):
                    raise
                return Outcome(error=f"The output for {name} cannot be read. {fault}", stderr=str(fault))
        self.keep(name)
        return outcome

    def keep(self, name: str) -> None:
        """Records that the folder's file `name` is true as of now."""
        if self.folder:
            with self._writing:
                self.manifest.files[name] = int(time.time())
                self.manifest.write(self.folder)

    def _run(self, argv: Sequence[str], env: Environment | None, output: IO[bytes]) -> Outcome:
        telling = 4 if len(argv) > 1 and argv[1].startswith("-") else 3
        command = f"`{shlex.join(argv[:telling])}{' ...' if len(argv) > telling else ''}`"
        with tempfile.TemporaryFile() as errors:
            try:
                with started(argv, env, output, errors) as process:
                    code = process.wait(self.timeout)
            except OSError as error:
                missing = isinstance(error, FileNotFoundError)
                why = f"{argv[0]} is not on PATH" if missing else error.strerror
                return Outcome(error=f"{command} could not run: {why}.")
            except subprocess.TimeoutExpired:
                hint = "try again later, or allow it longer with `waitlens collect --timeout`"
                return Outcome(error=f"{command} did not finish in {self.timeout:g} s; {hint}.", hung=True)
            stderr = _contents(errors)
        said = " ".join(stderr.split())[-_MOST_ERROR_CHARACTERS:].rstrip(".?!") or "it gave no reason"
        return Outcome(error=f"{command} failed with status {code}: {said}." if code else None, stderr=stderr)


@contextmanager
def started(
    argv: Sequence[str], env: Environment | None, stdout: IO[bytes] | int, stderr: IO[bytes] | int
) -> Iterator[subprocess.Popen[bytes]]:
    """A running command. On leaving, it is ended, along with whatever it started: sites wrap these tools."""
    environment = {name: value for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    with subprocess.Popen(
        argv, env=environment, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _as_typed(argv: Sequence[str], env: Environment | None) -> str:
    settings = (f"{name}={shlex.quote(value)}" for name, value in (env or {}).items() if value is not None)
    return " ".join([*settings, shlex.join(argv)])


def _contents(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")
