import pytest
from made_up import T0, attempt, event, file, loaded

from waitlens.model.records import Holding, Span
from waitlens.store.open import connect

RAN = {"started": 10, "ended": 100}
MONTH = 31 * 86_400


def rows(lens, query):
    """`t(column)` is that time after T0."""
    with connect(lens.db) as db:
        db.execute(f"create temp macro t(moment) as moment - {T0}")
        return db.execute(query).fetchall()


def of(lens, table, job_id, columns):
    jobs = f"select job_no from internal.jobs where job_id = '{job_id}'"
    return rows(lens, f"select {columns} from internal.{table} where job_no in ({jobs}) order by all")


@pytest.fixture(scope="module")
def two_exports(tmp_path_factory):
    """An early look at the queue, loaded after the accounting that followed it."""
    folder = tmp_path_factory.mktemp("merge")
    late = [
        attempt("filled", 0, **RAN, queue="a", priority=900),
        attempt("freed", 0, **RAN),
        attempt("finished", 0, "running", started=10),
        attempt("held", 0, gate_cause="user_hold"),
        attempt("gave up", 0, "cancelled", ended=50, gate_cause="unknown"),
        attempt("named", 0, **RAN, uid="u1"),
    ]
    early = [
        attempt("filled", 0, queue="b", other_queues=["a"], priority=5, name="sweep", reason="Priority"),
        attempt("freed", 0, gate_cause="user_hold"),
        attempt("finished", 0, "failed", started=10, ended=20),
        attempt("held", 0, eligible=0),
        attempt("gave up", 0, gate_cause="dependency"),
        attempt("named", 0, name="bert"),
    ]
    loaded(folder, file(*late, at=200))
    return loaded(folder, file(*early, at=30))


def test_an_older_record_fills_gaps_and_keeps_the_queues_that_a_job_waited_in(two_exports):
    columns = "state, queue, other_queues, name, reason"
    assert of(two_exports, "attempts", "filled", columns) == [("completed", "a", ["b"], "sweep", "Priority")]
    assert of(two_exports, "attempts", "freed", "gate_cause") == [(None,)]
    assert of(two_exports, "attempts", "held", "gate_cause, eligible_at") == [("user_hold", None)]


def test_an_unknown_gate_does_not_hide_one_that_was_seen(two_exports):
    assert of(two_exports, "attempts", "gave up", "gate_cause") == [("dependency",)]


def test_priority_is_the_earliest_seen(two_exports):
    assert of(two_exports, "jobs", "filled", "priority") == [(5,)]


def test_a_finished_record_beats_a_newer_unfinished_one(two_exports):
    assert of(two_exports, "jobs", "finished", "state, t(ended_at)") == [("failed", 20)]


def test_a_record_without_a_uid_joins_the_one_that_has_it(two_exports):
    assert of(two_exports, "attempts", "named", "uid, name") == [("u1", "bert")]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    on_two = {"node_names": ["n1", "n2"], "nodes": 2, "gpus": 5}
    waited = {"owner": "ana", "name": "sweep", "gpus": 8}
    said = [
        attempt("requeued", 0, "preempted", **RAN, requeued=True, gpus=2, alias="77"),
        attempt("requeued", 100, started=130, ended=200, gpus=4),
        event("released", "77", 110),
        event("held", "requeued", 110, actor="uid 2007"),
        event("held", "requeued", 110, actor="uid 2007"),
        attempt("reused", 0, **RAN, owner="ana", owner_uid="2007"),
        attempt("reused", 500, started=500, ended=600),
        event("edited", "reused", 499),
        event("edited", "reused", 600 + MONTH),
        attempt("backwards", 50, started=20, ended=30),
        attempt("slow node", 0, **RAN, **on_two),
        event("released", "slow node", 160, node="n2"),
        event("released", "slow node", 161),
        attempt("slow job", 0, **RAN, **on_two),
        event("released", "slow job", 140),
        attempt("steps", 0, **RAN),
        *(event("process_started", "steps", at) for at in (12, 15)),
        *(event("first_step", "steps", at) for at in (40, 50)),
        attempt("pulling", 0, "failed", **RAN),
        Span(job_id="pulling", began_at=T0 + 10, cause="image"),
        attempt("partial", 0, gpus=16, nodes=2),
        Holding(job_id="partial", node="n3", began_at=T0 + 5, gpus=8),
        attempt("gave up", 0, "cancelled", ended=300, ended_by="uid 2007", **waited),
        attempt("again", 320, **waited),
        attempt("much later", 900, **waited),
        attempt("uncovered", -5000, started=-5000, ended=-4000),
    ]
    lost = [attempt("lost", -9000, started=-9000, time_limit=3600, gpus=1)]
    covering = file(*said, at=1000, since=0, provides=["preparation", "release"])
    return loaded(tmp_path_factory.mktemp("merge"), covering, file(*lost, at=-8000))


