"""`sacctmgr show qos`, `assoc`, `tres`, `event` and `reservation`, and `sshare` for the account tree.

Cluster|ID|Account|User|ParentName|Share|GrpTRES
oak|15|eecs||root|1|gres/gpu=4
"""

from collections.abc import Callable, Collection

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm import hostlist, tres
from waitlens.ingest.slurm.notes import Fields, Listing, note, only, plain, words
from waitlens.ingest.slurm.site import columns, parameters
from waitlens.ingest.slurm.site.node_states import is_powered_down, outage_state
from waitlens.ingest.slurm.site.times import moment
from waitlens.ingest.source import Source

# Hands each row, with its line, to a function that may raise ValueError. Returns the columns.
Rows = Callable[[Callable[[int | None, Fields], bool]], Collection[str]]

# What shares each limit's amount, and what is set against it.
LIMITS = {
    **dict.fromkeys(("grptres", "grpjobs"), ("group", "level")),
    **dict.fromkeys(("maxtrespa", "maxjobspa"), ("tenant", "level")),
    **dict.fromkeys(("maxtrespu", "maxjobspu", "maxjobs"), ("owner", "level")),
    **dict.fromkeys(("maxtres", "maxwall"), ("job", "level")),
    "maxtrespernode": ("node", "level"),
    "grptresrunmins": ("group", "remaining"),
    "maxtresrunminspa": ("tenant", "remaining"),
    "maxtresrunminspu": ("owner", "remaining"),
    "maxtresmins": ("job", "remaining"),
    **dict.fromkeys(("grptresmins", "grpwall"), ("group", "spent")),
}
# Caps on submission are left out: they refuse a job, and never make one wait.
UNMODELLED = (
    *("GrpJobsAccrue", "MaxJobsAccrue", "MaxJobsAccruePU", "MaxJobsAccruePA"),  # only as Attempt.ages
    *("MinTRES", "MinPrioThres", "UsageThres", "UsageFactor", "LimitFactor"),
)
_RULES = frozenset({*LIMITS, *map(str.lower, UNMODELLED), "priority"})
_QOS = _RULES | {"gracetime", "preempt", "preemptmode", "preemptexempttime", "flags"}
_ASSOCIATION = _RULES | {"id", "parentname", "share", "qos"}


def association_key(account: str, user: str = "", partition: str = "") -> str:
    return f"{account}|{user}|{partition}"


def _origin(source: Source) -> str:
    """Exports with different columns add to each other."""
    found = columns.header(source)
    return "sacctmgr " + ",".join(sorted(filter(None, found.names if found else ())))


def _read_qos(source: Source, facts: Facts) -> None:
    save_qos(
        lambda use: columns.each_row(source, facts, use, {"name", "preempt", *LIMITS}), _origin(source), facts
    )


def _read_associations(source: Source, facts: Facts) -> None:
    whole = {"account", "user", "partition", "parentname", *LIMITS}
    save_associations(lambda use: columns.each_row(source, facts, use, whole), _origin(source), facts)


def save_qos(rows: Rows, origin: str, facts: Facts) -> None:
    listing = Listing("qos", origin)

    def use(line: int | None, row: Fields) -> bool:
        listing.add(row["name"], line, parameters.checked(only(row, _QOS)))
        return True

    names = rows(use)
    listing.save(facts)
    _vouch_for_limits(facts, "qos", names)


def save_associations(rows: Rows, origin: str, facts: Facts) -> None:
    listings: dict[str, Listing] = {}
    tree = _Tree()

    def use(line: int | None, row: Fields) -> bool:
        cluster, user = row.get("cluster", ""), row["user"]
        fields = only(row, _ASSOCIATION)
        if "rawshares" in row:  # of sshare, whose FairShare column is a computed factor
            fields = {"share": row["rawshares"], **only(row, frozenset({"grptresmins"}))}
        if not user and (parent := tree.parent(row["account"])):
            fields.setdefault("parentname", parent)
        key = association_key(row["account"].strip(), user, row.get("partition", ""))
        listing = listings.setdefault(cluster, Listing("assoc", origin, cluster or None))
        listing.add(key, line, parameters.checked(fields))
        return True

    names = rows(use)
    for listing in listings.values():
        listing.save(facts)
    _vouch_for_limits(facts, "assoc", names)


