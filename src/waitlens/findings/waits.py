"""Waits that went mostly to some causes, and the jobs that held their nodes meanwhile."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Final

from waitlens.findings.search import Row, Search
from waitlens.store.open import quoted
from waitlens.store.reads.usage import holdings_between

NO_ROOM: Final = ("capacity", "fragmentation", "constraint")
HELD: Final = "(h.size * (least(h.released_at, w.until) - greatest(h.began_at, w.since)))"  # within the wait
# Each wait is compared with every job that ran during it, so a busy period cannot afford them all.
_MOST_EXAMINED: Final = 500
_FEWEST_EXAMINED: Final = 10
_MOST_PAIRS: Final = 1_500_000


@dataclass(frozen=True)
class Waits:
    """Attempts, with their `seconds` of those causes, its `cost`, and the queued time `since` and `until`."""

    rows: list[Row]
    total: int  # with those that were not examined

    @property
    def since(self) -> int:
        return int(min(row["since"] for row in self.rows))

    @property
    def until(self) -> int:
        return int(max(row["until"] for row in self.rows))

    @property
    def at_least(self) -> str:
        """To open a sentence that counts jobs."""
        return "" if self.total == len(self.rows) else "At least "

    @property
    def caveats(self) -> list[str]:
        if self.total == len(self.rows):
            return []
        return [
            f"Only the {len(self.rows):,} costliest of {self.total:,} possible waits were examined, "
            "so the count and the cost are lower bounds."
        ]

    @property
    def sql(self) -> str:
        """The numbers of each wait, as a relation."""
        columns = ("attempt_no", "job_no", "pool_no", "since", "until", "size", "nodes", "priority")
        rows = (", ".join(_number(row[column]) for column in columns) for row in self.rows)
        return f"(select * from (values ({'), ('.join(rows)})) waits({', '.join(columns)}))"

    def joined(self, figures: list[Row]) -> list[Row]:
        by_attempt = {row["attempt_no"]: row for row in self.rows}
        return [by_attempt[row["attempt_no"]] | row for row in figures]


def _number(value: float | None) -> str:
    return "null::bigint" if value is None else repr(value)


def is_worth_a_look(search: Search, causes: Sequence[str]) -> bool:
    """Whether `given_to` can have rows, judged without a query."""
    one_wait = search.job is not None and search.job.attempts == 1
    return search.lasted(*causes) and (
        not one_wait or search.share_of_queued(*causes) >= search.thresholds["wait_share"]
    )


def given_to(search: Search, causes: Sequence[str]) -> str:
    """SQL for the attempts that gave these causes $min_seconds, and $wait_share of their queued time."""
    chosen = f"cause in ({', '.join(map(quoted, causes))})"
    return f"""(
        select * from (
            select attempt_no, sum(seconds) filter ({chosen})::bigint as seconds, sum(seconds)::bigint as queued,
                max(rule) filter ({chosen}) as rule
            from {search.theirs("cause_seconds")} where segment in ('admission', 'matching') group by attempt_no
        ) where seconds >= greatest($min_seconds, 1, $wait_share * queued))"""


def costliest_waits(search: Search, causes: Sequence[str], only: str = "true", **parameters: object) -> Waits:
    """`only` is a condition on the attempt."""
    if not is_worth_a_look(search, causes):
        return Waits([], 0)
    rows = search.rows(
        f"""
        with chosen as (
            select attempt_no, job_no, job_id, tenant, owner, queue, qos, project, gpu_model, flavors, priority,
                nodes, {search.size} as size, rule, seconds, seconds * size as cost,
                waited_until - queued as since, waited_until as until, started_at, count(*) over () as total
            from {search.theirs("attempts")} join {given_to(search, causes)} using (attempt_no)
            where size > 0 and {only} order by cost desc, since, job_id limit {_MOST_EXAMINED}
        )
        select * from chosen left join (
            select attempt_no, max(pool_no) as pool_no from {search.theirs("stretches")}
            where attempt_no in (select attempt_no from chosen) group by attempt_no
        ) using (attempt_no)""",
        **parameters,
    )
    return Waits(_affordable(search, rows), rows[0]["total"] if rows else 0)


def _affordable(search: Search, rows: list[Row]) -> list[Row]:
    rows.sort(key=lambda row: (-row["cost"], row["since"], row["job_id"]))
    if search.job or not rows:
        return rows
    rate = search.row(f"select sum(nodes) as members from {search.jobs}")["members"] / search.seconds
    pairs = accumulate(rate * (row["until"] - row["since"]) for row in rows)
    return rows[: max(sum(total <= _MOST_PAIRS for total in pairs), _FEWEST_EXAMINED)]


def with_holders(search: Search, waits: Waits, figures: str) -> list[Row]:
    """The waits, each with aggregates over what other jobs held on its nodes meanwhile.

    `figures` may read the wait `w`, the holding `h` with its attempt's columns, and HELD.
    """
    pools = ", ".join(sorted({str(row["pool_no"]) for row in waits.rows if row["pool_no"] is not None}))
    if not pools:
        return []
    since, until, size = waits.since, waits.until, search.size
    nodes = f"(select pool_no, unnest(nodes) as node from internal.pools where pool_no in ({pools}))"
    held = holdings_between(search.site.node_knowledge, since, until)
    holdings = f"""(
        select h.node, h.began_at, h.released_at, h.{size} as size, a.held_{size} as job_size,
            a.job_no, a.job_id, a.submitted_at, a.priority, a.qos
        from (select * from ({held}) semi join {nodes} using (node)) h
        join internal.attempts a using (attempt_no)
        where h.{size} > 0 and a.submitted_at < {until:d} and coalesce(a.released_at, a.ran_until) >= {since:d})"""
    if len(waits.rows) == 1:  # all the holdings are its own, which spares a diagnosis the range join
        pairs = f"{waits.sql} w, {holdings} h"
    else:
        # Materialised, or the join on pools would come first and pair each wait with every holding.
        pairs = f"""(
            with overlapping as materialized (
                select w, h from {waits.sql} w join {holdings} h on h.began_at < w.until and h.released_at > w.since
            )
            select w, h from overlapping semi join {nodes} p on p.pool_no = w.pool_no and p.node = h.node)"""
    sql = f"select w.attempt_no, {figures} from {pairs} where h.job_no <> w.job_no group by w.attempt_no"
    return waits.joined(search.rows(sql))
