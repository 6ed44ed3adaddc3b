"""`sinfo` in its table forms, and `sdiag`.

NODELIST  GRES               STATE
gpu01     gpu:a100:4(S:0-1)  mixed
"""

import re
from collections.abc import Iterator
from datetime import datetime

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm import hostlist, table
from waitlens.ingest.slurm.notes import Fields, Listing, plain, words
from waitlens.ingest.slurm.site import parameters
from waitlens.ingest.slurm.site.node_states import States, is_future
from waitlens.ingest.slurm.site.times import moment
from waitlens.ingest.source import Source

_OF_NODES = {"avail", "gres", "state", "cpus", "memory", "timestamp", "s:c:t", "cpus(a/i/o/t)"}
_OF_JOBS = {"jobid", "job_id", "st", "name", "time", "account", "submit_time"}
_AS_NODE_FIELD = {"cpus": "cpus", "memory": "realmemory", "gres": "gres", "avail_features": "feature"}
_AS_NODE_FIELD |= {"sockets": "sockets", "cores": "corespersocket", "threads": "threadspercore"}
_STATE = r"(?:alloc|comp|down|drain|drng|fail|fut|idle|inval|maint|mix|plan|plnd|res|unk)[a-z_+]*[-*~#!%$@^]?"
# Without a header: a node, its GRES, perhaps those in use, and its state.
_BARE_ROW = re.compile(rf"(\S+) +(\(null\)|\w+:\S+)(?: +\S+)?? +({_STATE}) *")
_EXPORT = "Export it with: sinfo -a -N -o %all"
_SDIAG = re.compile(r"^sdiag output at (\w{3} \w{3} +\d+ [\d:]{8} \d{4}) \((\d+)\)", re.MULTILINE)


def _table(source: Source) -> table.Table | None:
    def is_sinfo(found: table.Table) -> bool:
        names = set(found.names)
        is_ours = names & {"nodelist", "hostnames"} and names & _OF_NODES and not names & _OF_JOBS
        return bool(is_ours) and not found.is_saved and (found.header or "").isupper()

    return table.find(source, is_sinfo)


def _is_sinfo(source: Source) -> bool:
    rows = [line[:2000] for line in source.first_lines(5) if line.strip()]
    return bool(_table(source) or (rows and all(map(_BARE_ROW.fullmatch, rows))))


def _bare_rows(source: Source, facts: Facts) -> Iterator[tuple[int, Fields]]:
    for number, line in source.lines():
        if match := _BARE_ROW.fullmatch(line):
            yield number, dict(zip(("nodelist", "gres", "state"), match.groups(), strict=True))
        elif line.strip():
            facts.reject(number, f"the row is not a node, its GRES and its state. {_EXPORT}")
        else:
            facts.skipped += 1


def _read_table(source: Source, facts: Facts) -> None:
    layout = _table(source)
    names = [name for name in layout.names if name] if layout else []
    # Exports with different columns add to each other.
    nodes = Listing("nodes", f"sinfo {','.join(names).upper()}")
    node_states, partition_states = States("node"), States("queue")
    for number, row in table.rows(layout, source, facts) if layout else _bare_rows(source, facts):
        try:
            if set(names) - row.keys() - {"nodelist", "reason"}:  # a partition may have no nodes
                raise ValueError("the row was cut short")
            _add_nodes(nodes, node_states, number, row, moment(row.get("timestamp", ""), source))
        except ValueError as error:
            facts.reject(number, f"{error}. {_EXPORT}")
            continue
        if "partition" in row:
            partition_states.add_partition(row["partition"].rstrip("*"), number, row.get("avail", ""))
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
    state = row.get("state", "drained" if "timestamp" in row else "")  # -R lists only nodes that are out
    for name in [] if is_future(state) else hostlist.expand(row.get("nodelist") or row.get("hostnames", "")):
        node = dict(fields)
        if "partition" in row:
            known = words(nodes.rows.get(name, {}).get("partitions", ""))
            node["partitions"] = ",".join(sorted({*known, row["partition"].rstrip("*")}))
        nodes.add(name, line, node)
        states.add_node(name, line, state, row.get("reason", ""), row.get("user", ""), since)


def _whole_gres(text: str) -> str:
    """sinfo cuts a value at its column's width and leaves no mark. Raises ValueError if a count was lost."""
    text = re.sub(r"\([^()]*$", "", text)
    if re.search(r"(?:^|,)gpu:(?!\d+$)[^:,()]*:?$", text):
        raise ValueError("the GRES column was cut before its number of GPUs")
    return text


def _read_sdiag(source: Source, facts: Facts) -> None:
    """Its counters describe the controller's load since midnight, and explain no single wait."""
    facts.used, facts.skipped = 1, source.count_lines() - 1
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
        header=lambda source: found.header if (found := _table(source)) else None,
    ),
    Reader(
        "sdiag",
        "only its time and zone are used",
        lambda source: bool(_SDIAG.search(source.head, 0, 1000)),
        _read_sdiag,
        _sdiag_zone,
    ),
)
