"""A platform's own words for events, as events of the format."""

import re
from collections.abc import Callable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any

import polars as pl

from waitlens.ingest.facts import Doubt, Facts
from waitlens.ingest.tables import vocabulary
from waitlens.ingest.tables.events.format import JOB_KINDS, KINDS, PREPARATIONS, kind_name
from waitlens.ingest.tables.map_file import UserMap
from waitlens.model.vocabulary import END_STATES
from waitlens.model.wording import listing

Meanings = dict[str, str | None]  # by word

_CHANGE = re.compile(
    r"(?i)^(?:.*?(?:from |[:：从由]))?\s*(\S.*?)\s*(?:-+>|=>|→| to |[调改变]整?[为到至]|提升[为到至])\s*(\S.*?)\s*$"
)
_FEW_DETAILS = 200
_NARROWER_HERE = {"bound", "blocked", "preparing"}  # kinds that need fields which a platform's log lacks
_NEARLY_ALL = 0.9
_AFTER_AN_END = 3  # events, such as a release and a bill


def is_foreign(word: object) -> bool:
    """Rather than a kind of the format, or a slip of the pen in one."""
    return not get_close_matches(kind_name(word), KINDS, 1, 0.9)


def speaks_our_words(rows: pl.DataFrame) -> bool:
    words = rows["event"].drop_nulls().unique()
    return 2 * sum(map(is_foreign, words)) < len(words)


def meanings(rows: pl.DataFrame, user: UserMap, facts: Facts) -> dict[str, str]:
    """Of each word that is no kind of the format. `rows` has `event`, `detail`, `job`, `node`, `actor` and `time`."""
    rows, is_ours = rows.drop_nulls("event").sort("time", maintain_order=True), speaks_our_words(rows)
    rows = rows.with_columns(
        place=pl.int_range(pl.len()).over("job"), steps=pl.len().over("job"), since=pl.min("time").over("job")
    )
    found: Meanings = {}
    guessed: Meanings = {}
    of_nodes = []
    for (word,), own in rows.group_by("event", maintain_order=True):
        if word.lower() in user["events"]:
            found[word] = user["events"][word.lower()]
        elif is_foreign(word) if is_ours else kind_name(word) not in KINDS.keys() - _NARROWER_HERE:
            if not own["job"].count() and own["node"].count():
                found[word] = vocabulary.event_of(word, of_node=True)
                of_nodes.append(word)
                continue
            found[word] = _by_name(word, own) if not is_ours else vocabulary.event_of(word)
            shown = _shown_by(own["detail"].head(_FEW_DETAILS).to_list())
            if shown and shown != found[word] and found[word] in (None, "allocated", "queued", "cancelled"):
                guessed[word] = shown
    if len(of_nodes) == 2 and {found[word] for word in of_nodes} != {"node_down", "node_up"}:
        guessed |= dict(
            zip(of_nodes, ("node_down", "node_up"), strict=True)
        )  # they go, and then they come back
    if not is_ours and None in (found | guessed).values():
        guessed |= _shown_by_place(rows.drop_nulls("job"), found | guessed)
    found = _settled(found | guessed, {*map(kind_name, rows["event"].unique())})
    _tell(facts, found, {word: meaning for word, meaning in found.items() if word in guessed})
    return {word: meaning or "note" for word, meaning in found.items()}


def _by_name(word: str, own: pl.DataFrame) -> str | None:
    """Unless its place in jobs' lives belies that."""
    meaning, usually = vocabulary.event_of(word), 0.8 * own.height
    if (
        meaning in ("ended", "released")
        and (own["steps"] - own["place"] - 1 > _AFTER_AN_END).sum() >= usually
    ):
        return None  # only some step succeeded or failed, or the job was "held back"
    if meaning == "approved" and (own["time"] == own["since"]).all():
        return None  # at the moment of submission, approval is only asked for
    return "submitted" if meaning == "queued" and (own["place"] == 0).sum() >= usually else meaning


def _settled(found: Meanings, own_kinds: set[str]) -> Meanings:
    """Some words mean one thing or another by what else the log has."""
    present = {*found.values(), *own_kinds}
    meant = {
        "queued": "skipped" if "submitted" in present else "submitted",
        "started": "process_started" if "allocated" in present else "allocated",
    }
    if None in present and not {"approved", "admitted"} & present:
        meant["approval_requested"] = (
            "note"  # with its answer unknown, it would seem to hold its job to the end
        )
    return {word: meaning and meant.get(meaning, meaning) for word, meaning in found.items()}


def _tell(facts: Facts, found: Meanings, guessed: Meanings) -> None:
    if pairs := ", ".join(f'"{word}" = {meaning}' for word, meaning in found.items() if meaning):
        facts.remarks.append(f"Its events are read as {pairs}.")
    if guessed:
        said = f"Only details and order suggest the meaning of {listing(list(guessed))}."
        facts.doubts.append(Doubt(said, "events", guessed))
    if unknown := [word[:60] for word, meaning in found.items() if not meaning]:
        said = f"The meaning of {listing(unknown)} is not known."
        facts.doubts.append(Doubt(said, "events", dict.fromkeys(unknown)))


