"""Events as a table: in the event format, in a platform's own words, or as a list of approvals.

2026-03-02 10:00:05,job-42,调度失败,租户配额不足: 已用48/48卡,system,
"""

from collections.abc import Sequence

import polars as pl

from waitlens.ingest.tables import vocabulary
from waitlens.ingest.tables.columns import Column, key_of
from waitlens.ingest.tables.events.format import KINDS, TYPE_OF, kind_name
from waitlens.ingest.tables.events.reading import FIELD_OF, Numbered, keep_events
from waitlens.ingest.tables.events.translation import meanings, speaks_our_words, translated
from waitlens.ingest.tables.jobs.request import node_lists
from waitlens.ingest.tables.map_file import UserMap
from waitlens.ingest.tables.mapping import Mapping, unused
from waitlens.ingest.tables.table import Table
from waitlens.ingest.tables.time_columns import read_times
from waitlens.model.vocabulary import OWN_RANKS

_ENOUGH_JOBS, _SHORTEST_LIFE = 20, 4
_REFUSED = r"(?i)reject|den[iy]|declin|refus|withdr|cancel|pend|wait|驳回|拒绝|[不未]通过|撤|取消|待|中$"


def with_own_fields(mapping: Mapping, columns: Sequence[Column]) -> Mapping:
    """Adds the columns that are named as the format's fields are. Such a name overrules a mere resemblance."""
    sure = {name: column for name, column in mapping.items() if column.chosen_by == "map" or name == "event"}
    own = {FIELD_OF.get(key_of(column.title)): column for column in reversed(unused(columns, sure))}
    named = {name: column for name, column in reversed(own.items()) if name}
    return {name: column for name, column in mapping.items() if column not in named.values()} | named | sure


def describes_events(mapping: Mapping) -> bool:
    if not (
        {"event", "time"} <= mapping.keys()
        and {"job", "node", "rule", "reservation", "queue", "key"} & mapping.keys()
    ):
        return False
    column = mapping["event"]

    def is_known(word: str) -> object:
        return kind_name(word) in KINDS or vocabulary.event_of(word, "job" not in mapping)

    is_named = column.chosen_by == "map" or not column.values or column.mostly(is_known, 0.2)
    return is_named or (bool({"node", "actor"} & mapping.keys()) and _tells_lives(mapping))


def _tells_lives(mapping: Mapping) -> bool:
    """Whatever its words: jobs pass through several steps, and through nearly each of them once."""
    if "job" not in mapping:
        return False
    steps = [step for step in zip(mapping["job"].cells, mapping["event"].cells, strict=True) if all(step)]
    jobs = len({job for job, _ in steps})
    return jobs >= _ENOUGH_JOBS and len(set(steps)) >= max(_SHORTEST_LIFE * jobs, 0.8 * len(steps))


def read_events(table: Table, user: UserMap) -> None:
    columns = {name: _cells(table, name) for name in (*table.mapping, "job", "node", "actor", "detail")}
    times = ["time", *(name for name in table.mapping if name != "time" and TYPE_OF.get(name) == "time")]
    columns |= read_times(table, times, user)
    rows = table.sound_rows(pl.DataFrame(columns | {"nodes_named": node_lists(table, "node")}))
    foreign = meanings(rows, user, table.facts)
    # A stranger among the format's own events is a mistake. In a platform's log, it is only one more thing to show.
    is_ours = speaks_our_words(rows)

    def events() -> Numbered:
        for row in rows.iter_rows(named=True):
            line, word = row.pop("line"), row["event"] or ""
            meaning = foreign.get(word, kind_name(word))
            if (
                meaning == "note"
                and word in foreign
                and not user["events"].get(word.lower())
                and (is_ours or not row["job"])
            ):
                table.facts.reject(
                    line, "Its kind of event is not known. Name it under [events] in --map FILE."
                )
                continue
            for number, event in enumerate(translated(row, meaning, user)):
                table.facts.used -= number > 0  # it is one line
                if event.get("priority") and not row.get("priority") and _is_word(event.get("qos")):
                    table.facts.provides.add(OWN_RANKS)
                if foreign and event["event"] in KINDS:
                    event = {
                        name: event[name]
                        for name in ("event", *KINDS[event["event"]].fields)
                        if name in event
                    }
                    if event["event"] == "submitted" and "gpus" not in event:
                        event["size_unknown"] = True
                yield line, event

    keep_events(table.source, events(), table.facts, user)
    table.describe("log", "events")


def _is_word(priority: str | None) -> bool:
    return any(letter.isalpha() for letter in priority or "")


def _cells(table: Table, name: str) -> pl.Series:
    if TYPE_OF.get(name) in ("count", "amount", "number"):
        return table.number(name).cast(pl.String).fill_null(table.text(name))
    takes_any_word = name in ("to", "cause")  # such as "none" and "unknown"
    return table.written(name) if takes_any_word else table.label(name)


def describes_approvals(mapping: Mapping) -> bool:
    return {"job", "decided_at"} <= mapping.keys()


def read_approvals(table: Table, user: UserMap) -> None:
    """One that was refused, or is still open, holds its job until that ends."""
    table.skip(table.text("job").is_null())  # of something else, such as a quota
    times = read_times(table, ("requested_at", "decided_at"), user)
    labels = {name: table.label(name) for name in ("job", "actor", "rule", "outcome")}
    is_refused = labels["outcome"].str.contains(_REFUSED)
    table.refuse(
        pl.select(pl.coalesce(*times.values()).is_null()).to_series(),
        "It has no time. Fill it in, or remove the row.",
    )
    rows = table.sound_rows(pl.DataFrame(times | labels | {"is_refused": is_refused}))

    def events() -> Numbered:
        for row in rows.iter_rows(named=True):
            if row.get("requested_at"):
                yield (
                    row["line"],
                    {
                        "event": "approval_requested",
                        "time": row["requested_at"],
                        "job": row["job"],
                        "rule": row["rule"],
                    },
                )
            if row["decided_at"]:
                what = (
                    {"event": "note", "detail": row["outcome"]}
                    if row["is_refused"]
                    else {"event": "approved", "rule": row["rule"]}
                )
                yield (
                    row["line"],
                    what | {"time": row["decided_at"], "job": row["job"], "actor": row["actor"]},
                )

    used = table.facts.used
    keep_events(table.source, events(), table.facts, user)
    table.facts.used = used + rows.height
    table.describe("approvals")
