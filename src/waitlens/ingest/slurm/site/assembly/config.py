"""The cluster-wide configuration at one moment, with Slurm's defaults filled in."""

from dataclasses import dataclass

from waitlens.ingest.slurm.site import parameters
from waitlens.ingest.slurm.site.assembly.history import Table
from waitlens.ingest.slurm.site.notes import words

_DEFAULTS = {name.lower(): value for name, value in parameters.MODELLED.items()}
_ENFORCING = {"limits", "2", "safe", "all"}  # 2 is the old spelling of limits


@dataclass(frozen=True)
class Config:
    table: Table

    @property
    def is_whole(self) -> bool:
        """Whether silence means the default. In a fragment it means nothing."""
        return "clustername" in self.table

    def get(self, name: str) -> str:
        entry = self.table.get(name.lower())
        return (entry and entry.get("value")) or _DEFAULTS.get(name.lower(), "")

    def flags(self, name: str) -> set[str]:
        return set(words(self.get(name).lower()))

    def options(self, name: str) -> dict[str, str]:
        return {
            key: value for key, _, value in (word.partition("=") for word in words(self.get(name).lower()))
        }

    @property
    def enforces_limits(self) -> bool:
        return not self.is_whole or bool(self.flags("AccountingStorageEnforce") & _ENFORCING)

    @property
    def hides_jobs(self) -> bool:
        return bool(self.flags("PrivateData") & {"jobs", "job", "all"})

    @property
    def counts_memory(self) -> bool:
        """Unless memory is consumable, jobs may ask a node for more than it has in all."""
        chosen = self.get("SelectTypeParameters").lower()
        return not chosen or "memory" in chosen
