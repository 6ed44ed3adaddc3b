"""Every platform that waitlens reads."""

from waitlens.ingest import training
from waitlens.ingest.kubernetes import family as kubernetes
from waitlens.ingest.reader import Family, Reader
from waitlens.ingest.slurm import family as slurm
from waitlens.ingest.source import Source
from waitlens.ingest.tables import family as tables

# The first reader to claim a file gets it, so the least particular come last.
FAMILIES = (slurm.FAMILY, kubernetes.FAMILY, tables.FAMILY, training.FAMILY)


def recognise(source: Source) -> tuple[Family, Reader] | None:
    if training.output.is_surely_output(source):  # a job may print any other format before it trains
        return training.FAMILY, training.output.READER
    found = ((family, reader) for family in FAMILIES for reader in family.readers if reader.claims(source))
    return next(found, None)
