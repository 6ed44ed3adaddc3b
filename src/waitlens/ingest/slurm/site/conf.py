"""slurm.conf with the files that it includes, gres.conf and topology.conf.

NodeName=gpu[01-08] CPUs=64 RealMemory=512000 Gres=gpu:a100:8
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm import hostlist, tres
from waitlens.ingest.slurm.notes import Fields, Listing, note, only, plain, words
from waitlens.ingest.slurm.site import parameters
from waitlens.ingest.source import Source

_PAIR = re.compile(r'([A-Za-z][\w.]*)\s*\+?=(?:\s*"([^"]*)"|\s+(?![\w.]+=)(\S+)|(\S*))')
_INCLUDE = re.compile(r'include\s+"?([^"\s]+)"?', re.IGNORECASE)
_COMMENT = re.compile(r"(?<!\\)#.*")
_NODE = frozenset(
    {"nodename", "cpus", "boards", "sockets", "socketsperboard", "corespersocket", "threadspercore"}
    | {"corespeccount", "cpuspeclist", "realmemory", "memspeclimit", "gres", "feature", "state"}
)
_SYNONYMS = {"procs": "cpus", "features": "feature", "shared": "oversubscribe"}
_TELLING = (parameters.CONFIG - {"authinfo", "privatedata", "licenses"}) | {
    *("nodename", "nodeset", "partitionname", "slurmctldhost", "controlmachine", "include"),
}
_ONLY_SCONTROL_SAYS = {"cputot", "cfgtres", "totalcpus", "jobid"}


def _statements(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, int, Fields | None]]:
    """Each statement's first line, its length in lines, and its fields: None if it is no statement."""
    text, length = "", 0
    for number, line in lines:
        text, length = text + _COMMENT.sub("", line).rstrip(), length + 1
        if text.endswith("\\"):
            text = text[:-1]
            continue
        yield number - length + 1, length, _fields(text.strip())
        text, length = "", 0
    if length:
        yield number - length + 1, length, _fields(text.strip())


def _fields(text: str) -> Fields | None:
    if include := _INCLUDE.fullmatch(text):
        return {"include": include[1]}
    if text and not _PAIR.match(text):
        return None
    pairs = ((name.lower(), "".join(value)) for name, *value in _PAIR.findall(text))
    return {_SYNONYMS.get(name, name): value for name, value in pairs}


def _head(source: Source) -> list[Fields]:
    """The first statements, or none if the text is not written like a configuration."""
    lines = (line[:2000] for line in source.first_lines(600))
    found: list[Fields] = []
    strange = 0
    for _, _, fields in _statements(enumerate(lines)):
        strange += fields is None
        if strange > 3 + len(found) // 4 or (fields and _ONLY_SCONTROL_SAYS & fields.keys()):
            return []
        if fields:
            found.append(fields)
    return found if len(found) > strange else []


def _read_statements(source: Source, facts: Facts) -> Iterator[tuple[int, Fields]]:
    """Counts every line as skipped; the caller moves those that it uses or refuses."""
    for line, length, fields in _statements(source.lines()):
        facts.skipped += length
        if fields is None:
            _refuse(facts, line, "not like Name=value")
        elif fields:
            yield line, fields


def _refuse(facts: Facts, line: int, why: object) -> None:
    facts.reject_skipped(line, f"{why}. Mend the line, or load the output of scontrol show instead")


def _kept(fields: Fields) -> Fields:
    """What the assembler needs of a statement of slurm.conf. Raises ValueError."""
    if "nodename" in fields:
        return parameters.checked(only(fields, _NODE))
    if "nodeset" in fields:
        return parameters.checked(only(fields, frozenset({"nodeset", "nodes", "feature"})))
    if "partitionname" in fields:
        return {"partitionname": fields["partitionname"], **parameters.partition(fields)}
    if "downnodes" in fields:
        return {}
    return {name: parameters.config_value(name, fields[name]) for name in fields if name in parameters.CONFIG}


def _read_conf(source: Source, facts: Facts, via: int | None = None, within: tuple[Path, ...] = ()) -> None:
    """One note per file, which the assembler splices. An included file cites `via`, its Include line."""
    statements = []
    within = (*within, source.path.resolve())
    for line, fields in _read_statements(source, facts):
        try:
            kept = (
                _include(source, facts, fields, via or line, within) if "include" in fields else _kept(fields)
            )
        except ValueError as error:
            _refuse(facts, via or line, f"in {source.name}, line {line}: {error}" if via else error)
            continue
        if kept:
            facts.use_skipped()
            statements.append((via or line, kept))
            facts.cluster = kept.get("clustername", "").lower() or facts.cluster
    note(facts, "conf", source.name, via, statements=statements, included=via is not None)


