"""Splices slurm.conf and its included files into listings, as the controller would read them."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from waitlens.ingest.slurm import hostlist
from waitlens.ingest.slurm.notes import Fields, words
from waitlens.ingest.slurm.site import parameters
from waitlens.ingest.slurm.site.assembly.history import Entry, History, Table
from waitlens.ingest.slurm.site.node_states import is_future
from waitlens.model.records import Note

_NODE_DEFAULTS = {"feature": "", "memspeclimit": "", "configured": "yes"}
_PARTITION_DEFAULTS = dict.fromkeys(sorted(parameters.PARTITION), "")


@dataclass(frozen=True)
class _File:
    time: int
    statements: list[Entry]
    included: bool  # it was read by following an Include

    def includes(self) -> set[str]:
        return {entry.get("include") for entry in self.statements}

    def is_main(self) -> bool:
        return any(entry.get("clustername") for entry in self.statements)


def add_conf_files(history: History, notes: Iterable[Note]) -> None:
    """Files are known by name, so one that is both included and met on its own counts once."""
    read = [(note.key, _file(note)) for note in notes]
    # An included file that was loaded late is taken to have been there from the start.
    included = {name for _, file in read for name in file.includes()}
    files = {name: file for name, file in reversed(read) if name in included}
    for time, arrived in groupby(read, lambda item: item[1].time):
        files |= sorted(
            arrived, key=lambda item: (item[1].included, [str(s.fields) for s in item[1].statements])
        )
        statements = [entry for root in _roots(files) for entry in _spliced(root, files, ())]
        nodes = _nodes(statements)
        tables = {"config": _config(statements), "nodes": nodes, "partitions": _partitions(statements, nodes)}
        for kind, table in tables.items():
            if table:
                history.add(kind, "conf", time, table)


def _file(note: Note) -> _File:
    body = json.loads(note.body)
    statements = [Entry(fields, note.source_id, line) for line, fields in body["statements"]]
    return _File(note.observed_at or 0, statements, body["included"])


def _roots(files: dict[str, _File]) -> list[str]:
    """The newest whole configuration. Without one, every fragment that no other includes."""
    included = {name for file in files.values() for name in file.includes()}
    roots = [name for name, file in files.items() if name not in included and not file.included]
    roots.sort(key=lambda name: (files[name].time, name == "slurm.conf", name))
    return [name for name in roots if files[name].is_main()][-1:] or roots


def _spliced(name: str, files: dict[str, _File], within: tuple[str, ...]) -> Iterator[Entry]:
    if name in files and name not in within:
        for entry in files[name].statements:
            if "include" in entry.fields:
                yield from _spliced(entry.get("include"), files, (*within, name))
            else:
                yield entry


def _config(statements: list[Entry]) -> Table:
    table = {
        name: Entry({"value": value}, entry.source_id, entry.line)
        for entry in statements
        if not entry.fields.keys() & {"nodename", "nodeset", "partitionname"}
        for name, value in entry.fields.items()
    }
    if main := table.get("clustername"):  # what a whole configuration leaves out has its default
        return {
            name: Entry({"value": ""}, main.source_id, None) for name in sorted(parameters.CONFIG)
        } | table
    return table


def _with_defaults(statements: list[Entry], key: str, defaults: Fields) -> Iterator[Entry]:
    """Each DEFAULT line adds to those before it, for the lines after it."""
    for entry in statements:
        if entry.get(key).upper() == "DEFAULT":
            defaults = defaults | entry.fields
        elif key in entry.fields:
            yield Entry(defaults | entry.fields, entry.source_id, entry.line)


def _nodes(statements: list[Entry]) -> Table:
    return {
        name: entry
        for entry in _with_defaults(statements, "nodename", _NODE_DEFAULTS)
        if not is_future(entry.get("state"))
        for name in hostlist.expand(entry.get("nodename"))
    }


def _partitions(statements: list[Entry], nodes: Table) -> Table:
    sets = {"ALL": list(nodes)}
    for entry in statements:
        if "nodeset" in entry.fields:
            featured = [name for name in nodes if entry.get("feature") in words(nodes[name].get("feature"))]
            listed = list(nodes) if entry.get("nodes") == "ALL" else hostlist.expand(entry.get("nodes"))
            sets[entry.get("nodeset")] = listed + featured
    table = {}
    for entry in _with_defaults(statements, "partitionname", _PARTITION_DEFAULTS):
        members = (node for name in hostlist.expand(entry.get("nodes")) for node in sets.get(name, [name]))
        entry.fields["nodes"] = ",".join(dict.fromkeys(members))
        table[entry.get("partitionname")] = entry
    return table
