"""What the controller logs of nodes, partitions and reservations."""

import re

from waitlens.ingest.facts import Facts
from waitlens.ingest.slurm import hostlist, tres
from waitlens.ingest.slurm.notes import note
from waitlens.ingest.slurm.site import parameters
from waitlens.ingest.slurm.site.log_lines import Line, LineRule
from waitlens.ingest.slurm.site.node_states import outage_state
from waitlens.ingest.slurm.site.scontrol import reservation_in
from waitlens.ingest.source import Source

# The log's names that are not those of slurm.conf.
_PARTITION_KEYS = {"share": "oversubscribe"}
_INFINITE = str(tres.NO_VALUE + 1)


class SiteLines:
    def __init__(self, source: Source, facts: Facts) -> None:
        self._source, self._facts = source, facts
        self._reasons: dict[str, str] = {}  # by node, until the line that sets its state

    def rules(self) -> tuple[LineRule, ...]:
        return (
            ("reason set to", r"node (?P<node>\S+) reason set to: (?P<reason>.*)", self._reason_set),
            ("state set to", r"node (?P<nodes>\S+) state set to (?P<state>\S+)", self._node_set),
            (
                "Setting node ",
                r"Setting node (?P<nodes>\S+) state to (?P<state>\w+)(?: with reason: ?(?P<reason>.*))?",
                self._node_set,
            ),
            (
                "setting DOWN",
                r"Nodes? (?P<nodes>\S+) (?P<reason>not responding), setting (?P<state>DOWN)",
                self._node_set,
            ),
            ("returned to service", r"[Nn]ode (?P<node>\S+) returned to service", self._node_returned),
            (
                "setting state_up",
                r"state_up to (?P<state>\d) for partition (?P<name>\S+)",
                self._partition_state,
            ),
            (
                "update_part: setting",
                r"(?P<said>setting (?P<key>\w+) to (?P<value>\S+)) for partition (?P<name>\S+)",
                self._partition_set,
            ),
            (
                "ted reservation=",
                r"(?P<verb>Created|Updated) reservation=(?P<name>\S+)(?P<rest>.*)",
                self._reserved,
            ),
            ("delete_reservation", r"delete_reservation:? complete for (?P<name>\S+)", self._unreserved),
        )

    def _note(self, line: Line, kind: str, key: str, **body: object) -> None:
        note(self._facts, kind, key, line.number, at=line.at, **body)

    def _reason_set(self, line: Line, node: str, reason: str) -> None:
        self._reasons[node] = reason

    def _node_set(self, line: Line, nodes: str, state: str, reason: str | None = None) -> None:
        found = outage_state(state)
        if found or state.upper().startswith(("IDLE", "ALLOC", "MIXED", "RESUME", "COMPLETING")):
            for node in hostlist.expand(nodes):
                self._note(
                    line, "state_set", node, of="node", state=found, reason=self._reasons.pop(node, reason)
                )

    def _node_returned(self, line: Line, node: str) -> None:
        self._note(line, "state_set", node, of="node", state=None, ends_only="down")

    def _partition_state(self, line: Line, name: str, state: str) -> None:
        word = {"0": "INACTIVE", "1": "DOWN"}.get(state)  # 2 is DRAIN, which still starts jobs, and 3 is UP
        self._note(
            line, "state_set", name, of="queue", state=word and "stopped", reason=word and f"State={word}"
        )

    def _partition_set(self, line: Line, said: str, key: str, value: str, name: str) -> None:
        key = _PARTITION_KEYS.get(key, key.replace("_", "").lower())
        fields = parameters.partition({key: "UNLIMITED" if value == _INFINITE else value})
        self._note(line, "partition_set", name, fields=fields, words=said)

    def _reserved(self, line: Line, verb: str, name: str, rest: str) -> None:
        fields = dict(re.findall(r"(\w+)=(\S*)", rest))
        times = {f"{edge}time": fields.get(edge, "") for edge in ("start", "end")}
        said = reservation_in({"nodes": ""} | fields | times, self._source)
        self._note(line, "reservation", name, origin="log", verb=verb, **said)

    def _unreserved(self, line: Line, name: str) -> None:
        self._note(line, "reservation", name, origin="log", verb="Deleted")
