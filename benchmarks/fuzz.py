"""Damages the sample files at random and reads them. A file may be refused; a reader must not break or hang.

    python benchmarks/fuzz.py [SECONDS] [SEED]

One file in LOAD_EVERY also goes through a whole load. A file that shows a new fault is kept in ./fuzz-faults.
"""

import gzip
import random
import re
import signal
import sys
import tempfile
import time
import traceback
from collections import defaultdict
from pathlib import Path

from waitlens.ingest.source import Options
from waitlens.model.errors import WaitlensError
from waitlens.pipeline.inputs import find_inputs
from waitlens.pipeline.load import load
from waitlens.pipeline.readings import read

ROOT = Path(__file__).resolve().parents[1]
LARGEST_SAMPLE, LOAD_EVERY, MOST_CPU_SECONDS = 60_000, 100, 20
ZONE = "Europe/Berlin"

AWKWARD = (
    *(
        b"",
        b"-1",
        b"0",
        b"9" * 19,
        b"9" * 400,
        b"1e999",
        b"NaN",
        b"1.5",
        b"null",
        b"true",
        b"[]",
        b"{}",
        b'"x"',
    ),
    *(
        b"|",
        b",",
        b'"',
        b"'",
        b"=",
        b":",
        b"[",
        b"\\",
        b"\n",
        b"\0",
        b"\xff",
        "²".encode(),
        "٣".encode(),
        b"\\ud800",
    ),
    *(b"0000-00-00T00:00:00", b"9999-12-31T23:59:59", b"n[0-99999999]", b"[" * 5000, b"Unknown"),
)
_VALUE = re.compile(rb'"[^"\n]*"|\[[^\[\]\n]*\]|[\w.:+-]+')
_NUMBER = re.compile(rb"\d+")


class Hung(BaseException):
    pass


def samples(scratch: Path) -> dict[str, list[tuple[str, bytes]]]:
    """By format, so that each gets the same attention."""
    by_format = defaultdict(list)
    for found in find_inputs(
        [ROOT / "fixtures", ROOT / "docs" / "examples"], Options(), scratch, scratch / "none.duckdb"
    ).inputs:
        data = found.source.path.read_bytes()
        data = gzip.decompress(data) if found.source.path.suffix == ".gz" else data
        by_format[found.reader.name].append((found.source.name, data[:LARGEST_SAMPLE]))
    return by_format


def damaged(data: bytes, rng: random.Random) -> bytes:
    for _ in range(rng.choice((1, 2, 5, 20))):
        at, choice = rng.randrange(len(data) + 1), rng.random()
        if choice < 0.8 and (value := (_VALUE if choice < 0.55 else _NUMBER).search(data, at)):
            data = data[: value.start()] + rng.choice(AWKWARD) + data[value.end() :]
        elif choice < 0.88:
            data = data[:at] + data[at + rng.randrange(200) :]
        elif choice < 0.97:
            other = rng.randrange(len(data) + 1)
            data = data[:at] + data[other : other + rng.randrange(400)] + data[at:]
        else:
            data = data[:at]
    return data


def fault_of(path: Path, whole_load: bool) -> BaseException | None:
    store = path.with_name("fuzz.duckdb")
    signal.setitimer(signal.ITIMER_PROF, MOST_CPU_SECONDS)
    try:
        if whole_load:
            load(store, [path], zone=ZONE)
        else:
            found = find_inputs([path], Options(), path.parent, store).inputs[0]
            read(found, Options(), ZONE, path.parent)
    except WaitlensError as error:
        return error.__cause__  # only what a reader did not expect has one
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a panic in Polars is no Exception
        return error
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return None


def place_of(fault: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(fault.__traceback__) if "/waitlens/" in frame.filename]
    return f"{type(fault).__name__} at {frames[-1].filename.rpartition('/waitlens/')[2]}:{frames[-1].lineno}"


def hang(*_: object) -> None:
    raise Hung


def main() -> None:
    seconds, seed = (int(word) for word in [*sys.argv[1:], *("60", "1")[len(sys.argv) - 1 :]])
    rng, seen, tried = random.Random(seed), set(), 0
    signal.signal(signal.SIGPROF, hang)
    with tempfile.TemporaryDirectory() as name:
        formats = list(samples(Path(name)).values())
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        file_name, data = rng.choice(rng.choice(formats))
        data, tried = damaged(data, rng), tried + 1
        with tempfile.TemporaryDirectory() as name:
            Path(name, file_name).write_bytes(data)
            fault = fault_of(Path(name, file_name), tried % LOAD_EVERY == 0)
        if fault and place_of(fault) not in seen:
            seen.add(place_of(fault))
            kept = Path("fuzz-faults", f"{seed}-{tried}", file_name)
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(data)
            print(f"{kept}: {place_of(fault)}: {str(fault)[:100]!r}", flush=True)
    print(f"{tried:,} files of {len(formats)} formats, {len(seen)} faults")
    sys.exit(1 if seen else 0)


if __name__ == "__main__":
    main()
