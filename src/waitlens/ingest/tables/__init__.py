"""Any other platform: the event format, job and node tables, SWF, PBS and LSF."""

from waitlens.ingest.reader import Family
from waitlens.ingest.tables import swf

FAMILY = Family("tables", readers=(swf.READER,))
