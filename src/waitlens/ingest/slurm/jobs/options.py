"""What a submit line and a list of constraints say about a request. The line itself is never kept."""

import re

import polars as pl

from waitlens.ingest.slurm import hostlist

_TAKES_NO_VALUE = (
    "hold|exclusive|parsable|requeue|no-requeue|no-kill|contiguous|overcommit|oversubscribe|quiet|verbose|"
    "wait|pty|label|unbuffered|spread-job|use-min-nodes|nice|reboot|x11|get-user-env|no-shell|overlap|exact"
)
# Options end at the script or at --wrap: what follows belongs to the user's own program.
_OPTION = rf"--(?:{_TAKES_NO_VALUE})(?:\s|$)|--[\w-]+[= ]\S*|-[HkOsQvWlu]+(?:\s|$)|-\w ?\S+"
_OPTIONS = rf"^\S+\s+(?:(?:{_OPTION})\s*)*"
_LONG = {
    **{"w": "nodelist", "x": "exclude", "H": "hold", "b": "begin", "d": "dependency", "a": "array"},
    **{"N": "nodes", "n": "ntasks", "G": "gpus", "p": "partition"},
}
_TELLING = (
    rf"(?:^|\s)(?:--(?:hold|exclusive)(?:=\S+|\b)|-H\b|--(?:{'|'.join(_LONG.values())})[= ]\S+"
    r"|-[wxbdaNnGp] ?\S+)"
)

OPTION_COLUMNS = {
    "asked_gate": str,
    "depends_on": list[str],
    "array_limit": int,
    "exclusive": bool,
    "flexible": bool,
    "named_nodes": int,
    "only_on": str,
    "not_on": list[str],
}


def telling_options(submit_line: pl.Expr) -> pl.Expr:
    """Only the options that bear on a wait, so that few distinct lines are left to read."""
    options = submit_line.str.splitn(" --wrap", 2).struct[0].str.extract_all(_OPTIONS).list.first()
    return options.str.extract_all(_TELLING).list.join("")


def read_options(text: str) -> tuple[object, ...]:
    """The values of OPTION_COLUMNS."""
    found = re.findall(r"(?:--([\w-]+)|-(\w))(?:=| (?!-))?(\S*)", text)
    options = {long or _LONG.get(short, short): value for long, short, value in found}
    throttle = re.search(r"%([0-9]{1,9})", options.get("array", ""))
    limit = int(throttle[1]) or None if throttle else None
    gates = {"dependency": "dependency", "begin": "begin_time", "hold": "user_hold"}
    asked = [cause for option, cause in gates.items() if option in options]
    named = _nodes(options.get("nodelist", ""))
    return (
        asked[0] if asked else None,
        parents(options.get("dependency", "")),
        limit,
        options.get("exclusive") == "" or None,
        _is_flexible(options),
        len(named),
        "|".join(f"node={name}" for name in named) or None,
        [f"!node={name}" for name in _nodes(options.get("exclude", ""))] or None,
    )


def parents(dependency: str) -> list[str] | None:
    """The job ids in `afterok:1:2+5,afterany:3_*(unfulfilled)`."""
    ids = re.findall(r"(?:^|:)([0-9]+(?:_[0-9]+)?)", dependency)
    return list(dict.fromkeys(ids)) or None


def _nodes(text: str) -> list[str]:
    try:
        return [] if "/" in text else hostlist.expand(text)  # a slash makes it the name of a file
    except ValueError:
        return []


def _is_flexible(options: dict[str, str]) -> bool | None:
    if "nodes" in options:
        least, _, most = options["nodes"].partition("-")
        return bool(most) and most != least
    return any(options.get(name, "1").rpartition(":")[2] != "1" for name in ("gpus", "ntasks")) or None


def read_constraints(text: str) -> tuple[list[str] | None]:
    """Features as clauses that every node must meet. `a*2` binds only some, so it is left out."""
    clauses = re.split(r"[&,](?![^(\[]*[)\]])", text)
    plain = (re.sub(r"[()\[\]\s]", "", clause) for clause in clauses if "*" not in clause)
    needed: list[str] = []
    for clause in filter(None, plain):
        # (a&b)|c cannot be written as one clause; "any of a, b and c" at least rules out no good node.
        needed += [re.sub("[&,]", "|", clause)] if "|" in clause else re.split("[&,]", clause)
    return (needed or None,)
