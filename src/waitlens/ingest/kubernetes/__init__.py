"""Kubernetes, Kueue and Volcano."""

from waitlens.ingest.reader import Family

FAMILY = Family("kubernetes", readers=())
