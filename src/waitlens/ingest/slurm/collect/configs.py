"""What the controller's and the database's settings mean for collecting."""

import os
import re
from dataclasses import dataclass

from waitlens.ingest.slurm import durations
from waitlens.ingest.slurm.collect.client import Client
from waitlens.ingest.slurm.collect.numbers import number_of
from waitlens.model.units import DAY, HOUR

_PURGE_UNITS = {"hour": HOUR, "day": DAY, "month": 30 * DAY}
_USUAL_MEMORY = 300


@dataclass(frozen=True)
class Configs:
    controller: str  # `scontrol show config`
    database: str  # `sacctmgr show config`

    @property
    def cluster(self) -> str | None:
        return _setting(self.controller, "ClusterName")

    @property
    def address(self) -> str | None:
        host = _setting(self.controller, r"(?:SlurmctldHost\[0\]|ControlMachine)") or ""
        return self.cluster and f"{self.cluster}@{host.partition('(')[0]}".removesuffix("@")

    @property
    def has_accounting(self) -> bool:
        return not (_setting(self.controller, "AccountingStorageType") or "").endswith(("none", "(null)"))

    @property
    def memory_seconds(self) -> int:
        """For which the controller remembers a job that has ended."""
        return number_of(_setting(self.controller, "MinJobAge") or "") or _USUAL_MEMORY

    @property
    def has_licenses(self) -> bool:
        """Of its own. The database may serve more."""
        return _setting(self.controller, "Licenses") not in (None, "(null)")

    @property
    def shows_changes(self) -> bool:
        """Whether an empty list of transactions means that there were none."""
        return _setting(self.database, "PrivateData") == "none"

    @property
    def next_number(self) -> int:
        return number_of(_setting(self.controller, "NEXT_JOB_ID") or "")

    @property
    def longest_window(self) -> int:
        try:
            allowed = durations.seconds(_setting(self.database, "MaxQueryTimeRange") or "")
        except ValueError:
            allowed = None
        return min(DAY, max(allowed - 1, 1)) if allowed else DAY  # sacct adds a second if -E is now

    def kept_since(self, now: int) -> int | None:
        """Older jobs may have been purged, and then asking for them gives no error and no rows."""
        kept = re.search(r"(?m)^PurgeJobAfter *= *([0-9]+) *(hour|day|month)", self.database)
        return now - int(kept[1]) * _PURGE_UNITS[kept[2]] if kept and int(kept[1]) else None

    @property
    def has_topology(self) -> bool:
        return (_setting(self.controller, "TopologyPlugin") or "tree").endswith(("tree", "block"))

    def hide_jobs(self, client: Client) -> bool | None:
        """From this account. sacct obeys the database's own PrivateData, which is printed last."""
        private = _setting(self.database, "PrivateData") or _setting(self.controller, "PrivateData")
        if private is None:
            return None
        return "jobs" in private.lower().split(",") and not self._is_operator(client)

    def _is_operator(self, client: Client) -> bool:
        import pwd  # not on Windows, where exports are read but never collected

        uid = os.getuid()
        if uid == 0 or (_setting(self.controller, "SlurmUser") or "").endswith(f"({uid})"):
            return True
        try:
            user = pwd.getpwuid(uid).pw_name
        except KeyError:
            return False
        if not self.has_accounting:
            return False
        level = client.ask("sacctmgr", "-nP", "show", "user", f"name={user}", "format=AdminLevel")
        return level.strip().startswith(("Operator", "Admin"))


def _setting(config: str, key: str) -> str | None:
    """The last value of `Key = value`."""
    values: list[str] = re.findall(rf"(?m)^{key} *= *(\S+)", config)
    return values[-1] if values else None
