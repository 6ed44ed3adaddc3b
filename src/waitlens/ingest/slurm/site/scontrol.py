"""`scontrol show config`, `nodes`, `partitions`, `reservations` and `licenses`, with or without `-o`.

NodeName=gpu01 CPUTot=64 Gres=gpu:a100:8 RealMemory=512000 State=IDLE Partitions=gpu
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from waitlens.ingest.facts import Facts
from waitlens.ingest.lines import paragraphs
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm import hostlist, tres
from waitlens.ingest.slurm.jobs.controller import PAIR
from waitlens.ingest.slurm.notes import Fields, Listing, note, only, plain, words
from waitlens.ingest.slurm.site import parameters
from waitlens.ingest.slurm.site.node_states import States, is_future
from waitlens.ingest.slurm.site.times import moment
from waitlens.ingest.source import Source
from waitlens.model.errors import WaitlensError

# Hands each entry of a file, with its line and under scontrol's keys, to a function that may raise ValueError.
Entries = Callable[[Source, Facts, Callable[[int | None, Fields], None]], None]

_REASON = re.compile(r"(?:^|\s)Reason=(.*?)(?: \[([^\[\]@]*)@([^\[\]]*)\]|$)", re.MULTILINE)
_FREE_TEXT = re.compile(r"\s(?:Comment|Extra)=.*")
_SETTING = re.compile(r"(\S+)\s+=\s*(.*)")
_TAKEN_AT = re.compile(r"^Configuration data as of (.+)", re.MULTILINE)
_LAYOUT = frozenset({"sockets", "corespersocket", "threadspercore", "corespeccount", "cpuspeclist"})
_NO_RESERVATIONS = "No reservations in the system"
_NO_LICENSES = "No licenses configured in Slurm."


def _lists(first: str, telling: str) -> Callable[[Source], bool]:
    # A few lines may come first, such as the prompt of a pasted session.
    start = re.compile(rf"\A\s*(?:.*\n){{0,3}}?[ \t]*{first}=")
    return lambda source: bool(start.match(source.head[:4000])) and f" {telling}=" in source.head


def _each_block(source: Source, facts: Facts, first: str, use: Callable[[int, Fields], None]) -> None:
    """A block runs from one `first=` to the next. It is used or rejected as a whole."""
    for number, lines in paragraphs(source, f"{first}=", facts):
        try:
            use(number, _fields("\n".join(lines)))
            facts.used += len(lines)
        except ValueError as error:
            facts.reject(number, f"{error}. Run scontrol again")
            facts.skipped += len(lines) - 1
        except KeyError as error:
            facts.reject(number, f"the entry has no {error}, so it was cut short. Run scontrol again")
            facts.skipped += len(lines) - 1


def _fields(text: str) -> Fields:
    fields: Fields = {}
    if reason := _REASON.search(text):
        fields = {"reason": reason[1].strip(), "actor": reason[2] or "", "since": reason[3] or ""}
        text = text[: reason.start()] + text[reason.end() :]
    for name, value in PAIR.findall(_FREE_TEXT.sub("", text)):
        fields.setdefault(name.lower(), value)
    return fields


def _as_text(first: str) -> Entries:
    return lambda source, facts, use: _each_block(source, facts, first, use)


def read_nodes(entries: Entries, source: Source, facts: Facts) -> None:
    listing, states = Listing("nodes", "scontrol"), States("node")

    def use(line: int | None, fields: Fields) -> None:
        name, state = fields["nodename"], fields["state"]
        since = moment(fields.get("since", ""), source)
        node = {
            **only(fields, _LAYOUT),
            "cpus": fields["cputot"],
            "effectivecpus": fields.get("cpuefctv", ""),
            "realmemory": fields["realmemory"],
            "memspeclimit": fields.get("memspeclimit", ""),
            "gres": parameters.node_gres(fields["gres"], fields.get("cfgtres", "")),
            "feature": plain(fields.get("availablefeatures") or fields.get("features", "")),
            "partitions": fields.get("partitions", ""),
        }
        if not is_future(state):
            listing.add(name, line, parameters.checked(node))
            states.add_node(name, line, state, fields.get("reason", ""), fields.get("actor", ""), since)

    entries(source, facts, use)
    listing.save(facts)
    states.save(facts)


def read_partitions(entries: Entries, source: Source, facts: Facts) -> None:
    listing, states = Listing("partitions", "scontrol"), States("queue")

    def use(line: int | None, fields: Fields) -> None:
        states.add_partition(fields["partitionname"], line, fields["state"])
        listing.add(fields["partitionname"], line, parameters.partition(fields))

    entries(source, facts, use)
    listing.save(facts)
    states.save(facts)


def reservation_in(fields: Fields, source: Source) -> dict[str, object]:
    """For a note. Raises ValueError or KeyError."""
    began_at = moment(fields["starttime"], source)
    if began_at is None:
        raise ValueError("the reservation has no start time")
    return {
        "began_at": began_at,
        "ended_at": moment(fields["endtime"], source),
        "nodes": hostlist.expand(fields["nodes"]),
        "cpus": tres.parse(fields.get("tres", "")).cpus,
        "tenants": words(plain(fields.get("accounts", ""))),
        "owners": words(plain(fields.get("users", ""))),
    }


def read_reservations(entries: Entries, source: Source, facts: Facts) -> None:
    names = []

    def use(line: int | None, fields: Fields) -> None:
        names.append(fields["reservationname"])
        said = reservation_in(fields, source) | {"flags": words(fields.get("flags", ""))}
        note(facts, "reservation", fields["reservationname"], line, origin="scontrol", **said)

    entries(source, facts, use)
    if not names and not facts.rejected:  # that there are none is of use too
        facts.skipped, facts.used = max(facts.skipped - 1, 0), 1
    note(facts, "reservations_left", "", None, names=names)


def _read_licenses(source: Source, facts: Facts) -> None:
    listing = Listing("licenses", "scontrol")

    def use(line: int, fields: Fields) -> None:
        if not plain(fields.get("nodes", "")):  # else it is counted for each group of nodes
            listing.add(fields["licensename"], line, parameters.checked({"total": fields["total"]}))

    _each_block(source, facts, "LicenseName", use)
    if _NO_LICENSES in source.head:
        facts.use_skipped()
    listing.save(facts)


def _read_config(source: Source, facts: Facts) -> None:
    listing = Listing("config", "scontrol")
    for number, line in source.lines():
        setting = _SETTING.fullmatch(line.strip())
        if not setting or (name := setting[1].lower()) not in parameters.CONFIG:
            facts.skipped += 1
            continue
        try:
            listing.add(name, number, {"value": parameters.config_value(name, setting[2])})
            facts.used += 1
        except ValueError as error:
            facts.reject(number, f"{error}. Run scontrol show config again")
    facts.cluster = listing.rows.get("clustername", {}).get("value") or None
    if taken := _TAKEN_AT.search(source.head):
        with suppress(ValueError, WaitlensError):  # then it is dated like any other file
            facts.saw_clock(moment(taken[1].strip(), source))
    listing.save(facts, facts.latest)


def _is_config(source: Source) -> bool:
    return bool(_TAKEN_AT.search(source.head, 0, 1000) or re.search(r"\nSLURM_VERSION += ", source.head))


def _is_reservations(source: Source) -> bool:
    return source.head.strip() == _NO_RESERVATIONS or _lists("ReservationName", "StartTime")(source)


READERS = (
    Reader("scontrol show config", "the settings in force", _is_config, _read_config),
    Reader(
        "scontrol show nodes",
        "nodes and their state",
        _lists("NodeName", "CPUTot"),
        partial(read_nodes, _as_text("NodeName")),
    ),
    Reader(
        "scontrol show partitions",
        "partitions with their nodes and limits",
        _lists("PartitionName", "TotalCPUs"),
        partial(read_partitions, _as_text("PartitionName")),
    ),
    Reader(
        "scontrol show reservations",
        "reservations not yet ended",
        _is_reservations,
        partial(read_reservations, _as_text("ReservationName")),
    ),
    Reader(
        "scontrol show licenses",
        "how many there are of each licence",
        lambda source: source.head.strip() == _NO_LICENSES or _lists("LicenseName", "Total")(source),
        _read_licenses,
    ),
)
