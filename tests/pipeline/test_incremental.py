"""However the files arrive, the store ends up the same."""

from unittest.mock import patch

import pytest
from made_up import T0, attempt, event, file, loaded
from support import FIXTURES, Lens, truth

from waitlens import api
from waitlens.model.records import Node, Outage
from waitlens.model.settings import Settings

DAY = 86_400
PLANTED = FIXTURES / "slurm-planted"
FLAGS = ("--tz", "UTC", "--as-of", "2026-12-25T05:41:30")


def contents(lens):
    """All that an analyst sees, except which file said it."""
    with api.connect(lens.db) as store:
        views = ("jobs", "attempts", "wait_causes", "stretches", "rule_hits", "events", "node_states")
        query = "select columns(lambda name: name not in ('source', 'line')) from {} order by all"
        return {view: store.sql(query.format(view)).rows() for view in views}


def test_loading_again_or_in_pieces_gives_the_store_of_one_load(lens):
    logs = sorted((PLANTED / "logs").iterdir())
    lens.run("ingest", *(path for path in logs if not path.name.startswith("sacct.")), *FLAGS)
    lens.run("ingest", *(path for path in logs if path.name.startswith("sacct.")), *FLAGS)
    in_pieces = contents(lens)
    lens.run("ingest", PLANTED / "logs", *FLAGS)
    whole = Lens(lens.db.with_name("whole.duckdb"))
    whole.run("ingest", PLANTED / "logs", *FLAGS)
    assert in_pieces == contents(lens) == contents(whole)
    assert lens.rows("select count(*) from sources") == whole.rows("select count(*) from sources")


def export_of_day(day):
    """Each job takes the one node for 30 hours, and a new one comes every day."""
    now, said = (day + 1) * DAY - 1, []
    for number in range(day + 1):
        times = {"started": number * 30 * 3600 + 60, "ended": (number + 1) * 30 * 3600}
        past = {name: time for name, time in times.items() if time <= now}
        nodes = ["n1"] if past else None
        if times["ended"] >= day * DAY:
            said.append(
                attempt(str(number), number * DAY, gpus=8, time_limit=2 * DAY, node_names=nodes, **past)
            )
        if day * DAY <= times["ended"] <= now:
            said.append(event("released", str(number), times["ended"] + 50))
    return file(*said, at=now, since=day * DAY, provides=["jobs", "release"])


NODES = file(Node(name="n1", gpus=8), at=0, provides=["nodes"])


@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4), (4, 1, 3, 0, 2)])
def test_daily_exports_in_any_order_equal_a_full_load(tmp_path, order):
    whole = loaded(tmp_path / "whole", NODES, *map(export_of_day, range(5)))
    for day in order:
        daily = loaded(tmp_path / "daily", NODES, export_of_day(day))
    assert contents(daily) == contents(whole)
    assert ["3", "unreleased", 50] in daily.rows("select job_id, cause, seconds from wait_causes")


def redone_since(folder, *files, **options):
    with patch("waitlens.pipeline.load.attribute", return_value=[]) as attribute:
        loaded(folder, *files, **options)
    since = attribute.call_args.args[1]
    return None if since is None else since - T0


def test_only_what_changed_is_redone(tmp_path):
    old = attempt("old", 0, started=5, ended=60, gpus=1)
    running = {"started": 100, "gpus": 1, "time_limit": 30 * DAY}
    assert redone_since(tmp_path, file(old, attempt("long", 0, **running), at=9 * DAY)) is None
    ended = file(old, attempt("long", 0, **running, ended=10 * DAY), at=11 * DAY)
    assert redone_since(tmp_path, ended) == 9 * DAY
    assert redone_since(tmp_path, ended) == 11 * DAY
    assert redone_since(tmp_path, file(Outage(node="n1", began_at=T0 + DAY), at=11 * DAY)) == DAY
    assert redone_since(tmp_path, NODES) is None
    assert redone_since(tmp_path, ended, settings=Settings(min_cause_seconds=1)) is None


def test_a_limit_that_is_collected_again_keeps_the_date_of_its_change(lens, tmp_path):
    export = tmp_path / "qos.txt"
    for day, gpus in enumerate((8, 8, 8, 16, 16, 8), 1):
        export.write_text(f"Name|Priority|GrpTRES|MaxTRESPU\nnormal|0|gres/gpu={gpus}|\n")
        lens.run("ingest", export, "--tz", "UTC", "--as-of", f"2026-03-0{day}")
    assert lens.rows(
        "select amount, day(valid_from), day(valid_until) from rules order by 2 nulls first"
    ) == [
        [8, None, 4],
        [16, 4, 6],
        [8, 6, None],
    ]
    assert lens.rows("select list(day(observed_at) order by observed_at) from sources") == [[[1, 3, 4, 5, 6]]]


def test_a_mistyped_as_of_can_be_corrected(lens, tmp_path):
    export = tmp_path / "qos.txt"
    export.write_text("Name|Priority|GrpTRES|MaxTRESPU\nnormal|0|gres/gpu=8|\n")
    for as_of in ("2062-03-01", "2026-03-01"):
        lens.run("ingest", export, "--tz", "UTC", "--as-of", as_of)
    assert lens.json("status")["clusters"][0]["as_of"] == "2026-03-01T00:00:00+00:00"


def test_jobs_that_are_assembled_in_parts_give_the_same_store(lens, recording):
    whole, facts = recording("slurm-site-a"), truth("slurm-site-a")
    when = ("--tz", facts.get("timezone", "UTC"), "--as-of", facts["captured_at"])
    with patch("waitlens.store.archive.RECORDS_PER_PART", 30):
        lens.run("ingest", FIXTURES / "slurm-site-a" / "logs", *when)
    sizes = "select job_id, gpus, cpus, memory_mb, grown_by from internal.attempts order by all"
    assert (contents(lens), lens.rows(sizes)) == (contents(whole), whole.rows(sizes))
