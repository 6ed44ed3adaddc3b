"""Rules from `--set`, `--sweep` and TOML files, and back to TOML."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from textwrap import wrap
from typing import Any, Final

from waitlens.files.toml_file import TomlFile
from waitlens.model import ceilings
from waitlens.model.errors import UsageError
from waitlens.replay.keys import Key, Rules, literal
from waitlens.replay.policies import POLICIES
from waitlens.replay.policy import Policy
from waitlens.replay.remarks import Remark, remark
from waitlens.replay.world import World, unknown_name

Changes = dict[str, Any]

_OWN_KEYS: Final = (
    Key("order", "choice", "recorded", "Who goes first."),
    Key("backfill", "choice", "none", "Whose expected start a later job may not delay.", ("none",)),
    Key("preemption", "choice", "none", "Who may evict whom.", ("none",)),
    Key("placement", "choice", "pack", "Which nodes a job gets. pack takes the fullest that fit.", ("pack",)),
    Key(
        "head_blocks", "flag", True, "The first job that does not fit closes its queue's nodes for the pass."
    ),
    Key("queue_depth", "integer", None, "Jobs that the pass after each event looks at.", least=1),
    Key("main_interval", "seconds", 60, "Time between passes over the whole queue.", least=1),
)


def _all_keys() -> dict[str, Key]:
    keys = {key.name: key for key in (*_OWN_KEYS, *(key for policy in POLICIES for key in policy.keys))}
    for name, choice in (policy.chosen_by for policy in POLICIES if policy.chosen_by):
        if choice not in keys[name].choices:
            keys[name] = replace(keys[name], choices=(*keys[name].choices, choice))
    return keys


KEYS: Final = _all_keys()


def key_of(name: str) -> Key | None:
    if name in KEYS:
        return None if "*" in name else KEYS[name]
    return next((key for key in KEYS.values() if key.pattern.fullmatch(name)), None)


def checked(given: Mapping[str, object]) -> Changes:
    """Typed values. A wrong key or value is refused with the nearest right one."""
    changes = {}
    for name, value in given.items():
        key = key_of(name)
        if key is None:
            raise UsageError(f"There is no key {name}. Did you mean {_nearest_key(name)}?")
        try:
            changes[name] = key.parse(value)
        except ValueError as error:
            raise UsageError(f"{name}={value} is not valid: {name} {error}") from None
    return changes


def _nearest_key(name: str) -> str:
    words = name.split(".")
    inner = ".".join(words[1:-1]) or "NAME"
    spelled = [key.replace("*", inner if inner != "*" else "NAME") for key in KEYS]
    return get_close_matches(name.lower(), spelled, n=1, cutoff=0)[0]


def check_names(changes: Changes, baseline: Rules, world: World) -> None:
    """Refuse a change for a queue, QOS or tenant that neither a job nor the recorded rules know."""
    for name, value in changes.items():
        if not (key := key_of(name)) or (name in baseline.values and value == baseline[name]):
            continue
        named = [(each, key.lists) for each in value] if key.lists else []
        if key.names and (found := key.pattern.fullmatch(name)):
            named.append((found[1], key.names))
        for each, field in named:
            known, prefix = world.names(field), f"{name.partition('.')[0]}.{each}."
            if each not in known and not any(other.startswith(prefix) for other in baseline.values):
                raise unknown_name(each, field, known)


def idle_keys(changes: Changes, active: list[type[Policy]]) -> list[Remark]:
    """One for each changed key that only a rule reads which is switched off."""
    read = {key.name for policy in active for key in policy.keys}
    switches = {key.name: each.switch for each in reversed(POLICIES) for key in each.keys if each.switch}
    return [
        remark("idle_key", key=name, switch=switches[key.name])
        for name in changes
        if (key := key_of(name)) and key.name in switches.keys() - read
    ]


def assignment(text: str, flag: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals and name.strip()):
        raise UsageError(f"{flag} takes KEY=VALUE, such as backfill=easy, not {text}.")
    return name.strip(), value


def recipes() -> dict[str, Path]:
    """The policy files that are shipped, by name."""
    return {path.stem: path for path in sorted(Path(__file__).with_name("recipes").glob("*.toml"))}


def read_policy(path: Path) -> Changes:
    """A file, or where there is none of that name, a recipe."""
    if str(path) == path.stem and not path.is_file():
        path = _recipe(path.stem)
    file = TomlFile(path, "`waitlens replay --show-policy` prints a file to start from.")
    changes: Changes = {}
    for where, value in _flat(file.values):
        try:
            changes |= checked({".".join(where): value})
        except UsageError as error:
            raise file.fault(where, str(error)) from error
    return changes


def _recipe(name: str) -> Path:
    if name not in recipes():
        raise UsageError(f"there is no such file or recipe. The recipes are {', '.join(recipes())}.")
    return recipes()[name]


def _flat(table: Mapping[str, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], object]]:
    for name, value in table.items():
        if isinstance(value, dict):
            ceilings.NESTING.check(len(above), "The policy")
            yield from _flat(value, (*above, name))
        else:
            yield (*above, name), value


def as_toml(rules: Rules, remarks: list[str]) -> str:
    """The engine's own keys and every key that is set, each under its help."""
    lines = [line for remark in remarks for line in _comment(remark)]
    for key in KEYS.values():
        names = sorted(name for name in rules.values if key_of(name) is key)
        if names or any(key.name == own.name for own in _OWN_KEYS):
            choices = f" One of: {', '.join(key.choices)}." if key.choices else ""
            lines += ["", *_comment(key.help + choices)]
            lines += [f"{_dotted(key, name)} = {literal(rules[name])}" for name in names or [key.name]]
    return "\n".join(lines) + "\n"


def _comment(text: str) -> list[str]:
    return ["# " + line for line in wrap("".join(c if c.isprintable() else " " for c in text), 78)]


def _dotted(key: Key, name: str) -> str:
    found = key.pattern.fullmatch(name)
    names = iter(found.groups() if found else ())
    words = (next(names) if word == "*" else word for word in key.name.split("."))
    return ".".join(word if re.fullmatch(r"[A-Za-z0-9_-]+", word) else literal(word) for word in words)
