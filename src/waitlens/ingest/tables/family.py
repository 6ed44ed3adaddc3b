"""The readers of this package, and how to get what a load lacks."""

from waitlens.ingest.facts import Facts
from waitlens.ingest.reader import Archive, Family
from waitlens.ingest.tables import alibaba_pai, grid_engine, lsf, slurmdbd, swf, table_reader
from waitlens.ingest.tables.events import assembly, reading
from waitlens.ingest.tables.pbs import lives as pbs_lives
from waitlens.ingest.tables.pbs import reading as pbs
from waitlens.ingest.tables.usage import prometheus

_WHAT_TO_WRITE = {
    "jobs": "a job table, or `submitted`, `allocated` and `ended` events",
    "all_jobs": 'an `export` event that covers "all_jobs"',
    "nodes": "a table with the columns node and gpus, or `node` events",
    "settings": "`setting` events",
    "limits": "a table of quotas, or `rule` events",
    "limit_history": "`rule` events with their times",
    "reservations": "`reservation` events",
    "outages": "a table of outages, or `node_down` and `node_up` events",
    "actions": "`held`, `priority_changed` and `cancelled` events",
    "preparation": "`preparing` and `process_started` events",
    "startup": "`first_step` events",
    "release": "`released` events",
}


def _how_to_get(what: str, _since: str) -> str | None:
    """No command of these platforms is known, so the way is a file that the site writes."""
    return f"waitlens ingest FILE  # with {_WHAT_TO_WRITE[what]}" if what in _WHAT_TO_WRITE else None


def _assemble(archive: Archive, facts: Facts) -> None:
    assembly.assemble(archive, facts)
    pbs_lives.assemble(archive, facts)
    slurmdbd.assemble(archive, facts)
    alibaba_pai.assemble(archive, facts)


FAMILY = Family(
    "tables",
    readers=(
        swf.READER,
        pbs.READER,
        lsf.READER,
        grid_engine.READER,
        alibaba_pai.READER,
        prometheus.READER,
        reading.READER,
        table_reader.READER,
    ),
    assemble=_assemble,
    how_to_get=_how_to_get,
)
