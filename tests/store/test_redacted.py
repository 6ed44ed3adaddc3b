import json
import re
import unicodedata

import pytest
from event_log import HOUR, EventLog
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from waitlens.ingest.tables.events.format import KINDS, TYPE_OF
from waitlens.pipeline.opening import open_store
from waitlens.store.pseudonyms import Pseudonyms
from waitlens.store.redacted import redacted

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
        files = (
            path for path in tmp_path.rglob("*") if path.is_file() and path.suffix not in (".toml", ".json")
        )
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


SPELLINGS = ["{0}.{1}", "{0}-{1}", "{0}_{1}2", "{1}", "lab{0}{1}", "x-{0}", "{1}{0}", "{0}@corp.example"]


@settings(max_examples=4, phases=[Phase.generate])  # shrinking would take minutes
@given(
    first=st.sampled_from(["agneta", "Åsgeir", "zoë"]),
    last=st.sampled_from(["quarrie", "Vanterpool"]),
    choose=st.randoms(use_true_random=False),
)
def test_a_name_planted_in_every_text_field_is_in_no_output(tmp_path_factory, first, last, choose):
    def planted():
        spelling = choose.choice(SPELLINGS).format(first, last)
        return choose.choice([str, str.upper, str.title, str.lower])(spelling)

    def texts(kind, *skipped):
        fields = (name for name in KINDS[kind].fields if name not in (*skipped, "job", *KINDS[kind].choices))
        made = {"text": planted, "names": lambda: [planted()]}
        return {
            name: made[TYPE_OF.get(name, "text")]() for name in fields if TYPE_OF.get(name, "text") in made
        }

    folder, log, node = tmp_path_factory.mktemp(last), EventLog(nodes=[]), planted()
    person = f"{first}.{last}@corp.example"
    log.add("node", **texts("node") | {"node": node, "gpus": 8, "queues": None, "taints": None})
    log.add("rule", 0, **texts("rule"), resource="gpus", amount=8)
    log.add("reservation", 0, **texts("reservation"))
    log.add("setting", 0, **texts("setting"), scope="unmodelled", to=[planted()])
    log.add("node_down", 5, **texts("node_down") | {"node": node})
    log.add("node_up", 50, node=node)
    log.job("1", 0, 60, HOUR, on=[node], gpus=8, owner=person, tenant=planted(), queue=planted())
    log.job(
        f"{planted()}/x", 10, gpus=8, **texts("submitted", "depends_on", "reservation") | {"owner": person}
    )
    log.job(
        "3", 20, HOUR, gpus=8, on=[node], parts=[{"count": 1, "gpus": 8, "queue": planted()}], uid=planted()
    )
    for kind in ("skipped", "approval_requested", "approved", "note", "preempted"):
        log.add(kind, 30, job="3", **texts(kind, "uid"))
    log.add("export", 2 * HOUR, cluster=planted())
    lens = log.load(folder, until=2 * HOUR)

    out = tmp_path_factory.mktemp("out")
    tables = lens.json(
        "sql", "select table_catalog, table_schema, table_name from information_schema.tables", "--redact"
    )
    catalogs = [
        "duckdb_functions() where not internal",
        "duckdb_views() where not internal",
        "duckdb_databases()",
    ]
    everything = " union all ".join(
        f"select t::text as shown from (from {relation}) t"
        for relation in (*(".".join(row.values()) for row in tables), *catalogs)
    )
    commands = [
        ("status",),
        ("status", "--json"),
        ("jobs", "--json"),
        ("check", "--json"),
        ("diagnose", "3", "--json", "--html", out / "job.html"),
        ("review", "--json", "--no-replay", "--markdown", out / "review.md"),
        ("replay", "--json", "--draws", "1", "--jobs-out", out / "jobs.csv"),
        ("export", out / "export", "--csv"),
        ("sql", everything, "--csv"),
    ]
    results = [lens.attempt(*command, "--redact") for command in commands]
    assert [result.err for result in results if result.code not in (0, 3)] == []
    printed = [result.out for result in results] + [
        path.read_text() for path in out.rglob("*") if path.is_file()
    ]
    plain = unicodedata.normalize("NFKD", " ".join(printed).encode().decode()).casefold()
    names = {
        spelling
        for name in (first, last)
        for spelling in (name, json.dumps(name)[1:-1], json.dumps(name.upper())[1:-1])
    }
    assert [name for name in names if unicodedata.normalize("NFKD", name).casefold() in plain] == []


@pytest.mark.parametrize(
    "query", ["select owner from store.jobs", "from store.internal.meta", "select _person('a')"]
)
def test_a_redacted_query_cannot_reach_the_file_or_its_secret(cluster, query):
    assert cluster.attempt("sql", query, "--redact").code == 1


@pytest.mark.parametrize(
    ("label", "kept"),
    [
        ("user-alice", "user-*"),
        ("Alice_lab", "*_lab"),
        ("alice2", "*2"),
        ("bob-smith", "*"),
        ("bsmith-ws", "*-ws"),
        ("BobsTeam", "BobsTeam"),
        ("teamBob", "team*"),
        ("张伟的组", "*的组"),
        ("nlp", "nlp"),
        ("kube-system", "kube-system"),
    ],
)
def test_a_name_is_found_however_it_is_spelled(label, kept):
    people = [
        "alice@corp.example",
        "bob.smith",
        "张伟",
        "nlp1",
        "system:serviceaccount:kube-system:job-controller",
    ]
    assert re.sub("person-[0-9a-f]{8}", "*", Pseudonyms("secret", people).label(label)) == kept
