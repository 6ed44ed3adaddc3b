"""QOS, associations and partitions between exports, from the transactions and log lines that changed them."""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from waitlens.ingest.slurm import durations, hostlist, tres
from waitlens.ingest.slurm.notes import Fields, is_of, words
from waitlens.ingest.slurm.site.assembly.accounts import without_inherited
from waitlens.ingest.slurm.site.assembly.history import LATEST, Entry, History, Table
from waitlens.ingest.slurm.site.transactions import TITLES
from waitlens.model.records import Event, Note

_NEVER_SET = {field: "" for field in TITLES if field != "share"}
_NO_LIMITS = {
    "priority",
    "share",
    "nodes",
    "prioritytier",
    "priorityjobfactor",
}  # these always have some value


@dataclass(frozen=True)
class _Change:
    at: int
    added: bool
    actor: str | None
    entry: Entry
    words: str | None = None  # the log's


def _logged_at(note: Note) -> tuple[int, int]:
    return json.loads(note.body)["at"], note.line or 0


def _transactions(notes: Iterable[Note], cluster: str | None) -> list[tuple[Note, dict[str, Any]]]:
    """Those of this cluster, each once: exports overlap."""
    found = {}
    for note in notes:
        body = json.loads(note.body)
        if is_of(body.pop("cluster"), cluster):
            found[note.key, json.dumps(body)] = note, body
    return list(found.values())


def _as_ordered(fields: Fields, user: str) -> str:
    """As sacctmgr would take it, to which -1 is no limit."""
    said = [f"{TITLES[field]}={value or -1}" for field, value in fields.items()]
    return " ".join([f"User={user}", *said] if user else said)


def _alike(field: str, one: Entry, other: Entry) -> bool:
    readers: dict[str, Callable[[str], object]] = {
        "nodes": lambda text: set(hostlist.expand(text)),
        "maxtime": durations.seconds,
    }
    read = readers.get(field, str.lower)
    return read(one.get(field)) == read(other.get(field))