class _Tree:
    """Follows the indents that `tree` and sshare give to accounts."""

    def __init__(self) -> None:
        self._above: list[tuple[int, str]] = []

    def parent(self, account: str) -> str | None:
        depth = len(account) - len(account.lstrip())
        self._above = [entry for entry in self._above if entry[0] < depth]
        # Fixed width without `tree` aligns names to the right, which only looks like a tree.
        parent = self._above[-1][1] if self._above and self._above[0][0] == 0 else None
        if depth == 0 and account != "root":
            return None
        self._above.append((depth, account.strip()))
        return parent


def _vouch_for_limits(facts: Facts, kind: str, names: Collection[str]) -> None:
    if "grptres" in names and not facts.rejected:
        note(facts, "limits_listed", kind, None)


def _read_tres(source: Source, facts: Facts) -> None:
    listing = Listing("tres", "sacctmgr")

    def use(line: int, row: Fields) -> bool:
        listing.add(row["id"], line, {"name": f"{row['type']}/{row['name']}".rstrip("/")})
        return True

    columns.each_row(source, facts, use, whole={"name"})
    listing.save(facts)


def _period(row: Fields, source: Source) -> dict[str, int | None]:
    began_at = moment(row["timestart"], source)
    if began_at is None:
        raise ValueError("the row has no start time")
    return {"began_at": began_at, "ended_at": moment(row.get("timeend", ""), source)}


def _read_events(source: Source, facts: Facts) -> None:
    def use(line: int, row: Fields) -> bool:
        period, reason = _period(row, source), plain(row.get("reason", ""))
        state = outage_state(row["state"], reason)
        if row["nodename"] and period["ended_at"] and not state and is_powered_down(row["state"], reason):
            note(facts, "woken", row["nodename"], line, at=period["ended_at"])
            return True
        if not row["nodename"] or not state:
            return False
        actor = row.get("user", "").partition("(")[0]
        said = {"cluster": row.get("cluster"), "reason": reason or None, "actor": actor or None}
        note(facts, "node_event", row["nodename"], line, state=state, **said, **period)
        return True

    columns.each_row(source, facts, use, whole={"nodename"})
    if not facts.rejected:
        facts.provides.add("outages")


def _read_reservations(source: Source, facts: Facts) -> None:
    def use(line: int, row: Fields) -> bool:
        said: dict[str, object] = {"cluster": row.get("cluster"), **_period(row, source)}
        said |= {name: words(row[name]) for name in ("flags", "associations") if name in row}
        if not row.get("tres", "+").endswith("+"):  # not cut short
            said["cpus"] = tres.parse(row["tres"]).cpus
        if "nodename" in row:
            said["nodes"] = hostlist.expand(row["nodename"])
        note(facts, "reservation", row["name"], line, origin="sacctmgr", **said)
        return True

    names = columns.each_row(source, facts, use, whole={"name", "nodename"})
    if not facts.rejected and ("nodename" in names or not facts.used):
        facts.provides.add("reservations")


READERS = (
    Reader(
        "sacctmgr show qos",
        "each QOS with its priority, preemption and limits",
        columns.has("name", one_of=(_QOS - {"flags"})),
        _read_qos,
        header=columns.header_line,
    ),
    Reader(
        "sshare",
        "the account tree and its shares",
        columns.has("account", "user", "rawshares"),
        _read_associations,
        header=columns.header_line,
    ),
    Reader(
        "sacctmgr show assoc",
        "accounts and users with their shares and limits",
        columns.has("account", "user", one_of=_ASSOCIATION),
        _read_associations,
        header=columns.header_line,
    ),
    Reader(
        "sacctmgr show tres",
        "the ids by which transactions name resources",
        columns.has("type", "name", "id"),
        _read_tres,
        header=columns.header_line,
    ),
    Reader(
        "sacctmgr show event",
        "when nodes were drained or down",
        columns.has("nodename", "timestart", "timeend", "state"),
        _read_events,
        header=columns.header_line,
    ),
    Reader(
        "sacctmgr show reservation",
        "reservations, ended ones included",
        columns.has(
            "name", "timestart", "timeend", one_of=("tres", "nodename", "associations", "unusedwall")
        ),
        _read_reservations,
        header=columns.header_line,
    ),
)
