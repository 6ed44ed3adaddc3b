"""Runs the busiest modules as machine code, where the install could compile them (see hatch_build.py).

The code lies in a folder that is named after its source, so after any edit the source itself runs.
"""

import os
import sys
import zlib
from collections.abc import Sequence
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path

# In these, annotations are checked as the code runs, and classes can be neither patched nor subclassed from outside.
MODULES = tuple(
    f"waitlens.{package}.{name}"
    for package, names in {
        "timeline.sweep": "backfill_test history order outlook slices stretch_builder sweep tallies watches",
        "replay": "clock engine job passes room shapes",
        "replay.plans": "nodes planner pools",
        "replay.policies": "backfill fair_share order",
    }.items()
    for name in names.split()
)
LIBRARY = "waitlens.machine_code"  # the modules share one, which mypyc names after this
SWITCH = "WAITLENS_PLAIN"

PACKAGE = Path(__file__).parent
_BUILT_IN = (
    "model",
    "cluster",
    "store",
    "timeline",
    "replay",
)  # their constants and fields are compiled in too


@cache
def folder() -> Path:
    """Where the machine code of today's source belongs."""
    digest = zlib.crc32(repr(MODULES).encode())
    for path in sorted(str(path) for name in _BUILT_IN for path in (PACKAGE / name).rglob("*.py")):
        digest = zlib.crc32(Path(path).read_bytes(), digest)
    return PACKAGE / "_compiled" / f"{digest:08x}"


def file_of(module: str) -> Path:
    return folder() / f"{module}{EXTENSION_SUFFIXES[0]}"


def is_in_use() -> bool:
    return not os.environ.get(SWITCH) and file_of(f"{LIBRARY}__mypyc").exists()


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if (name in MODULES or name.startswith(LIBRARY)) and is_in_use():
            return spec_from_file_location(name, file_of(name))
        return None


def prefer() -> None:
    sys.meta_path.insert(0, _Finder())
