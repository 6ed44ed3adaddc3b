import json
import re

import pytest
from event_log import HOUR, EventLog

from waitlens.store.open import open_store
from waitlens.store.redacted import mirrored_tables, redacted, shown_as

NAMES = re.compile("agneta|bertil|moonshot|skunkworks")


def history(folder):
    log = EventLog(nodes=["n1"])
    log.add("rule", rule="agneta-cap", resource="gpus", amount=8, owners=["agneta"])
    log.add("reservation", 0, reservation="agneta_1", node_names=["n1"], until="2026-03-02T00:00:30Z")
    log.job("nlp/moonshot", 0, 30, HOUR, gpus=8, name="moonshot", owner="agneta", tenant="nlp")
    log.job("17", 0, HOUR, gpus=8, name="skunkworks", owner="agneta", tenant="def-bertil")
    log.job("nlp/skunkworks", 0, gpus=8, name="skunkworks", owner="bertil", tenant="nlp", queue="q")
    log.add("priority_changed", 60, job="17", priority=9, actor="bertil", detail="for moonshot")
    folder.mkdir(exist_ok=True)
    return log.load(folder, until=30 * HOUR)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    return history(tmp_path_factory.mktemp("agneta"))


def seen(lens, query):
    store = redacted(open_store(lens.db))
    with store.db:
        return store.rows(query)


def test_every_text_column_is_known_to_be_safe_or_is_replaced(cluster):
    tables = mirrored_tables(open_store(cluster.db).db)
    texts = [
        (table, column) for table in tables for column, kind in tables[table].items() if "VARCHAR" in kind
    ]
    assert len(texts) > 100 and [pair for pair in texts if not shown_as(*pair)] == []


@pytest.mark.parametrize(
    "command",
    [
        ("review", "--json", "--html", "out.html", "--markdown", "out.md", "--settings", "waitlens.toml"),
        ("check", "--prometheus", "out.prom"),
        ("compare", "--before", "2026Q1", "--after", "2026Q1", "--html", "out.html"),
        ("diagnose", "nlp/skunkworks", "--json", "--html", "out.html"),
        ("jobs", "--json"),
        ("replay", "--set", "order=sjf", "--jobs-out", "out.csv", "--json"),
        ("sql", "from events, jobs, rules", "--json"),
        ("export", "out.d", "--csv"),
    ],
    ids=lambda command: command[0],
)
def test_no_output_holds_a_name(cluster, command, tmp_path, monkeypatch):
    def everything(*flags):
        result = cluster.attempt(*command, *flags)
        assert result.code in (0, 3), result.err
        files = (path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".toml")
        return result.out + result.err + "".join(path.read_text() for path in files)

    monkeypatch.chdir(tmp_path)
    (tmp_path / "waitlens.toml").write_text(
        '[[changes]]\ndate = 2026-03-02T00:30:00\nwhat = "Asked by agneta."'
    )
    assert NAMES.search(everything())
    assert NAMES.findall(everything("--redact")) == []


def test_pseudonyms_are_stable_and_keep_teams_and_numbers(cluster):
    query = "select job_id, name, owner, tenant from jobs order by started_at"
    (_, first_name, agneta, team), (number, name, same, personal), (path, twin, bertil, _) = seen(
        cluster, query
    )
    assert (team, number, same, twin, personal, path) == (
        "nlp",
        "17",
        agneta,
        name,
        f"def-{bertil}",
        f"nlp/{name}",
    )
    assert len({agneta, bertil, name, first_name}) == 4
    before = seen(cluster, query)
    history(cluster.db.parent)
    assert seen(cluster, query) == before


def test_the_same_names_in_another_store_cannot_be_used_to_guess(cluster, tmp_path):
    query = "select distinct owner from jobs"
    assert set(seen(cluster, query)).isdisjoint(seen(history(tmp_path), query))


@pytest.mark.parametrize("name", ["slurm-planted", "kueue-planted"])
def test_redacting_a_recording_hides_its_names_and_changes_no_number(recording, name):
    lens = recording(name)
    plain, hidden = (lens.json("review", "--no-replay", *flags) for flags in ((), ("--redact",)))
    for key in ("totals", "causes", "idle", "utilisation"):
        assert hidden[key] == plain[key]
    views = seen(
        lens,
        "select view_name from duckdb_views() where database_name = 'memory' and not internal and schema_name = 'main'",
    )
    store = redacted(open_store(lens.db))
    text = json.dumps([hidden, *(store.rows(f"from {view}") for (view,) in views)], default=str)
    names = {
        name for row in lens.rows("select owner, name from jobs") for name in row if name and "-" in name
    }
    people = {
        owner for [owner] in lens.rows("select distinct owner from jobs") if owner not in (None, "root")
    }
    assert (names | people) & set(re.findall(r"[\w-]+", text)) == set()
