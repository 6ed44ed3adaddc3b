"""What the store holds of one family, as its assembler sees it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil

import polars as pl

from waitlens.model.records import Note, SourceInfo
from waitlens.store.frames import frame, registered
from waitlens.store.open import Store

RECORDS_PER_PART = 1_000_000  # bounds memory


@dataclass
class StoredArchive:
    store: Store
    family: str
    part: str = "true"  # SQL: which jobs `records` has

    def of(self, family: str) -> "StoredArchive":
        return StoredArchive(self.store, family)

    def sources(self) -> list[SourceInfo]:
        rows = self.store.rows(
            """select source_id, path, format, observed_at, covered_from from internal.sources
            where cluster = $cluster and family = $family order by observed_at, latest nulls first, sha256""",
            family=self.family,
        )
        return [SourceInfo(*row) for row in rows]

    def notes(self, *kinds: str) -> Iterator[Note]:
        # On a cursor of its own, since the assembler may ask for more while it reads.
        with self.store.db.cursor() as cursor:
            cursor.execute("use store").execute(
                """select source_id, line, kind, key, body, coalesce(note.observed_at, source.observed_at) as seen
                from internal.notes note join internal.sources source using (cluster, source_id)
                where cluster = $cluster and family = $family and assembled_by is null
                    and (len($kinds::text[]) = 0 or kind in $kinds::text[])
                order by seen, latest nulls first, sha256, line, note.rowid""",
                {"cluster": self.store.cluster, "family": self.family, "kinds": list(kinds)},
            )
            while rows := cursor.fetchmany(5_000):
                for source_id, line, kind, key, body, seen in rows:
                    yield Note(
                        source_id=source_id, line=line, kind=kind, key=key, body=body, observed_at=seen
                    )

    def attempts(self, ids: Collection[str]) -> pl.DataFrame:
        self._want(ids)
        return frame(
            self.store,
            """select record.* exclude (assembled_by) replace (
                null::text as cluster, coalesce(record.observed_at, source.observed_at) as observed_at)
            from internal.attempt_records record join internal.sources source using (source_id)
            where record.cluster = $cluster and assembled_by is null
                and (job_id in (from wanted) or alias in (from wanted))
            order by submitted_at, job_id, observed_at, sha256, line""",
        )

    def records(
        self,
        columns: Sequence[str],
        *,
        having: Sequence[str] = (),
        lacking: Sequence[str] = (),
        ids: Collection[str] | None = None,
    ) -> pl.DataFrame:
        tests = [*(f"{name} is not null" for name in having), *(f"{name} is null" for name in lacking)]
        if ids is not None:
            self._want(ids)
            tests.append("job_id in (from wanted) or alias in (from wanted)")
        chosen = f"where job_id in (select job_id from ours where {' or '.join(tests)})" if tests else ""
        return frame(
            self.store,
            f"""with ours as not materialized (
                select record.* replace (coalesce(record.observed_at, source.observed_at) as observed_at),
                    latest, sha256
                from internal.attempt_records record join internal.sources source using (source_id)
                where record.cluster = $cluster and assembled_by is null and family = $family and {self.part}
            )
            select {", ".join(columns)} from ours
            {chosen}
            order by observed_at, latest, sha256, line""",
            family=self.family,
        )

    def parts(self) -> list["StoredArchive"]:
        [(records,)] = self.store.rows(
            "select count(*) from internal.attempt_records where cluster = $cluster"
        )
        if (many := ceil(records / RECORDS_PER_PART)) < 2:
            return [self]
        return [replace(self, part=f"hash(job_id) % {many} = {number}") for number in range(many)]

    def _want(self, ids: Collection[str]) -> None:
        with registered(self.store.db, "incoming", pl.DataFrame({"id": list(ids)}, {"id": pl.String})):
            self.store.rows("create or replace temp table wanted as from incoming")

    def owners(self, most: int) -> list[str]:
        rows = self.store.rows(
            """select distinct owner from internal.attempt_records
            where cluster = $cluster and assembled_by is null and owner is not null order by 1 limit $most""",
            most=most,
        )
        return [owner for (owner,) in rows]
