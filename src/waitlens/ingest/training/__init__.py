"""Training output, for the first real step."""

from waitlens.ingest.reader import Family
from waitlens.ingest.training import output

FAMILY = Family("training", readers=(output.READER,))
