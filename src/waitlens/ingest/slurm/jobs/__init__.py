"""Formats that list jobs."""

from waitlens.ingest.reader import Reader

READERS: tuple[Reader, ...] = ()
