"""What the readers leave for the assembler. Fields keep Slurm's values, under lower-case names."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

from waitlens.ingest.facts import Facts
from waitlens.model.records import Note

Fields = dict[str, str]


@dataclass
class Listing:
    """All the nodes, partitions, QOS or the like that one export shows. It becomes a single note."""

    kind: str  # config, nodes, gres, racks, partitions, licenses, qos, assoc or tres
    origin: str  # what made it: a later listing of the same origin replaces it
    cluster: str | None = None
    rows: dict[str, Fields] = field(default_factory=dict)
    lines: dict[str, int | None] = field(default_factory=dict)

    def add(self, name: str, line: int | None, fields: Fields) -> None:
        self.rows[name] = fields
        self.lines.setdefault(name, line)

    def save(self, facts: Facts, observed_at: int | None = None) -> None:
        body = {"cluster": self.cluster, "rows": self.rows, "lines": self.lines}
        facts.add(Note(kind=self.kind, key=self.origin, body=json.dumps(body), observed_at=observed_at))


def note(facts: Facts, kind: str, key: str, line: int | None, **body: object) -> None:
    facts.add(Note(kind=kind, key=key, line=line, body=json.dumps(body)))


def is_of(said: str | None, cluster: str | None) -> bool:
    """One database may serve several clusters. Where either is not named, a row counts."""
    return not said or not cluster or said == cluster


def only(fields: Mapping[str, str], names: frozenset[str]) -> Fields:
    """The named fields, with Slurm's words for nothing made empty."""
    return {name: plain(value) for name, value in fields.items() if name in names}


def plain(value: str) -> str:
    return "" if value.lower() in ("(null)", "n/a", "none", "unknown") else value


def words(value: str) -> list[str]:
    """The entries of a comma-separated list."""
    return [word.strip() for word in value.split(",") if word.strip()]
