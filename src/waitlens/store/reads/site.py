"""A cluster's nodes, rules and coverage."""

from dataclasses import fields
from typing import NamedTuple, TypeVar

from waitlens.model.records import Limit, Node, Outage, Record, Reservation, Setting
from waitlens.model.vocabulary import NodeKnowledge
from waitlens.store.open import Store
from waitlens.store.schema import RECORD_TABLES

R = TypeVar("R", bound=Record)

_ORDER: dict[type[Record], str] = {
    Node: "name, valid_from nulls first",
    Limit: "precedence, name, resource <> 'gpus', resource, per, flavor, measure, valid_from nulls first, line",
    Reservation: "began_at, name",
    Outage: "began_at, node, queue",
    Setting: "scope, name, key, valid_from nulls first",
}


class Knowledge(NamedTuple):
    knowledge: NodeKnowledge = NodeKnowledge.NONE
    asked: tuple[str, ...] = ()
    has_exclusive_owners: bool = False
    fingerprint: str = "{}"


class Covered(NamedTuple):
    what: str
    began_at: int | None
    ended_at: int | None


def records(store: Store, kind: type[R]) -> list[R]:
    return _records(store, kind, RECORD_TABLES[kind])


def machines(store: Store) -> list[Node]:
    """The nodes that the ladder uses: those of the sources, those inferred from jobs, or pools."""
    return _records(store, Node, "machines")


def knowledge(store: Store) -> Knowledge:
    for found in store.read(Knowledge, "internal.node_knowledge where cluster = $cluster"):
        return found._replace(knowledge=NodeKnowledge(found.knowledge), asked=tuple(found.asked))
    return Knowledge()


def coverage(store: Store) -> list[Covered]:
    return store.read(Covered, "internal.coverage where cluster = $cluster order by all")


def has_oversubscription(store: Store) -> bool:
    return bool(
        store.rows("select 1 from internal.queue_terms where cluster = $cluster and oversubscribe > 1")
    )


def secret(store: Store) -> str:
    return str(store.rows("select secret from internal.meta")[0][0])


def source_paths(store: Store) -> dict[int, str]:
    return dict(store.rows("select source_id, path from internal.sources"))


def _records(store: Store, kind: type[R], table: str) -> list[R]:
    names = ", ".join(f'"{field.name}"' for field in fields(kind))
    rows = store.dicts(
        f"select {names} from internal.{table} where cluster = $cluster order by {_ORDER[kind]}"
    )
    # A column that a reader left out is null, and takes the record's default.
    return [kind(**{name: value for name, value in row.items() if value is not None}) for row in rows]
