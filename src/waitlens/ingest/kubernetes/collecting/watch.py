"""`waitlens collect kubernetes --watch`: one stamped file for each unbroken watch of each kind."""

import json
import os
import select
import shlex
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import IO, Any, TextIO, cast

from waitlens.ingest.commands import Collection, started
from waitlens.ingest.kubernetes.collecting.logs import Logs
from waitlens.ingest.kubernetes.collecting.scrub import scrubbed
from waitlens.ingest.kubernetes.kinds import Kind, is_forbidden
from waitlens.ingest.kubernetes.reading.exports import STAMP_KEY, unpaged
from waitlens.model import ceilings
from waitlens.model.wording import listing

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 30  # seconds before a dropped watch is opened again
MOST_REFUSALS = 20  # in a row, of a watch that was once allowed
_SETTLED_SECONDS = 5  # a watch that lasts this long without a line has shown that there is nothing


def watch(run: Collection, kinds: Sequence[Kind], options: Sequence[str], logs: Logs) -> None:
    """Until the process is interrupted or told to end."""
    # Otherwise kubectl opens a watch of over 500 objects with whole pages in place of objects.
    flags = ["--watch", "--output-watch-events", "--chunk-size=0", *options]
    commands = {kind: [*kind.argv, *flags] for kind in kinds}
    for kind, argv in commands.items():
        run.show(f"{shlex.join(argv)} > {kind.file_stem}.watch-N.json")
    if run.folder is None:
        return
    run.show("changes, until Ctrl-C")
    watches = _Watches(run, run.folder, logs)
    threads = [threading.Thread(target=watches.follow, args=item) for item in commands.items()]
    try:
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads):
            time.sleep(0.1)
            logs.read_due()
    finally:
        watches.stop()
        for thread in threads:
            if thread.is_alive():
                thread.join()
        if watches.dropped:
            run.warnings.append(
                f"The watch of {listing(sorted(watches.dropped))} failed at times. "
                "What came and went during the gaps is missing."
            )
        logs.read_due(at_the_end=True)


class _Watches:
    def __init__(self, run: Collection, folder: Path, logs: Logs) -> None:
        self.dropped: set[str] = set()
        self._run, self._folder, self._logs = run, folder, logs
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    def follow(self, kind: Kind, argv: list[str]) -> None:
        pause: float = FIRST_PAUSE
        refusals = 0
        for number in count(1):
            began = time.monotonic()
            try:
                error = self._record(kind, argv, f"{kind.file_stem}.watch-{number}.json")
            except OSError as fault:
                self._run.failures.append(f"The watch of {kind.resource} ended: {fault.strerror}.")
                return
            if self._stopping.is_set():
                return
            # A server that has just restarted forbids everything until it has read its roles.
            refusals = refusals + 1 if is_forbidden(error) else 0
            if refusals and (number == 1 or refusals > MOST_REFUSALS):
                self._run.warnings.append(f"This account may list {kind.resource}, but not watch them.")
                return
            if error:  # the server also ends healthy watches, every half hour or so
                self.dropped.add(kind.resource)
            pause = FIRST_PAUSE if time.monotonic() - began > LONGEST_PAUSE else min(2 * pause, LONGEST_PAUSE)
            if self._stopping.wait(pause):
                return

    def _record(self, kind: Kind, argv: list[str], name: str) -> str:
        """One connection. Returns kubectl's complaint, if it failed."""
        path, began, lines, expiry = self._folder / name, time.monotonic(), 0, ""
        bookmark = {"type": "BOOKMARK", "object": {"apiVersion": "v1", "kind": kind.name}}
        with path.open("w", encoding="utf-8") as file, tempfile.TemporaryFile() as errors:
            _write(file, bookmark)
            with started(argv, None, subprocess.PIPE, errors) as process:
                for change in _changes(self._lines(process)):
                    if change.get("type") == "ERROR":  # such as a 410, after which kubectl exits with 0
                        expiry = "the server ended it"
                        continue
                    _write(file, scrubbed(change))
                    lines += 1
                    if kind.name == "Pod":
                        self._logs.notice(change["object"], change.get("type") == "DELETED")
            _write(file, bookmark)
            errors.seek(0)
            complaint = errors.read(10_000).decode(errors="replace") or "no reason"
        failed = process.returncode != 0 and not self._stopping.is_set()
        if lines or (not failed and time.monotonic() - began >= _SETTLED_SECONDS):
            self._run.keep(name)
        else:
            path.unlink()
        return complaint if failed else expiry

    def _lines(self, process: subprocess.Popen[bytes]) -> Iterator[bytes]:
        """Until kubectl ends or the watch is stopped."""
        pipe, rest = cast(IO[bytes], process.stdout), b""
        while not self._stopping.is_set():
            if select.select([pipe], [], [], 0.2)[0]:
                if not (chunk := os.read(pipe.fileno(), 2**20)):
                    process.wait()
                    yield rest
                    return
                *lines, rest = (rest + chunk).split(b"\n")
                yield from lines


def _changes(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    """kubectl prints a change on one line or, in some releases, indented over many."""
    pending = bytearray()
    for line in lines:
        if line.startswith(b"{") or len(pending) > ceilings.OBJECT.most:
            pending.clear()
        pending += line
        if not line[:1].isspace() and line.rstrip().endswith(b"}"):
            with suppress(ValueError, RecursionError):  # cut short, as the connection dropped
                if isinstance(change := json.loads(pending), dict):
                    change = change if "object" in change else {"type": "ADDED", "object": change}
                    yield from ({**change, "object": one} for one in unpaged(change["object"]))
            pending.clear()


def _write(file: TextIO, change: dict[str, Any]) -> None:
    stamp = datetime.now(UTC).isoformat(timespec="milliseconds")
    file.write(json.dumps({STAMP_KEY: stamp, **change}, separators=(",", ":")) + "\n")
    file.flush()  # the folder can be loaded while the watch goes on
