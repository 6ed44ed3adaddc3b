"""`sinfo` in its table forms, the JSON form of nodes, and `sdiag`."""

import json
import re
from datetime import datetime
from typing import Any

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm import hostlist
from waitlens.ingest.slurm.notes import Fields, Listing, plain, words
from waitlens.ingest.slurm.site import parameters
from waitlens.ingest.slurm.site.node_states import States, is_future
from waitlens.ingest.slurm.site.times import moment
from waitlens.ingest.source import Source
from waitlens.model.errors import WaitlensError

_TITLE = re.compile(r"[A-Z][A-Z_:/()]*")
_OF_NODES = {"AVAIL", "GRES", "STATE", "CPUS", "MEMORY", "TIMESTAMP", "S:C:T", "CPUS(A/I/O/T)"}
_OF_JOBS = {"JOBID", "JOB_ID", "ST", "NAME", "TIME", "ACCOUNT", "SUBMIT_TIME"}
_AS_NODE_FIELD = {"CPUS": "cpus", "MEMORY": "realmemory", "GRES": "gres", "AVAIL_FEATURES": "feature"}
_JSON_LAYOUT = {"sockets": "sockets", "corespersocket": "cores", "threadspercore": "threads"}
_STATE = r"(?:alloc|comp|down|drain|drng|fail|fut|idle|inval|maint|mix|plan|plnd|res|unk)[a-z_+]*[-*~#!%$@^]?"
# Without a header: a node, its GRES, perhaps those in use, and its state.
_BARE_ROW = re.compile(rf"(\S+) +(\(null\)|\w+:\S+)(?: +\S+)?? +({_STATE}) *")
_SDIAG = re.compile(r"^sdiag output at (\w{3} \w{3} +\d+ [\d:]{8} \d{4}) \((\d+)\)", re.MULTILINE)


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.split("|")] if "|" in line else line.split()


def _header(source: Source) -> tuple[int, str] | None:
    for number, line in enumerate(source.head[:10_000].split("\n")[:4], 1):  # -l prints the date first
        titles = set(_cells(line)) - {""}
        if titles & {"NODELIST", "HOSTNAMES"} and titles & _OF_NODES and not titles & _OF_JOBS:
            return (number, line) if all(map(_TITLE.fullmatch, titles)) else None
    return None


def _is_sinfo(source: Source) -> bool:
    rows = [line[:2000] for line in source.head.split("\n", 5)[:5] if line.strip()]
    return bool(_header(source) or (rows and all(map(_BARE_ROW.fullmatch, rows))))


def _row(line: str, header: str | None) -> Fields:
    """Raises ValueError."""
    if header is None:
        if not (match := _BARE_ROW.fullmatch(line)):
            raise ValueError("the row is not a node, its GRES and its state")
        return dict(zip(("NODELIST", "GRES", "STATE"), match.groups(), strict=True))
    titles = _cells(header.rstrip().removesuffix("|"))
    piped = "|" in header
    cells = [cell.strip() for cell in line.split("|")] if piped else line.split()
    if piped and len(cells) > len(titles) and not cells[-1]:
        cells.pop()
    if (extra := len(cells) - len(titles)) > 0 and "REASON" in titles:
        at = titles.index("REASON")
        cells[at : at + extra + 1] = [("|" if piped else " ").join(cells[at : at + extra + 1])]
    if len(cells) == len(titles) - 1 and titles[-1] == "NODELIST":
        cells.append("")  # a partition without nodes
    if len(cells) != len(titles):
        raise ValueError(f"the row has {len(cells)} fields and the header {len(titles)}")
    return dict(zip(titles, cells, strict=True))


def _read_table(source: Source, facts: Facts) -> None:
    header_line, header = _header(source) or (0, None)
    nodes = Listing("nodes", f"sinfo {','.join(_cells(header or ''))}")
    node_states, partition_states = States("node"), States("queue")
    for number, line in source.lines():
        if number <= header_line or not line.strip() or line == header:
            facts.skipped += 1
            continue
        try:
            row = _row(line, header)
            _add_nodes(nodes, node_states, number, row, moment(row.get("TIMESTAMP", ""), source))
        except ValueError as error:
            facts.reject(number, f"{error}. Export it with: sinfo -a -N -o %all")
            continue
        if "PARTITION" in row:
            partition_states.add_partition(row["PARTITION"].rstrip("*"), number, row.get("AVAIL", ""))
        facts.used += 1
    nodes.save(facts)
    node_states.save(facts)
    partition_states.save(facts)


