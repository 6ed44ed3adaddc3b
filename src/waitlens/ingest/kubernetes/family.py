"""The formats of Kubernetes, and their assembler."""

from waitlens.ingest import manifest
from waitlens.ingest.kubernetes.assembly.assemble import assemble
from waitlens.ingest.kubernetes.kinds import how_to_get
from waitlens.ingest.kubernetes.reading import exports, pod_logs
from waitlens.ingest.reader import Family

FAMILY = Family(
    "kubernetes",
    readers=(manifest.reader("kubernetes"), *exports.READERS, pod_logs.READER),
    assemble=assemble,
    how_to_get=how_to_get,
    is_one_scheduler=True,
)
