"""A list of jobs."""

from rich.cells import cell_len

from waitlens.explain.amounts import amount, number
from waitlens.explain.language import _, sentences
from waitlens.report.blocks import Paragraph, Report, Table

# What a narrow terminal goes without, in this order.
_DISPENSABLE = ("Submitted", "Owner", "Name", "Tenant", "Queue")


def report(rows: list[dict[str, str]], matching: int, cluster: str, width: int) -> Report:
    if not rows:
        return Report("", "", [Paragraph(_("No job of {cluster} matches.").format(cluster=cluster))])
    known = [name for name in rows[0] if name not in _DISPENSABLE or any(row[name] for row in rows)]
    widths = {name: max(cell_len(_(name)), *(cell_len(row[name]) for row in rows)) + 2 for name in known}
    for name in _DISPENSABLE:
        if sum(widths.values()) - 2 > width:
            widths.pop(name, None)
    columns = [f">{_(name)}" if name in ("GPUs", "Waited") else _(name) for name in widths]
    count = _("{shown} of {jobs}.") if len(rows) < matching else _("{jobs}.")
    last = sentences(
        count.format(shown=number(len(rows)), jobs=amount(matching, "jobs")),
        _("`waitlens diagnose JOB` says why one waited."),
    )
    return Report(
        "", "", [Table(columns, [[row[name] for name in widths] for row in rows], len(rows)), Paragraph(last)]
    )
