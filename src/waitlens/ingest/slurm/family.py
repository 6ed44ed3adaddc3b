"""The formats of Slurm, and their assembler."""

from waitlens.ingest.reader import Family
from waitlens.ingest.slurm import jobs, site
from waitlens.ingest.slurm.site.assembly import assemble
from waitlens.ingest.slurm.site.exports import how_to_get

FAMILY = Family(
    "slurm",
    readers=(*site.READERS, *jobs.READERS),
    assemble=assemble,
    how_to_get=how_to_get,
    is_one_scheduler=True,
)
