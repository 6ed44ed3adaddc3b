"""Formats that list jobs."""

from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm.jobs import sacct

READERS: tuple[Reader, ...] = (sacct.READER,)
