"""Priorities, which platforms write as numbers or as words."""

import json
from itertools import permutations, product

import polars as pl

from waitlens.ingest.facts import Doubt
from waitlens.ingest.tables.table import Table
from waitlens.ingest.tables.vocabulary import priority_of
from waitlens.model.records import Setting
from waitlens.model.vocabulary import OWN_RANKS
from waitlens.model.wording import listing

_MOST_LEVELS = 12
_ENOUGH_OVERTAKES, _CLEAR_LEAD, _DISORDER = 3, 3, 0.02


def read_priorities(
    table: Table, jobs: dict[str, pl.Series], given: dict[str, float]
) -> dict[str, pl.Series]:
    words = table.label("priority")
    if table.is_numeric("priority") and not given:
        numbers = table.number("priority")
        table.unreadable("priority", numbers.is_null() & words.is_not_null(), "a number", essential=False)
        if not _lower_goes_first(table, jobs, words, numbers):
            return {"priority": numbers}
        table.facts.provides.add(OWN_RANKS)
        return _with_words(table, jobs["qos"], words, -numbers)
    levels = words.drop_nulls().unique(maintain_order=True).to_list()
    ranks = {word: given.get(word.lower(), priority_of(word)) for word in levels}
    chosen = [rank for word, rank in ranks.items() if word.lower() not in given]
    if None in chosen or len(set(chosen)) < len({word.lower() for word in levels} - given.keys()):
        shown = _by_overtaking(pl.DataFrame(jobs | {"level": words}), ranks) if not given else None
        # A job without a priority would rank below all others, so it is all or none.
        ranks = shown or (dict.fromkeys(levels) if None in chosen else ranks)
        said = (
            f"Only who overtook whom suggests the order of priorities: {_order(ranks)}."
            if shown
            else f"The order of the priorities {listing(levels)} is not known."
        )
        table.facts.doubts.append(Doubt(said, "priorities", ranks))
    elif ranks:
        table.facts.remarks.append(f"Priorities are ranked {_order(ranks)}.")
    numbers = words.replace_strict(ranks, default=None, return_dtype=pl.Float64)
    if any(str(rank).removesuffix(".0") != word for word, rank in ranks.items() if rank is not None):
        table.facts.provides.add(OWN_RANKS)
    return _with_words(table, jobs["qos"], words, numbers)


def _with_words(table: Table, qos: pl.Series, words: pl.Series, ranks: pl.Series) -> dict[str, pl.Series]:
    """A word stays as the job's `qos`. Where that is taken, a setting says which rank stands for it."""
    if not (ranks.count() and (qos != words).any()):
        return {"priority": ranks, "qos": qos.fill_null(words)}
    for word, rank in pl.DataFrame({"word": words, "rank": ranks}).drop_nulls().unique().sort("word").rows():
        table.facts.add(Setting(scope="qos", name=word, key="rank", value=json.dumps(rank)))
    return {"priority": ranks}


def _lower_goes_first(table: Table, jobs: dict[str, pl.Series], words: pl.Series, numbers: pl.Series) -> bool:
    """On some platforms, 1 goes before 2."""
    if not 1 < numbers.drop_nulls().n_unique() <= _MOST_LEVELS:
        return False
    levels = pl.DataFrame({"word": words, "number": numbers}).drop_nulls().unique().sort("number")
    shown = _by_overtaking(pl.DataFrame(jobs | {"level": words}), dict.fromkeys(levels["word"]))
    if not shown or _order(shown) != " > ".join(levels["word"]):
        return False
    said = f"Only who overtook whom suggests that the lower priority goes first: {_order(shown)}. They are negated."
    table.facts.doubts.append(Doubt(said, "priorities", {word: -number for word, number in levels.rows()}))
    return True


def _order(ranks: dict[str, float | None]) -> str:
    return " > ".join(sorted(ranks, key=lambda word: -(ranks[word] or 0)))


def _by_overtaking(jobs: pl.DataFrame, known: dict[str, float | None]) -> dict[str, float | None] | None:
    """Among jobs that are otherwise alike, one that came later and started sooner had the higher priority."""
    if len(known) > _MOST_LEVELS:
        return None
    started, level, alike = pl.col("started_at"), pl.col("level"), ("tenant", "queue", "gpus", "gpu_model")
    passes = {
        lower: started < pl.when(level == lower).then(started).cum_max().forward_fill().over(alike)
        for lower in known
    }
    # Where equals overtake each other, something else decides, such as an approval.
    passes_equal = pl.any_horizontal(passed & (level == lower) for lower, passed in passes.items()).fill_null(
        False
    )
    jobs = (
        jobs.drop_nulls("started_at")
        .sort("submitted_at")
        .filter(passes_equal.mean().over(alike) <= _DISORDER)
    )
    counts = {
        lower: dict(jobs.filter(passed)["level"].value_counts().iter_rows())
        for lower, passed in passes.items()
    }
    below: dict[str, set[str]] = {word: set() for word in known}
    for higher, lower in permutations(known, 2):
        one, other = known[higher], known[lower]
        ahead, behind = counts[lower].get(higher, 0), counts[higher].get(lower, 0)
        if (
            one > other
            if one and other and one != other
            else ahead >= max(_ENOUGH_OVERTAKES, _CLEAR_LEAD * behind)
        ):
            below[higher].add(lower)
    for middle, higher in product(known, repeat=2):
        below[higher] |= below[middle] if middle in below[higher] else set()
    is_one_order = sorted(map(len, below.values())) == list(range(len(known)))
    return {word: 10 * (len(lower) + 1) for word, lower in below.items()} if is_one_order else None