class Rules:
    """A change logs only its new value. The one before it comes from an earlier change or export."""

    def __init__(
        self, history: History, notes: Iterable[Note], logged: Iterable[Note], cluster: str | None
    ) -> None:
        self._history = history
        self._changes: dict[str, dict[str, list[_Change]]] = {
            kind: defaultdict(list) for kind in ("qos", "assoc", "partitions")
        }
        self._listed: dict[str, tuple[int, Table]] = {}
        self._tres = tres.FIXED_IDS | {
            key: row.get("name") for key, row in history.at("tres", LATEST).items()
        }
        self.problems: set[str] = set()  # why the history is not whole
        self.forgotten: set[str] = set()  # rules with a value that is lost

        bodies = _transactions(notes, cluster)
        keys = {body["target"]: body["association"] for _, body in bodies if "association" in body}
        for time in history.changes("assoc") if bodies else ():
            keys |= {row.get("id"): key for key, row in history.at("assoc", time).items()}
        for note, body in sorted(bodies, key=lambda pair: (pair[1]["at"], pair[0].line)):
            name = body["target"] if note.key == "qos" else keys.get(body["target"])
            if name is None:
                self.problems.add("associations are named by an id that no export of them shows")
                continue
            if body.get("unmatched"):
                self.problems.add(
                    "several QOS were given different values at once, without saying which got which"
                )
                if not body["fields"]:
                    continue
            fields = (_NEVER_SET if body["added"] else {}) | self._spelled(body["fields"])
            if body.get("parent"):
                fields["parentname"] = body["parent"]
            entry = Entry(fields, note.source_id, note.line)
            self._changes[note.key][name].append(_Change(body["at"], body["added"], body["actor"], entry))
        for note in sorted({note.body + note.key: note for note in logged}.values(), key=_logged_at):
            body = json.loads(note.body)
            entry = Entry(body["fields"], note.source_id, note.line)
            self._changes["partitions"][note.key].append(
                _Change(body["at"], False, None, entry, body["words"])
            )

    def moments(self, *kinds: str) -> list[int]:
        """When to take stock: at each export and change, and just before the first change."""
        changes = sorted(time for kind in kinds if kind in self._changes for time in self._times(kind))
        exports = self._history.changes(*kinds)
        return sorted({*exports, *changes, *(time - 1 for time in changes[:1])}) if exports else []

    def _times(self, kind: str) -> list[int]:
        """When something was modified. An addition needs no date: no job used it before."""
        changed = {change.at for _, change in self._modifications(kind)}
        # Reading slurm.conf again undoes a change to a partition, which only the next listing shows.
        taken = self._history.taken(kind) if kind == "partitions" else []
        following = {bisect_left(taken, at) for at in changed} - {len(taken)}
        return sorted(changed | {taken[index] for index in following})

    def at(self, kind: str, time: int) -> Table:
        listed_at, listed = self._listing(kind, time)
        table = dict(listed)
        for name, changes in self._changes[kind].items():
            if name in table:
                table[name] = self._amended(kind, name, table[name], listed_at, changes, time)
        return table

    def events(self) -> Iterator[Event]:
        for kind in self._changes:
            for name, change in self._modifications(kind):
                account, _, user = name.rpartition("|")[0].partition("|")
                yield Event(
                    source_id=change.entry.source_id,
                    line=change.entry.line,
                    happened_at=change.at,
                    kind="rule_changed",
                    actor=change.actor,
                    rule=account or name,
                    detail=change.words or _as_ordered(change.entry.fields, user),
                )

    def _modifications(self, kind: str) -> Iterator[tuple[str, _Change]]:
        for name, changes in self._changes[kind].items():
            yield from ((name, change) for change in changes if not change.added)

    def _listing(self, kind: str, time: int) -> tuple[int, Table]:
        exports = (self._history.taken if kind == "partitions" else self._history.changes)(kind) or [LATEST]
        taken = max((export for export in exports if export <= time), default=exports[0])
        if kind not in self._listed or self._listed[kind][0] != taken:
            table = self._history.at(kind, taken)
            self._listed[kind] = taken, without_inherited(table) if kind == "assoc" else table
        return self._listed[kind]

    def _amended(
        self, kind: str, name: str, listed: Entry, listed_at: int, changes: list[_Change], time: int
    ) -> Entry:
        fields, cited = dict(listed.fields), listed
        since = listed_at if listed_at <= time else -1
        known: set[str] = set()
        # An account's move to another parent is in no transaction, so what is listed beats how it was added.
        modified = {field for change in changes if not change.added for field in change.entry.fields}
        for change in changes:
            said = change.entry.fields
            if change.added:
                fields = said | fields
                said = {field: said[field] for field in modified & said.keys()}
            if since < change.at and (change.at <= time or (change.added and since < 0)):
                fields |= said
                known |= said.keys()
                cited = cited if change.added else change.entry
        for change in changes:
            if time < change.at <= listed_at and not change.added:
                for field in change.entry.fields.keys() - known:
                    known.add(field)
                    # slurm.conf has the old value, unless it was edited to match.
                    written = self._history.configured(kind, time).get(name)
                    if written and field in written.fields and not _alike(field, written, change.entry):
                        fields[field] = written.get(field)
                    elif field not in _NO_LIMITS:
                        fields[field] = ""
                        self.forgotten.add(name.partition("|")[0])
        return Entry(fields, cited.source_id, cited.line)

    def _spelled(self, fields: Fields) -> Fields:
        """As `show qos` would print them: resources by name, not by id."""
        spelled = {}
        for title, value in fields.items():
            if "TRES" not in title:
                spelled[title.lower()] = value if "=" not in value else ""
                continue
            amounts = [pair.partition("=")[::2] for pair in words(value) if "=-" not in pair and "=" in pair]
            if all(key in self._tres for key, _ in amounts):
                spelled[title.lower()] = ",".join(f"{self._tres[key]}={amount}" for key, amount in amounts)
            else:
                self.problems.add("resources are named by an id that only sacctmgr show tres explains")
        return spelled
