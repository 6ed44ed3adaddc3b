"""Training output, for the first real step."""

from waitlens.ingest.reader import Family

FAMILY = Family("training", readers=())
