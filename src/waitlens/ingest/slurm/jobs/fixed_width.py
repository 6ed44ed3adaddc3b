"""Cuts the rows of sacct's default layout, where a value too long for its column ends in `+`."""

import re
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from waitlens.ingest.facts import Facts
from waitlens.ingest.slurm.jobs.columns import STEP_ID, USED

RULER = re.compile(r"-{2,}(?: -+)+ *")

# Part of one of these would be wrong, where part of a name is merely short.
_USELESS_IF_CUT = (
    *("reqtres", "alloctres", "reqgres", "allocgres", "nodelist", "constraints", "submitline"),
    *("reqmem", "timelimit", "elapsed", "suspended", "planned", "cluster", "jobidraw"),
)
_GROUPED_BY = ("user", "account", "partition", "qos", "reservation")


class FixedWidth:
    def __init__(self, names: Sequence[str], ruler: str, header: str | None) -> None:
        self._header = header
        spans = (dashes.span() for dashes in re.finditer("-+", ruler))
        self._spans = {name: span for name, span in zip(names, spans, strict=True) if name in USED}

    def cells(self, blocks: Iterable[pl.DataFrame], facts: Facts) -> Iterator[pl.DataFrame]:
        """The job rows of numbered lines. Steps are counted as skipped."""
        text, cut = pl.col("text"), set()
        chatter = text.str.contains(r"^(?:[\s-]*$|#|sacct: )") | (text == (self._header or ""))
        for block in blocks:
            rows = block.filter(~chatter).select(
                "line",
                *(
                    text.str.slice(start, end - start).str.strip_chars().alias(name)
                    for name, (start, end) in self._spans.items()
                ),
            )
            jobs = rows.filter(~self._is_step())
            facts.skipped += block.height - jobs.height
            cut |= {name for name in self._spans if jobs[name].str.ends_with("+").any()}
            yield jobs.with_columns(
                pl.when(~pl.col(name).str.ends_with("+")).then(name)
                for name in _USELESS_IF_CUT
                if name in self._spans
            )
        if harmed := sorted(cut & {*_USELESS_IF_CUT, *_GROUPED_BY}):
            facts.remarks.append(
                f"sacct cut values short in {', '.join(harmed)}; export with -P to keep them."
            )

    def _is_step(self) -> pl.Expr:
        job_id = pl.col("jobid" if "jobid" in self._spans else "jobidraw")
        # A step whose id was cut before its dot still has no user, partition or QOS.
        signs = [pl.col(name) == "" for name in ("user", "partition") if name in self._spans]
        if "jobname" in self._spans:
            signs.append(pl.col("jobname").is_in(["batch", "extern"]))
        if "jobidraw" in self._spans:
            signs.append(pl.col("jobidraw").str.contains(".", literal=True))
        return job_id.str.contains(STEP_ID.pattern) | job_id.str.ends_with("+") & pl.any_horizontal(
            False, *signs
        )


def guess_ruler(rows: Sequence[str]) -> str:
    """For output without a header: dashes wherever some row has text."""
    width = max(map(len, rows), default=0)
    inked = (any(row[at : at + 1].strip() for row in rows) for at in range(width))
    return "".join("-" if ink else " " for ink in inked)