def _add_nodes(nodes: Listing, states: States, line: int, row: Fields, since: int | None) -> None:
    # "64+" is the least of several different nodes, and says nothing certain about any.
    said = {name: plain(row[title]) for title, name in _AS_NODE_FIELD.items() if title in row}
    if "gres" in said:
        said["gres"] = _whole_gres(said["gres"])
    fields = parameters.checked({name: value for name, value in said.items() if not value.endswith("+")})
    state = row.get("STATE", "drained" if "TIMESTAMP" in row else "")  # -R lists only nodes that are out
    for name in [] if is_future(state) else hostlist.expand(row.get("NODELIST") or row.get("HOSTNAMES", "")):
        node = dict(fields)
        if "PARTITION" in row:
            known = words(nodes.rows.get(name, {}).get("partitions", ""))
            node["partitions"] = ",".join(sorted({*known, row["PARTITION"].rstrip("*")}))
        nodes.add(name, line, node)
        states.add_node(name, line, state, row.get("REASON", ""), row.get("USER", ""), since)


def _whole_gres(text: str) -> str:
    """sinfo cuts a value at its column's width and leaves no mark. Raises ValueError if a count was lost."""
    text = re.sub(r"\([^()]*$", "", text)
    if re.search(r"(?:^|,)gpu:(?!\d+$)[^:,()]*:?$", text):
        raise ValueError("the GRES column was cut before its number of GPUs")
    return text


def _is_json(source: Source) -> bool:
    head = source.head
    return (
        head.lstrip().startswith("{") and '"real_memory"' in head and bool(re.search(r'"nodes":\s*\[', head))
    )


def _read_json(source: Source, facts: Facts) -> None:
    try:
        entries = list(json.loads(source.whole_text())["nodes"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise WaitlensError(
            f"{source.label} is not a whole JSON list of nodes ({error}). "
            "Export it again with: scontrol -a show nodes --json"
        ) from error
    nodes, states = Listing("nodes", "scontrol"), States("node")
    for index, entry in enumerate(entries, 1):
        try:
            _add_json_node(nodes, states, entry)
            facts.used += 1
        except (ValueError, KeyError, TypeError, AttributeError):
            facts.reject(
                None, f"node {index} lacks a readable name, state, cpus or real_memory. Export it again"
            )
    nodes.save(facts)
    states.save(facts)


def _add_json_node(nodes: Listing, states: States, entry: dict[str, Any]) -> None:
    state = f"{_text(entry['state'])},{_text(entry.get('state_flags'))}"
    if is_future(state):
        return
    node = {
        "effectivecpus": _text(entry.get("effective_cpus") or entry["cpus"]),
        "cpus": _text(entry["cpus"]),
        **{name: _text(entry.get(key)) for name, key in _JSON_LAYOUT.items()},
        "realmemory": _text(entry["real_memory"]),
        "memspeclimit": _text(entry.get("specialized_memory")),
        "gres": parameters.node_gres(_text(entry.get("gres")), _text(entry.get("tres"))),
        "feature": _text(entry.get("features")),
        "partitions": _text(entry.get("partitions")),
    }
    since = int(_text(entry.get("reason_changed_at")) or 0) or None
    name, reason, actor = (
        str(entry["name"]),
        _text(entry.get("reason")),
        _text(entry.get("reason_set_by_user")),
    )
    nodes.add(name, None, parameters.checked(node))
    states.add_node(name, None, state, reason, actor, since)


def _text(value: object) -> str:
    """Versions differ in whether a list is a string, and in whether a number is wrapped."""
    if isinstance(value, dict):
        return _text(value.get("number"))
    return ",".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)


def _read_sdiag(source: Source, facts: Facts) -> None:
    """Its counters describe the controller's load since midnight, and explain no single wait."""
    facts.used, facts.skipped = 1, sum(1 for _ in source.lines()) - 1
    if taken := _SDIAG.search(source.head):
        facts.saw(int(taken[2]))


def _sdiag_zone(source: Source) -> str | None:
    if not (taken := _SDIAG.search(source.head)):
        return None
    try:
        written = datetime.strptime(f"{taken[1]} Z", "%a %b %d %H:%M:%S %Y %z")
    except ValueError:
        return None
    minutes = round((written.timestamp() - int(taken[2])) / 60)
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


READERS = (
    Reader(
        "sinfo",
        "nodes and their state",
        _is_sinfo,
        _read_table,
        header=lambda source: (found := _header(source)) and found[1],
    ),
    Reader("slurm nodes JSON", "nodes from scontrol, sinfo or slurmrestd", _is_json, _read_json),
    Reader(
        "sdiag",
        "only its time and zone are used",
        lambda source: bool(_SDIAG.search(source.head, 0, 1000)),
        _read_sdiag,
        _sdiag_zone,
    ),
)