def test_a_requeued_job_is_one_job_and_a_reused_id_is_two(cluster):
    columns = "attempts, state, wait_seconds, run_seconds, gpu_seconds"
    assert of(cluster, "jobs", "requeued", columns) == [(2, "completed", 40, 160, 90 * 2 + 70 * 4)]
    assert of(cluster, "jobs", "reused", "job_key") == [
        ("default/reused@20260101T000000Z",),
        ("default/reused@20260101T000820Z",),
    ]


def test_a_release_goes_to_the_run_that_ended_and_a_hold_to_the_wait_that_began(cluster):
    assert of(cluster, "attempts", "requeued", "attempt, t(released_at)") == [(1, 110), (2, 200)]
    assert of(cluster, "events", "requeued", "kind, actor, attempt_no = job_no") == [
        ("held", "ana", False),
        ("released", None, True),
    ]


def test_an_event_finds_the_job_that_had_the_id_then(cluster):
    assert cluster.rows("select job_key from events where kind = 'edited' order by happened_at") == [
        ["default/reused@20260101T000820Z"],
        [None],
    ]


def test_no_wait_or_run_is_negative(cluster):
    assert of(cluster, "jobs", "backwards", "wait_seconds, run_seconds") == [(0, 0)]


def test_a_slow_node_keeps_only_its_own_share(cluster):
    columns = "node, gpus, t(released_at)"
    assert of(cluster, "holdings", "slow node", columns) == [("n1", 3, 100), ("n2", 2, 160)]
    assert of(cluster, "holdings", "slow job", columns) == [("n1", 3, 140), ("n2", 2, 140)]


def test_silence_means_no_delay_only_where_a_source_covers_it(cluster):
    columns = "t(process_at), t(first_step_at), t(released_at)"
    assert of(cluster, "attempts", "steps", columns) == [(15, 40, 100)]
    assert of(cluster, "attempts", "uncovered", columns) == [(None, None, None)]
    assert of(cluster, "attempts", "pulling", columns) == [(100, None, 100)]


def test_a_partial_gang_holds_its_node_until_the_export(cluster):
    assert of(cluster, "holdings", "partial", "node, t(began_at), t(released_at)") == [("n3", 5, 1001)]


def test_a_job_last_seen_running_is_held_until_its_limit(cluster):
    assert of(cluster, "holdings", "lost", "node, t(released_at)") == [(None, -5400)]


def test_cancelling_and_submitting_again_are_events(cluster):
    query = "select job_id, kind, actor, other_job from events where kind in ('cancelled', 'resubmitted')"
    assert sorted(cluster.rows(query)) == [
        ["again", "resubmitted", "ana", "gave up"],
        ["gave up", "cancelled", "ana", None],
    ]


def test_coverage_bridges_short_gaps_and_files_taken_together_end_together(tmp_path):
    periods = [(0, 1000), (3000, 5000), (20_000, 30_000)]
    files = [file(at=ended, since=began, provides=["jobs"]) for began, ended in periods]
    lens = loaded(tmp_path, *files, file(at=30_100, provides=["nodes"]))
    assert rows(lens, "select what, t(began_at), t(ended_at) from internal.coverage order by all") == [
        ("jobs", 0, 5001),
        ("jobs", 20_000, 30_101),
        ("nodes", None, 30_101),
    ]
