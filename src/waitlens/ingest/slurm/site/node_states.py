"""Which nodes take no jobs, in any of the spellings that Slurm has for a node's state."""

import re
from dataclasses import dataclass, field

from waitlens.ingest.facts import Facts
from waitlens.ingest.slurm.notes import note, plain

_DOWN = {"down", "inval", "invalid_reg", "error"}
_DRAINED = {"drain", "drained", "draining", "drng", "fail", "failing", "failg"}


def outage_state(state: str, reason: str = "") -> str | None:
    """`down`, `drained`, or None for a node that works. A cloud node that is switched off works."""
    flags = set(re.findall(r"[a-z_]+", state.lower()))
    if reason.lower().startswith("powered down"):
        return None
    return "down" if flags & _DOWN else "drained" if flags & _DRAINED else None


def is_powered_down(state: str, reason: str) -> bool:
    return "~" in state or "powered_down" in state.lower() or reason.lower().startswith("powered down")


def is_future(state: str) -> bool:
    """Whether the node is only a placeholder."""
    return state.lower().startswith(("future", "futr"))


@dataclass
class States:
    """The nodes or partitions that one export shows as working, and those that it does not."""

    of: str  # node or queue
    up: list[str] = field(default_factory=list)
    out: dict[str, dict[str, object]] = field(default_factory=dict)

    def add_node(
        self,
        name: str,
        line: int | None,
        state: str,
        reason: str = "",
        actor: str = "",
        since: int | None = None,
    ) -> None:
        if found := outage_state(state, reason):
            who = plain(actor).partition("(")[0] or None
            self.out[name] = {"line": line, "state": found, "reason": plain(reason) or None}
            self.out[name] |= {"actor": who, "since": since}
        elif state:
            self.up.append(name)

    def add_partition(self, name: str, line: int | None, state: str) -> None:
        # A partition in DRAIN takes no new submissions, but still starts the jobs that wait in it.
        if state.lower().startswith(("down", "inact")):
            self.out[name] = {"line": line, "state": "stopped", "reason": f"State={state.upper()}"}
        elif state:
            self.up.append(name)

    def save(self, facts: Facts) -> None:
        if self.up or self.out:
            note(facts, "states", self.of, None, up=sorted(set(self.up) - set(self.out)), out=self.out)
