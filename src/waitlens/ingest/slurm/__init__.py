"""Slurm."""

from waitlens.ingest.reader import Family
from waitlens.ingest.slurm import jobs, site

FAMILY = Family("slurm", readers=(*site.READERS, *jobs.READERS))
