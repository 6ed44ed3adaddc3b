"""The cluster-wide configuration at one moment, with Slurm's defaults filled in."""

from dataclasses import dataclass

from waitlens.ingest.slurm.notes import words
from waitlens.ingest.slurm.site import parameters
from waitlens.ingest.slurm.site.assembly.history import Table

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

    def hides(self, what: str) -> bool:
        """From all but operators: jobs, users or reservations."""
        return bool(self.flags("PrivateData") & {what, what.removesuffix("s"), "all"})

    def plans_by(self, topology: str) -> bool:
        """Whether a tree or blocks that are listed are also in force."""
        return not self.is_whole or self.get("TopologyPlugin").lower().endswith(topology)

    @property
    def counts_memory(self) -> bool:
        """Unless memory is consumable, jobs may ask a node for more than it has in all."""
        chosen = self.get("SelectTypeParameters").lower()
        return not chosen or "memory" in chosen
