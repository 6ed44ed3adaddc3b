"""Turns repeated sightings of nodes, limits and settings into dated versions."""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import cache
from operator import attrgetter
from typing import TypeVar

from waitlens.model.records import Dated, Setting

D = TypeVar("D", bound=Dated)


def versions(snapshots: Iterable[tuple[int, Sequence[D]]], identity: Callable[[D], Hashable]) -> list[D]:
    """Each snapshot is a complete list at one time; a change is dated to the snapshot that first shows it."""
    done: list[D] = []
    current: dict[Hashable, D] = {}
    for number, (time, records) in enumerate(sorted(snapshots, key=lambda snapshot: snapshot[0])):
        seen = {identity(record): record for record in records}
        for key in [key for key in current if key not in seen or not says_the_same(current[key], seen[key])]:
            done.append(replace(current.pop(key), valid_until=time))
        for key, record in seen.items():
            if key not in current:
                current[key] = replace(record, valid_from=time if number else None, observed_at=time)
    return [record for record in done if record.valid_from != record.valid_until] + list(current.values())


def settings_of(
    scope: str, name: str, values: Mapping[str, object], source_id: int = 0, line: int | None = None
) -> Iterator[Setting]:
    """None is a value that the source does not say."""
    for key, value in values.items():
        if value is not None:
            yield Setting(
                source_id=source_id, line=line, scope=scope, name=name, key=key, value=json.dumps(value)
            )


def setting_identity(setting: Setting) -> Hashable:
    return setting.scope, setting.name, setting.key


def says_the_same(one: Dated, other: Dated) -> bool:
    kind: type = type(one)
    substance = _substance(kind)
    return substance(one) == substance(other)


@cache
def _substance(kind: type) -> Callable[[Dated], object]:
    """Reads all that a record says, but not when or where it was seen."""
    sighting = {field.name for field in fields(Dated)}
    return attrgetter(*(field.name for field in fields(kind) if field.name not in sighting))
