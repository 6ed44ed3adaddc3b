"""The public views and macros, with what each of their columns means."""

import tomllib
from dataclasses import dataclass
from functools import cache
from typing import Any

import duckdb

from waitlens.store.open import quoted
from waitlens.store.schema import SQL, analysts_names, define_views


@dataclass(frozen=True)
class Described:
    name: str  # of a view, or the call of a macro
    about: str
    columns: list[tuple[str, str, str]]  # name, type and meaning


def view_names() -> list[str]:
    return list(_comments()["views"])


def described_views(db: duckdb.DuckDBPyConnection) -> list[Described]:
    taken = analysts_names(db)
    return [
        _describe(db, name, name, texts) for name, texts in _comments()["views"].items() if name not in taken
    ]


def described_macros(db: duckdb.DuckDBPyConnection) -> list[Described]:
    macros = _comments()["macros"].items()
    return [_describe(db, texts["call"], f"{name}('')", texts) for name, texts in macros]


def _describe(db: duckdb.DuckDBPyConnection, name: str, relation: str, texts: dict[str, str]) -> Described:
    meanings = _comments()["shared"] | texts
    columns = db.execute(f"describe from {relation}").fetchall()
    return Described(
        name, texts["about"], [(column, kind, meanings.get(column, "")) for column, kind, *_ in columns]
    )


@cache
def _comments() -> dict[str, Any]:
    return tomllib.loads((SQL / "comments.toml").read_text(encoding="utf-8"))


def write_views(db: duckdb.DuckDBPyConnection) -> None:
    ours = sorted(set(view_names()) - analysts_names(db))
    db.execute("delete from internal.published; insert into internal.published select unnest(?)", [ours])
    define_views(db)
    statements = []
    for view in described_views(db):
        statements.append(f"comment on view {view.name} is {quoted(view.about)}")
        for column, _, meaning in view.columns:
            statements.append(f'comment on column {view.name}."{column}" is {quoted(meaning)}')
    for name, texts in _comments()["macros"].items():
        statements.append(f"comment on macro table {name} is {quoted(texts['about'])}")
    db.execute(";".join(statements))