def _shown_by(details: list[str | None]) -> str | None:
    """What the details of one kind of event nearly all are."""

    def changes_priority(detail: str) -> bool:
        return bool((found := _CHANGE.match(detail[:100])) and vocabulary.priority_of(found[2]))

    tests: dict[str, Callable[[str], object]] = {
        "priority_changed": changes_priority,
        "skipped": vocabulary.cause_of,
        "ended": lambda detail: vocabulary.state_of(detail) in END_STATES,
    }
    shown = (
        meaning
        for meaning, test in tests.items()
        if sum(bool(d and test(d)) for d in details) >= 0.8 * len(details)
    )
    meaning = next(shown, None)
    is_one_state = meaning == "ended" and len({vocabulary.state_of(detail or "") for detail in details}) < 2
    return None if is_one_state else meaning


def _shown_by_place(jobs: pl.DataFrame, found: Meanings) -> Meanings:
    """What unknown events are, by where they stand in their jobs' lives."""
    word, place, actor = pl.col("event"), pl.col("place"), pl.col("actor")
    is_third_party = (actor != actor.first().over("job")) & (actor != actor.drop_nulls().mode().min())
    shown: Meanings = {}

    def first(meaning: str) -> pl.Expr:
        words = [word for word, each in (found | shown).items() if each == meaning]
        return place.filter(word.is_in(words) | (word == meaning)).min().over("job")

    def is_waiting() -> pl.Expr:
        return (place > 0) & (place < first("allocated")).fill_null(True)

    tests: dict[str, Callable[[], pl.Expr]] = {
        "allocated": lambda: (
            pl.col("node").is_not_null()
            & (place == place.filter(pl.col("node").is_not_null()).min().over("job"))
        ),
        "submitted": lambda: (place == 0) & first("allocated").is_not_null().any(),
        "skipped": lambda: pl.col("detail").str.contains(r"\d") & is_waiting(),
        "approved": lambda: is_third_party & pl.col("detail").is_null() & is_waiting(),
        "process_started": lambda: (place == first("first_step") - 1) & (place > first("allocated")),
        "released": lambda: place == first("ended") + 1,
    }
    for meaning, test in tests.items():
        if meaning == "skipped" or meaning not in found.values():
            shares = jobs.with_columns(fits=test().fill_null(False)).group_by("event").agg(pl.mean("fits"))
            fitting = sorted(shares.filter(pl.col("fits") >= _NEARLY_ALL)["event"])
            shown |= {each: meaning for each in fitting if each in found and not (found | shown)[each]}
    return shown


def translated(row: dict[str, Any], meaning: str, user: UserMap) -> Iterator[dict[str, Any]]:
    """With what its detail says. A row about several nodes is an event for each."""
    word, text, nodes = row["event"], row.get("detail") or row.get("reason"), row.pop("nodes_named") or []
    event = {name: value for name, value in row.items() if value is not None} | {"event": meaning}
    stage = meaning.removesuffix("_ready")
    if stage in PREPARATIONS:
        event |= {"event": "preparing" if stage == meaning else "prepared", "cause": stage}
    elif meaning in ("node_down", "skipped") and text:
        event = {"reason": text} | event | {"detail": row.get("detail") if row.get("reason") else None}
    elif meaning == "allocated" and nodes:
        event.setdefault("node_names", nodes)
    elif meaning == "ended":
        stated = (
            user["states"].get(each.lower()) or vocabulary.state_of(each) for each in (text, word) if each
        )
        event.setdefault("state", next((state for state in stated if state in END_STATES), None))
    elif meaning == "priority_changed" and "priority" not in event:
        event |= _priorities(text or "", user["priorities"])
    if meaning == "skipped" and not text:
        event.setdefault("cause", vocabulary.cause_of(word, user["reasons"]))
    if event["event"] == "note" and kind_name(word) != "note":
        event["detail"] = f"{word}: {text}" if text else word
    if event["event"] in JOB_KINDS and len(nodes) > 1:
        del event["node"]
    for node in nodes if event["event"] in ("node_down", "node_up") else [event.get("node")]:
        yield event | {"node": node}


def _priorities(text: str, given: Mapping[str, float]) -> dict[str, Any]:
    """Of "normal -> urgent". Words are kept too, since the job table may rank them."""
    found = _CHANGE.match(text[:100])
    before, after = found.groups() if found else (None, text)

    def number(word: str | None) -> float | None:
        if word and re.fullmatch(r"-?\d{1,11}(\.\d+)?", word):
            return float(word)
        return given.get(word.lower(), vocabulary.priority_of(word)) if word else None

    return {"priority": number(after), "qos": after, "old_priority": number(before), "old_qos": before}
