"""Formats that describe the site: nodes, rules and daemon logs."""

from waitlens.ingest.reader import Reader

READERS: tuple[Reader, ...] = ()
