"""Any other platform: the event format, job and node tables, SWF, PBS and LSF."""

from waitlens.ingest.reader import Family

FAMILY = Family("tables", readers=())
