"""Tells a table of jobs, nodes or quotas by its titles, and reads it."""

from collections.abc import Sequence

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Reader
from waitlens.ingest.source import Source
from waitlens.ingest.tables.delimited import Header
from waitlens.ingest.tables.grid import find_headers, header_line
from waitlens.ingest.tables.job_table import describes_jobs, read_jobs
from waitlens.ingest.tables.map_file import UserMap, load_map
from waitlens.ingest.tables.mapping import Mapping, choose, key_of
from waitlens.ingest.tables.names import JOBS, NODES
from waitlens.ingest.tables.site_tables import describes_nodes, quota_mapping, read_nodes, read_quotas
from waitlens.ingest.tables.table import Table
from waitlens.model.errors import WaitlensError


def _meaning(titles: Sequence[str], user: UserMap) -> tuple[str, Mapping] | None:
    jobs = choose(titles, JOBS, user["jobs"], user["units"])
    if describes_jobs(jobs):
        return "jobs", jobs
    nodes = choose(titles, NODES, user["nodes"], user["units"])
    if describes_nodes(nodes, titles):
        return "nodes", nodes
    if quotas := quota_mapping(titles):
        return "quotas", quotas
    # A table that has half of the user's titles is the one they mean, and deserves to hear what it lacks.
    named = {name for name, title in user["jobs"].items() if title}
    return ("jobs", jobs) if 2 * len(named & jobs.keys()) >= max(len(named), 3) else None


def _headers(source: Source, user: UserMap) -> list[Header]:
    return find_headers(source, lambda titles: _meaning(titles, user) is not None)


def _claims(source: Source) -> bool:
    return bool(_headers(source, load_map(source.options.map_file)))


def _header_line(source: Source) -> str | None:
    user = load_map(source.options.map_file)
    return header_line(source, lambda titles: _meaning(titles, user) is not None)


def _read(source: Source, facts: Facts) -> None:
    user = load_map(source.options.map_file)
    for header in _headers(source, user):
        kind, mapping = _meaning(header.titles, user) or ("", {})
        _check_map(source, header, user.get(kind, {}))
        if kind == "jobs" and not describes_jobs(mapping):
            raise WaitlensError(
                f"{source.label} needs job_id, submitted_at, and one of started_at, wait_seconds and "
                f"run_seconds. Name their columns under [jobs] in {source.options.map_file}."
            )
        table = Table(source, header, mapping, facts)
        if table.lines.is_empty():
            facts.remarks.append("It has no rows below its header.")
        elif kind == "jobs":
            read_jobs(table, user)
        elif kind == "nodes":
            read_nodes(table)
        else:
            read_quotas(table)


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
    "Tables of jobs, nodes or daily quotas: CSV, TSV, Parquet or xlsx",
    _claims,
    _read,
    header=_header_line,
)
