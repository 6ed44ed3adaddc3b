"""The columns of an Attempt that say what each row asked for and what it got."""

import re

import polars as pl

from waitlens.ingest.distinct import derived, parsed
from waitlens.ingest.slurm import hostlist
from waitlens.ingest.slurm.jobs import constraints, size
from waitlens.ingest.slurm.jobs.options import Options, read_options, telling_options, whole_number
from waitlens.model.placement import Rule, packed, unpacked
from waitlens.model.records import column_types

_ONE_HOST = re.compile(r"[\w.-]*[0-9]")
_SHARING = {"NODE": "--exclusive", "TOPO": "--exclusive", "USER": "--exclusive=user"}

col = pl.col


def with_request(rows: pl.DataFrame) -> pl.DataFrame:
    """Needs `start`. Also gives the columns of options.Options, and `unreadable`."""
    rows = _with_options(rows)
    hostlist.spend_on_repeats(
        rows.filter(col("nodelist").str.contains("[", literal=True))["nodelist"].value_counts().iter_rows()
    )
    rows = parsed(rows, "nodelist", _hosts, {"node_names": list[str]})
    started = col("start").is_not_null()
    rows = rows.with_columns(
        node_names=pl.when(started & (col("node_names").list.len() > 0)).then("node_names")
    )
    given = rows.with_columns(started=started, hosts=col("node_names").list.len()).select(size.GIVEN)
    rows = rows.drop("exclusive").hstack(derived(given, size.size, column_types(size.Size)))
    return _with_rules(parsed(rows, "constraints", constraints.read, column_types(constraints.Constraints)))


def _with_options(rows: pl.DataFrame) -> pl.DataFrame:
    said = [col("options")]
    if rows["exclusive"].count():
        said.append(col("exclusive").replace_strict(_SHARING, default=None))
    if rows["submitline"].count():
        said.insert(0, telling_options(col("submitline"), col("jobid")))
    options = pl.concat_str(said, separator=" ", ignore_nulls=True).replace("", None)
    rows = parsed(
        rows.with_columns(options=options).drop("submitline"), "options", read_options, column_types(Options)
    )
    return parsed(rows, "segmentsize", lambda text: (whole_number(text),), {"segmentsize": int})


def _with_rules(rows: pl.DataFrame) -> pl.DataFrame:
    # A job may name fewer nodes than it needs, and then the rest may be any.
    names_all = col("named_nodes") >= col("nodes")
    only_on = pl.when(names_all).then(pl.concat_list("only_on"))
    clauses = pl.concat_list(each.fill_null([]) for each in (col("features"), only_on, col("not_on")))
    is_partial = col("counts_features").fill_null(False) | (col("only_on").is_not_null() & ~names_all)
    placing = rows.select(
        "placement",
        "nodes",
        among=col("all_on_one_of").list.join("|"),
        segment=pl.coalesce("segment", "segmentsize"),
    )
    return rows.with_columns(
        derived(placing, _placement, {"placement": str})["placement"],
        requires=pl.when(clauses.list.len() > 0).then(clauses),
        request_complete=pl.when(col("complete").is_not_null() & ~is_partial).then(True),
    )


def _placement(
    placement: str | None, nodes: int | None, among: str | None, segment: int | None
) -> tuple[str | None]:
    rules = list(unpacked(placement))
    if among:
        rules.append(Rule("together", f"[{among}]", among=tuple(among.split("|"))))
    if segment:
        rules.append(Rule("together", f"--segment={segment}", "block", most=max((nodes or 1) // segment, 1)))
    return (packed(rules),)


def _hosts(text: str) -> tuple[list[str]]:
    return ([text] if _ONE_HOST.fullmatch(text) else hostlist.expand(text),)
