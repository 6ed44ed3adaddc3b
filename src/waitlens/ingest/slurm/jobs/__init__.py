"""Formats that list jobs."""

from waitlens.ingest import manifest
from waitlens.ingest.reader import Reader
from waitlens.ingest.slurm.jobs import jobcomp, json_jobs, sacct, scontrol, sprio, squeue, usage

READERS: tuple[Reader, ...] = (
    manifest.reader("slurm"),
    json_jobs.READER,
    jobcomp.READER,
    scontrol.READER,
    sprio.READER,
    squeue.READER,
    usage.READER,
    sacct.READER,
)