def _include(source: Source, facts: Facts, fields: Fields, line: int, within: tuple[Path, ...]) -> Fields:
    written = PurePosixPath(fields["include"].replace("%c", facts.cluster or "%c"))
    # A copied folder no longer lies where an absolute path says, so look beside the file first.
    tails = [Path(*written.parts[start:]) for start in range(written.is_absolute(), len(written.parts))]
    near = [folder / tail for folder in (source.path.parent, within[0].parent) for tail in tails]
    places = [*near, *(Path(f"{place}.gz") for place in near), *([Path(written)] * written.is_absolute())]
    path = next((place for place in places if _can_read(place)), None)
    if path is None:
        facts.remarks.append(f"It includes {written.name}, which is not beside it. Load that file too.")
    elif path.resolve() in within:
        raise ValueError("the file includes itself")
    else:
        _read_conf(Source(path, str(path), source.options), facts, line, within)
    return {"include": written.name}


def _can_read(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.is_file()


def _read_gres(source: Source, facts: Facts) -> None:
    gpus: dict[str, list[str]] = {}
    listing = Listing("gres", "gres.conf")
    for line, fields in _read_statements(source, facts):
        if fields.get("name", "").lower() != "gpu":
            continue
        try:
            count = tres.count(fields.get("count") or str(len(hostlist.expand(fields.get("file", ""))) or 1))
            nodes = hostlist.expand(fields.get("nodename", "*"))  # without a name, it describes any node
        except ValueError as error:
            _refuse(facts, line, error)
            continue
        facts.use_skipped()
        for node in nodes:
            gpus.setdefault(node, []).append(f"gpu:{fields.get('type', '')}:{count}")
            listing.add(node, line, {"gres": ",".join(gpus[node]), "cores": fields.get("cores", "")})
    listing.save(facts)


def _read_topology(source: Source, facts: Facts) -> None:
    leaves: list[tuple[int, str, str, list[str]]] = []  # line, kind, name and nodes
    above: dict[str, set[str]] = defaultdict(set)
    sizes: set[int] = set()
    for line, fields in _read_statements(source, facts):
        kind = "switch" if "switchname" in fields else "block"
        try:
            sizes.update(map(tres.count, words(fields.get("blocksizes") or fields.get("blocksize", ""))))
            for below in hostlist.expand(fields.get("switches", "")):
                above[below].add(fields.get("switchname", ""))
            # `scontrol show topology` lists the nodes of the upper switches too.
            if fields.get(f"{kind}name") and not plain(fields.get("switches", "")):
                leaves.append((line, kind, fields[f"{kind}name"], hostlist.expand(fields.get("nodes", ""))))
            facts.use_skipped()
        except ValueError as error:
            _refuse(facts, line, error)
    listing = Listing("racks", "topology.conf")
    for line, kind, name, nodes in leaves:
        places = {"switch": [name], "fabric": _tops(name, above)} if kind == "switch" else {"block": [name]}
        for node in nodes:
            said = listing.rows.get(node) or {"rack": name, "blocksizes": ",".join(map(str, sorted(sizes)))}
            also = {
                level: ",".join(sorted({*words(said.get(level, "")), *names}))
                for level, names in places.items()
            }
            listing.add(node, line, said | also)
    listing.save(facts)


def _tops(switch: str, above: dict[str, set[str]]) -> list[str]:
    """The switches over it that have none over them, or else itself."""
    reached, front = {switch}, {switch}
    while front := {upper for name in front for upper in above[name]} - reached:
        reached |= front
    return [name for name in reached if not above[name]]


def _is_gres(source: Source) -> bool:
    head = _head(source)
    allowed = {"nodename", "name", "autodetect"}
    return all(next(iter(fields)) in allowed for fields in head) and any(
        "autodetect" in fields or ("name" in fields and {"file", "count", "type"} & fields.keys())
        for fields in head
    )


def _is_topology(source: Source) -> bool:
    return any("switchname" in fields or "blockname" in fields for fields in _head(source))


def _is_conf(source: Source) -> bool:
    head = _head(source)
    of_database = any("dbdhost" in fields or "storagetype" in fields for fields in head)
    return not of_database and any(next(iter(fields)) in _TELLING for fields in head)


READERS = (
    Reader("gres.conf", "the GPUs of each node", _is_gres, _read_gres),
    Reader("topology.conf", "the switches or blocks of each node", _is_topology, _read_topology),
    Reader("slurm.conf", "nodes, partitions and scheduling settings", _is_conf, _read_conf),
)
