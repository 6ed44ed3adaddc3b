"""A small cluster's history in the event format, for tests whose answers are worked out beforehand."""

import json
from datetime import UTC, datetime

from support import Lens

START = int(datetime(2026, 3, 2, tzinfo=UTC).timestamp())
HOUR, DAY = 3600, 86_400


def iso(second):
    return datetime.fromtimestamp(START + second, UTC).isoformat()


class EventLog:
    """Times are seconds from START."""

    def __init__(self, nodes=("n1", "n2"), **size):
        self.lines = [{"event": "node", "node": name, **(size or {"gpus": 8})} for name in nodes]

    def add(self, event, at=None, **fields):
        self.lines.append({"event": event, **({} if at is None else {"time": iso(at)}), **fields})

    def job(self, job, submitted, started=None, ended=None, on=("n1",), state="completed", **request):
        self.add("submitted", submitted, job=job, **request)
        if started is not None:
            self.add("allocated", started, job=job, node_names=list(on))
        if ended is not None:
            self.add("ended", ended, job=job, state=state)

    def load(self, folder, until, zone="UTC"):
        self.add("export", until, since=iso(0), covers=["all_jobs", "limits", "outages", "reservations"])
        path, lens = folder / "events.jsonl", Lens(folder / "waitlens.duckdb")
        path.write_text("".join(json.dumps(line) + "\n" for line in self.lines))
        lens.run("ingest", path, "--tz", zone, "--as-of", iso(until))
        assert lens.rows("select reason from rejected_rows") == []
        return lens
