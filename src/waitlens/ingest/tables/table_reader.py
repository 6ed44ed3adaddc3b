"""Tells which kind each table of a file is, and reads it."""

from collections.abc import Callable, Iterator

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.source import Source
from waitlens.ingest.tables import names, slurmdbd
from waitlens.ingest.tables.columns import key_of
from waitlens.ingest.tables.delimited import Header
from waitlens.ingest.tables.events import table as events
from waitlens.ingest.tables.grid import find_headers, header_line
from waitlens.ingest.tables.jobs import guesses
from waitlens.ingest.tables.jobs.table import describes_jobs, read_jobs
from waitlens.ingest.tables.map_file import UserMap, load_map
from waitlens.ingest.tables.mapping import Mapping, by_title, choose
from waitlens.ingest.tables.site import nodes, quotas
from waitlens.ingest.tables.table import Table
from waitlens.ingest.tables.usage.table import describes_usage, read_usage
from waitlens.model.errors import WaitlensError

_READ: dict[str, Callable[[Table, UserMap], None]] = {
    "jobs": read_jobs,
    "nodes": nodes.read_nodes,
    "outages": nodes.read_outages,
    "quotas": quotas.read_quotas,
    "daily quotas": quotas.read_daily_quotas,
    "approvals": events.read_approvals,
    "log": events.read_events,
    "slurmdbd jobs": slurmdbd.read_jobs,
    "slurmdbd tres": slurmdbd.read_tres,
}
_ONLY_OF_JOBS = {"gpus", "gpus_per_node", "resources", "cpus", "tenant", "priority", "wait_seconds"}


def _meanings(source: Source, header: Header, user: UserMap) -> Iterator[tuple[str, Mapping]]:
    """The likeliest first."""
    columns, present = header.columns, by_title(header.columns)

    def mapped(section: str) -> Mapping:
        return choose(columns, names.SECTIONS[section], user[section], user["units"])

    def says(part: str) -> bool:
        return any(names.mentions(text, part) for text in (*header.titles, header.sheet or "", source.name))

    def is_called(section: str) -> bool:
        """By a title, its sheet, its file or the user. Such a table has the shape of many others."""
        given = {key_of(title) for title in user[section].values() if title}
        return bool(given and present.keys() >= given) or says(section[:-1])

    yield from slurmdbd.meanings(columns)
    jobs = mapped("jobs")
    likely_jobs = guesses.completed(jobs, columns, user["jobs"])
    has_span = {"submitted_at", "started_at"} & jobs.keys() and {"ended_at", "approved_at"} & jobs.keys()
    if events.describes_events(found := events.with_own_fields(mapped("log"), columns)):
        is_ours = (key_of(found["event"].title), key_of(found["time"].title)) == ("event", "time")
        if is_ours or not (has_span or describes_jobs(likely_jobs)):
            yield "log", found
    is_of_jobs = (_ONLY_OF_JOBS & jobs.keys() and "submitted_at" in likely_jobs) or (
        "job_id" in jobs and names.mentions(jobs["job_id"].title, "job")
    )
    if not is_of_jobs and is_called("outages") and nodes.describes_outages(found := mapped("outages")):
        yield "outages", found
    if (
        "started_at" not in jobs
        and is_called("approvals")
        and events.describes_approvals(found := mapped("approvals"))
    ):
        yield "approvals", found
    if describes_jobs(likely_jobs):
        yield "jobs", {name: likely_jobs[name] for name in names.JOB_TITLES if name in likely_jobs}
    if describes_usage(found := mapped("usage"), says("of_gpus")) and not {"loss", "step"} & present.keys():
        yield "usage", found
    if "node_names" not in jobs and (
        found := quotas.completed(mapped("quotas"), columns, is_called("quotas"))
    ):
        yield "quotas", found
    if nodes.describes_nodes(found := nodes.completed(mapped("nodes"), columns), jobs, columns):
        yield "nodes", found
    if found := quotas.daily_mapping(columns):
        yield "daily quotas", found
    # A table that has half of the user's titles is the one they mean, and deserves to hear what it lacks.
    named = {name for name, title in user["jobs"].items() if title}
    if 2 * len(named & jobs.keys()) >= max(len(named), 3):
        yield "jobs", jobs


def _accepts(source: Source, user: UserMap) -> Callable[[Header], bool]:
    return lambda header: any(_meanings(source, header, user))


def _claims(source: Source) -> bool:
    return bool(find_headers(source, _accepts(source, load_map(source.options.map_file))))


def _header_line(source: Source) -> str | None:
    return header_line(source, _accepts(source, load_map(source.options.map_file)))


def _read(source: Source, facts: Facts) -> None:
    user = load_map(source.options.map_file)
    for header in find_headers(source, _accepts(source, user)):
        kind, mapping = next(_meanings(source, header, user))
        _check_map(source, header, user.get(kind, {}))
        if kind == "jobs" and not describes_jobs(mapping):
            raise WaitlensError(
                f"{source.label} needs job_id, submitted_at, and one of started_at, wait_seconds and "
                f"run_seconds. Name their columns under [jobs] in {source.options.map_file}."
            )
        if kind == "usage":
            read_usage(source, header, mapping, facts, user)
        elif (table := Table(source, header, mapping, facts)).lines.is_empty():
            facts.remarks.append("It has no rows below its header.")
        else:
            _READ[kind](table, user)


def _check_map(source: Source, header: Header, given: dict[str, str]) -> None:
    present = set(map(key_of, header.titles))
    for name, title in given.items():
        if title and key_of(title) not in present:
            from waitlens.files.validation import nearest

            raise WaitlensError(
                f'{source.label} has no column "{title}", which {source.options.map_file} gives for {name}. '
                + nearest(title, header.titles)
            )


READER = Reader(
    "table",
    "Tables of jobs, events, nodes, quotas, outages, approvals or usage: CSV, TSV, xlsx, Parquet or JSON",
    _claims,
    _read,
    header=_header_line,
)
