"""Merges the records of the jobs that a load touched, and finds out from when the past looks different."""

from dataclasses import fields

from waitlens.model.causes import SEGMENT_OF
from waitlens.model.records import Attempt
from waitlens.model.vocabulary import OPEN_STATES
from waitlens.store.open import Store
from waitlens.store.quiet_gaps import close_quiet_gaps
from waitlens.store.schema import IS_DATED, script

_STEPS = ("attempts", "links", "times", "holdings", "jobs", "events")
_ALWAYS = -(2**62)  # the time of a change to something that has no beginning


class Merge:
    """Begin before saving a load's records, and finish after."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.incremental = bool(store.rows("select 1 from internal.jobs where cluster = $cluster limit 1"))
        self._set(
            cluster=store.cluster,
            everything=not self.incremental,
            always=_ALWAYS,
            preparation_causes=[cause for cause, segment in SEGMENT_OF.items() if segment == "preparation"],
        )
        self._run("start")
        if self.incremental:
            self._mark("site_marks", -1)

    def redo_everything(self) -> None:
        """For a change that is not that of a few jobs."""
        self.incremental = False
        self._set(everything=True)

    def finish(self) -> int | None:
        """Returns the earliest time at which anything changed, or None for all time."""
        self._set(as_of=self._store.as_of)
        self._run("coverage")
        close_quiet_gaps(self._store)
        if self.incremental:
            self._touch_related()
            self._mark("job_marks", -1)
        for step in _STEPS:
            self._run(step)
        since = self._earliest_change() if self.incremental else None
        self._drop_temporaries()
        return since

    def _touch_related(self) -> None:
        """A job goes by its id, its alias and its uid: touch them all, and whichever job shares one."""
        self._run("touched")
        while self._store.rows(script("merge/related")) != [(0,)]:
            pass

    def _earliest_change(self) -> int | None:
        self._mark("site_marks", 1)
        self._mark("job_marks", 1)
        changes = "select happened_at from marks group by what, happened_at having sum(side) <> 0"
        [(since,)] = self._store.rows(f"select min(happened_at) from ({changes})")
        if since is None:
            return self._store.as_of
        return None if since == _ALWAYS else min(int(since), self._store.as_of)

    def _mark(self, view: str, side: int) -> None:
        self._store.rows(f"insert into marks select what, happened_at, {side} from {view}")

    def _run(self, step: str) -> None:
        blanks = {"newest_values": _newest_values(), "open_states": OPEN_STATES, "is_dated": IS_DATED}
        self._store.db.execute(script(f"merge/{step}").format(**blanks))

    def _set(self, **variables: object) -> None:
        for name, value in variables.items():
            self._store.db.execute(f"set variable {name} = ?", [value])

    def _drop_temporaries(self) -> None:
        for (table,) in self._store.rows("select table_name from duckdb_tables() where temporary"):
            self._store.rows(f"drop table temp.{table}")


def _newest_values() -> str:
    """For each column of an attempt, its first value by rank that is not null."""
    names = (field.name for field in fields(Attempt) if field.name != "cluster")
    return ", ".join(f'arg_min("{name}", rank) as "{name}"' for name in names)
