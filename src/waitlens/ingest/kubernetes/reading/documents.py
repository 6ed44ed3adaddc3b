"""What the JSON and YAML streams yield."""

from typing import Any, NamedTuple

LARGEST_OBJECT = 16 * 2**20  # characters; etcd itself refuses objects over 1.5 MiB


class Document(NamedTuple):
    """A value. A List comes as its items, one by one, and then as itself with `items` empty."""

    line: int
    value: Any
    within: dict[str, Any] | None = None  # the List, as far as it has been read
    stamp: str | None = None  # a time written before it on its line


class Broken(NamedTuple):
    line: int
    reason: str
