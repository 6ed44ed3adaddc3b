"""What a submit line says about a request. The line itself is never kept.

sbatch -p gpu -N 2-4 --gres=gpu:8 --switches=1@10:00 -d afterok:7 train.sh
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from math import ceil
from typing import NamedTuple

import polars as pl

from waitlens.ingest.slurm import durations, hostlist
from waitlens.ingest.slurm.jobs import constraints
from waitlens.model.placement import Rule, packed

_TAKES_NO_VALUE = (
    "hold|exclusive|parsable|requeue|no-requeue|no-kill|contiguous|overcommit|oversubscribe|quiet|verbose|"
    "wait|pty|label|unbuffered|spread-job|use-min-nodes|nice|reboot|x11|get-user-env|no-shell|overlap|exact"
)
# Options end at the script or at --wrap: what follows belongs to the user's own program.
_OPTION = rf"--(?:{_TAKES_NO_VALUE})(?:\s|$)|--[\w-]+[= ]\S*|-[HkOsQvWlu]+(?:\s|$)|-\w ?\S+"
_OPTIONS = rf"^\S+\s+(?:(?:{_OPTION})\s*)*"
_LONG = {
    **{"w": "nodelist", "x": "exclude", "b": "begin", "d": "dependency", "a": "array", "L": "licenses"},
    **{"N": "nodes", "n": "ntasks", "G": "gpus", "p": "partition", "t": "time", "q": "qos", "A": "account"},
}
_OF_SIZE = (
    *("nodes", "ntasks", "ntasks-per-node", "gres", "gpus", "gpus-per-node", "gpus-per-task", "licenses"),
    *("mem", "hint", "threads-per-core", "gres-flags", "exclusive"),
)
_WITH_VALUE = {*_LONG.values(), *_OF_SIZE, "prefer", "switches", "segment", "reservation"} - {
    "exclusive",
    "mem",
}
_TELLING = (
    r"(?:^|\s)(?:--(?:hold|exclusive|contiguous|nice)(?:=\S+|\b)|-H\b|--mem[= ]0\S*"
    rf"|--(?:{'|'.join(sorted(_WITH_VALUE))})[= ]\S+|-[{''.join(_LONG)}] ?\S+)"
)
_GATES = {"dependency": "dependency", "begin": "begin_time", "hold": "user_hold"}
_DEFAULT_NICE = 100


class Options(NamedTuple):
    """Each is a column."""

    asked_gate: str | None
    asked_why: str | None
    depends_on: list[str] | None
    array_limit: int | None
    named_nodes: int
    only_on: str | None
    not_on: list[str] | None
    prefers: list[str] | None
    placement: str | None
    segment: int | None
    nice: float | None
    typed_reservation: str | None
    typed_queue: str | None
    typed_qos: str | None
    typed_tenant: str | None
    typed_time_limit: int | None
    size_options: str  # for size.py


def telling_options(submit_line: pl.Expr, job_id: pl.Expr) -> pl.Expr:
    """Only the options that bear on a wait, so that few distinct lines are left to read."""
    line = submit_line.str.splitn(" --wrap", 2).struct[0]
    # Each component of a heterogeneous job shows the whole line, in which " : " parts them.
    component = job_id.str.extract(r"\+([0-9]{1,9})$").cast(pl.Int64)
    own = "sbatch " + line.str.split(" : ").list.get(component.fill_null(0), null_on_oob=True)
    options = pl.when(component > 0).then(own).otherwise(line).str.extract_all(_OPTIONS).list.first()
    return options.str.extract_all(_TELLING).list.join("")


def spelled(options: Mapping[str, object]) -> str:
    """What a live listing says of a request, as the options that set it. True is an option with no value."""
    given = ((name, value) for name, value in options.items() if value)
    return " ".join(f"--{name}" if value is True else f"--{name}={value}" for name, value in given)


def by_name(text: str) -> dict[str, str]:
    found = re.findall(r"(?:--([\w-]+)|-(\w))(?:=| (?!-))?(\S*)", text)
    return {long or _LONG.get(short, "hold"): value.strip("'\"") for long, short, value in found}


def read_options(text: str) -> Options:
    options = by_name(text)
    if options.get("mem", "0").rstrip("0KMGTkmgt"):  # only a request for all of it tells
        del options["mem"]
    throttle = re.search(r"%([0-9]{1,9})", options.get("array", ""))
    named, dependency = _nodes(options.get("nodelist", "")), options.get("dependency", "")
    return Options(
        asked_gate=next((cause for option, cause in _GATES.items() if option in options), None),
        asked_why=_kind_of(dependency) if dependency else None,
        depends_on=_parents(dependency) if dependency else None,
        array_limit=int(throttle[1]) or None if throttle else None,
        named_nodes=len(named),
        only_on="|".join(f"node={name}" for name in named) or None,
        not_on=[f"!node={name}" for name in _nodes(options.get("exclude", ""))] or None,
        prefers=constraints.read(options["prefer"]).features if "prefer" in options else None,
        placement=_placement(options.get("switches", ""), "contiguous" in options),
        segment=whole_number(options.get("segment")),
        nice=whole_number(options["nice"] or str(_DEFAULT_NICE)) if "nice" in options else None,
        typed_reservation=options.get("reservation"),
        typed_queue=options.get("partition"),
        typed_qos=options.get("qos", "").lower() or None,
        typed_tenant=options.get("account", "").lower() or None,
        typed_time_limit=_time_limit(options.get("time", "")),
        size_options=spelled({name: options[name] or True for name in _OF_SIZE if name in options}),
    )


def whole_number(text: str | None) -> int | None:
    """None for 0, and for what is no number: the line is as its owner typed it."""
    return int(text) or None if text and re.fullmatch(r"[-+]?[0-9]{1,10}", text) else None


def _parents(dependency: str) -> list[str] | None:
    """The job ids in `afterok:1:2+5,afterany:3_*(unfulfilled)`. In `5_`, the job's own task is to follow."""
    ids = [
        f"{job}_" if condition.startswith("aftercorr") and "_" not in job else job
        for condition in re.split("[,?]", dependency)
        for job in re.findall(r"(?:^|:)([0-9]+(?:_[0-9]+)?)", condition)
    ]
    return list(dict.fromkeys(ids)) or None


def _kind_of(dependency: str) -> str | None:
    """A key of causes.WHYS, if all its conditions are of one kind that has one."""
    kinds = set(re.findall(r"(?:^|[,?])([a-z]*)", dependency))
    whys = {"singleton": "singleton", "aftercorr": "same_task", "after": "parent_start"}
    return whys.get(kinds.pop()) if len(kinds) == 1 else None


def _nodes(text: str) -> list[str]:
    try:
        return [] if not text or "/" in text else hostlist.expand(text)  # a slash makes it a file's name
    except ValueError:
        return []


def _seconds(text: str) -> int | None:
    with suppress(ValueError):
        return durations.seconds(text)
    return None


@lru_cache(maxsize=2**10)
def _time_limit(text: str) -> int | None:
    """Slurm keeps whole minutes."""
    return ceil((_seconds(text) or 0) / 60) * 60 or None


@lru_cache(maxsize=2**10)
def _placement(switches: str, contiguous: bool) -> str | None:
    count, _, wait = switches.partition("@")
    rules = [Rule("contiguous", "--contiguous")] if contiguous else []
    if most := whole_number(count):
        rules.append(
            Rule("together", f"--switches={most}", "switch", most=most, gives_up_after=_seconds(wait))
        )
    return packed(rules)
