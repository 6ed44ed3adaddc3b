"""waitlens from Python. What is named here is public; every other module is private.

from waitlens import api

with api.connect("waitlens.duckdb") as store:
    slowest = store.sql("select job_id from jobs order by wait_seconds desc limit 1").item()
    print(store.diagnose(slowest)["verdict"]["summary"])
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, Self

import polars as pl

from waitlens.diagnosis.diagnose import diagnose
from waitlens.explain.diagnosis.beside import beside
from waitlens.explain.diagnosis.document import document
from waitlens.explain.replay.document import replay_document
from waitlens.model.errors import UsageError, WaitlensError
from waitlens.pipeline.findings_table import offer_findings
from waitlens.pipeline.load import load
from waitlens.pipeline.opening import open_clusters
from waitlens.pipeline.settings_file import load_settings
from waitlens.replay.experiment import Experiment
from waitlens.replay.keys import spelled
from waitlens.store.comments import view_names
from waitlens.store.open import only
from waitlens.store.query import answering, show_only

__all__ = ["Connection", "WaitlensError", "connect", "ingest"]


class Connection:
    """A store as it was when opened. It only reads, and is in no load's way."""

    def __init__(
        self, db: str | PathLike[str], cluster: str | None = None, settings: str | PathLike[str] | None = None
    ) -> None:
        self._settings = load_settings(settings)
        self._stores = open_clusters(Path(db), cluster)
        self._db = self._stores[0].db
        show_only(self._db, self._stores, cluster is not None)

    @property
    def clusters(self) -> list[str]:
        return [store.cluster for store in self._stores]

    def view(self, name: str) -> pl.DataFrame:
        """One of the public views, whole."""
        if name not in view_names():
            raise UsageError(f"There is no view {name}. The views are {', '.join(view_names())}.")
        return self.sql(f"from {name}")

    def sql(self, query: str, parameters: Sequence[object] = ()) -> pl.DataFrame:
        """The answer to one query. Each ? in it stands for a parameter."""
        offer_findings(self._db, query, self._stores, self._settings)
        with answering(self._db, query):
            return pl.DataFrame(self._db.sql(query, params=list(parameters) or None))

    def diagnose(self, job: str | int, *, against: str | int | None = None) -> dict[str, Any]:
        """The document that `waitlens diagnose JOB --json` prints."""
        other = None if against is None else str(against)
        diagnosis = diagnose(only(self._stores), str(job), self._settings, other)
        return document(diagnosis, beside(diagnosis, what_ifs=False))

    def replay(
        self,
        changes: Mapping[str, object] | None = None,
        *,
        draws: int | None = None,
        calibrate: bool | None = None,
    ) -> dict[str, Any]:
        """The document that `waitlens replay --json` prints, with a `--set` for each change."""
        experiment = Experiment(only(self._stores), draws=draws, facts=changes, calibrated=calibrate)
        return replay_document(experiment.report({" ".join(spelled(changes)): changes} if changes else {}))

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def connect(
    db: str | PathLike[str] = "waitlens.duckdb",
    *,
    cluster: str | None = None,
    settings: str | PathLike[str] | None = None,
) -> Connection:
    """With `cluster`, the views show only that one. `settings` is found as the commands find it."""
    return Connection(db, cluster, settings)


def ingest(
    *paths: str | PathLike[str],
    db: str | PathLike[str] = "waitlens.duckdb",
    tz: str | None = None,
    cluster: str | None = None,
    as_of: str | None = None,
    settings: str | PathLike[str] | None = None,
) -> dict[str, Any]:
    """As `waitlens ingest`. Returns what its --json prints."""
    return asdict(
        load(
            Path(db),
            [Path(path) for path in paths],
            zone=tz,
            cluster=cluster,
            as_of=as_of,
            settings=load_settings(settings),
        )
    )
