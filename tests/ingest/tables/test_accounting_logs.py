import pytest
from support import FIXTURES

SWF = """\
; UnixStartTime: 1773396000
; TimeZoneString: Europe/Paris
; MaxProcs: 8
; Partition: 1 short
; Partition: 2 long
1   0   0 600  8 -1 -1  8 900 -1 1 3 4 -1 -1 2 -1 -1 1024
2 100 500  60  4 -1 -1  3 120 -1 0 5 4 -1 -1 1 -1 -1
3 200  50   0 -1 -1 -1  2 120 -1 5 5 4 -1 -1 1 -1 -1
4 300 cut
"""
ASKED = (
    "user=ana group=nlp queue=gpu ctime=1773396000 qtime=1773396000 Resource_List.select=2:ncpus=8:ngpus=4"
)
PBS = f"""\
03/13/2026 18:00:00;Q;7.head;{ASKED}
03/13/2026 18:00:00;Q;8.head;{ASKED}
03/13/2026 18:00:00;L;license;floating license hour:0
03/13/2026 18:01:00;S;7.head;{ASKED} etime=1773396000 start=1773396060 exec_host=a/0*8+b/0*8
03/13/2026 18:05:00;R;7.head;{ASKED} etime=1773396000 start=1773396060 end=1773396300 exec_host=a/0*8+b/0*8
03/13/2026 18:06:00;D;8.head;requestor=ana@login
03/13/2026 18:07:00;S;7.head;{ASKED} etime=1773396000 start=1773396420 exec_host=a/0*8+b/0*8
03/13/2026 18:20:00;E;7.head;{ASKED} etime=1773396000 start=1773396420 end=1773397200 Exit_status=-29
03/13/2026 18:21:00;E;9.head;user=ana
"""


def lsf_record(job, start, hosts, status, exit_reason, index=0, name="train"):
    return (
        f'"JOB_FINISH" "10.1" 1773397000 {job} 500 0 16 1773396000 0 0 {start} "ana" "gpu" '
        f'"rusage[ngpus_physical=4.00]" "" "" "login" "/home" "" "" "" "file" 1 "asked" {hosts} {status} 1.0 '
        f'"{name}" "run --token ""hunter2""" {"0 " * 19}"" "nlp" 0 16 "" "" {index} '
        f'0 0 "" "" "" "" 0 "" {exit_reason}\n'
    )


def test_swf_gives_jobs_and_the_pool_that_explains_their_waits(lens, save):
    lens.run("ingest", save(SWF, "trace.swf"))
    assert lens.rows(
        "select job_id, queue, state, wait_seconds, started_at is null, cause from jobs order by 1"
    ) == [
        ["1", "long", "completed", 0, False, None],
        ["2", "short", "failed", 500, False, "capacity"],
        ["3", "short", "cancelled", 50, True, "capacity"],
    ]
    assert lens.rows("select line from rejected_rows") == [[9]]


def test_pbs_follows_reruns_and_deletions_whatever_the_servers_zone(lens, save):
    lens.run("ingest", save(PBS, "20260313"), "--tz", "UTC")
    assert lens.rows(
        "select job_id, tenant, gpus, nodes, attempts, state, wait_seconds from jobs order by 1"
    ) == [
        ["7", "nlp", 8, 2, 2, "timeout", 180],
        ["8", "nlp", 8, 2, 1, "cancelled", 360],
    ]
    assert lens.rows("select line from rejected_rows") == [[9]]


@pytest.mark.parametrize(
    "asked",
    ["nodes=2:ppn=8:gpus=2#excl", "nodect=2:ppn=8:gpu=2:fast", "nodes=a:ppn=8+b:ppn=8 Resource_List.gpu=4"],
)
def test_torque_spells_a_request_in_many_ways(lens, save, asked):
    record = f"03/13/2026 18:20:00;E;7;ctime=1773396000 start=1773396420 end=1773397200 Resource_List.{asked}"
    lens.run("ingest", save(record), "--tz", "UTC")
    assert lens.rows("select nodes, gpus, wait_seconds from jobs") == [[2, 4, 420]]


def test_lsf_gives_array_elements_and_keeps_no_command(lens, save):
    log = (
        lsf_record(5, 1773396090, '2 "8*a" "8*b"', 64, 0, index=3)
        + lsf_record(6, 0, "0", 32, 14, name='run --token ""hunter2""')
        + lsf_record(7, 1773396090, "0", 64, 0)[:90]
    )
    lens.run("ingest", save(log, "lsb.acct"), "--tz", "UTC")
    assert lens.rows("select job_id, name, gpus, state, wait_seconds from jobs order by 1") == [
        ["5[3]", "train", 8, "completed", 90],
        ["6", None, 4, "cancelled", 1000],
    ]
    assert lens.rows("select line from rejected_rows") == [[3]]
    assert b"hunter2" not in lens.db.read_bytes()


CASES = FIXTURES / "cases"
NOON = ("--tz", "UTC", "--as-of", "2026-03-10T12:00:00Z")
LIVES = "select job_id, state, attempts, wait_seconds, run_seconds from jobs order by 1"


@pytest.mark.parametrize("order", [1, -1])
def test_pbs_jobs_that_span_two_days_are_joined_in_any_order_of_loads(lens, order):
    for day in sorted((CASES / "pbs-two-days").iterdir())[::order]:
        lens.run("ingest", day, "--tz", "UTC")
    assert lens.rows(LIVES) == [["61", "cancelled", 1, 21_600, None], ["62", "completed", 2, 18_000, 14_400]]


def test_a_suspended_pbs_job_neither_runs_nor_holds_its_node(lens):
    lens.run("ingest", CASES / "pbs-suspended.log", *NOON)
    assert lens.rows("select run_seconds from jobs") == [[7200]]
    assert lens.rows("select sum(seconds) from node_states where gpus_held > 0") == [[7200]]


def test_a_pbs_job_that_moves_to_another_server_stops_waiting(lens):
    lens.run("ingest", CASES / "pbs-moved.log", *NOON)
    assert lens.rows(LIVES)[0] == ["64", "cancelled", 1, 600, None]
    assert lens.rows("select kind, detail from events where job_id = '64'") == [["moved", "gpu@other"]]


def test_only_the_first_pbs_record_names_a_dependency(lens, save):
    log = (
        f"03/13/2026 10:00:00;Q;7.head;{ASKED} etime=0 depend=afterok:5.head@head:6.head@head\n"
        f"03/13/2026 10:10:00;S;7.head;{ASKED} etime=1773396590 start=1773396600\n"
    )
    lens.run("ingest", save(log), "--tz", "UTC")
    assert lens.rows("select seconds from wait_causes where cause = 'dependency'") == [[590]]


def test_torques_unequal_members_hold_what_each_asked_for(lens):
    lens.run("ingest", CASES / "53-torque-node-specs.log", "--tz", "UTC")
    jobs = lens.rows("select nodes, cpus, gpus, wait_seconds from jobs order by job_id")
    assert jobs == [[3, 16, 8, 120], [1, 6, 1, 300], [2, 4, 2, 600]]
    held = lens.rows(
        "select max(gpus_held) from node_states where node <= 'gpu03' group by node order by node"
    )
    assert held == [[2], [2], [4]]


def test_torques_bare_records_give_reruns_and_jobs_that_never_started(lens, save):
    asked = "ctime=1773395999 Resource_List.nodes=1:gpus=2"
    lines = [
        "03/13/2026 18:00:00;Q;1.head;queue=gpu",
        "03/13/2026 18:00:00;Q;2.head;queue=gpu",
        f"03/13/2026 18:01:00;S;1.head;{asked} start=1773396060",
        "03/13/2026 18:02:00;R;1.head;",
        "03/13/2026 18:03:00;D;2.head;requestor=ana@login",
        f"03/13/2026 18:04:00;S;1.head;{asked} start=1773396240",
        f"03/13/2026 18:05:00;E;1.head;{asked} start=1773396240 end=1773396300 Exit_status=0",
    ]
    lens.run("ingest", save("\n".join(lines[:4]), "so-far"), "--tz", "UTC")
    lens.run("ingest", save("\n".join(lines), "whole"), "--tz", "UTC")
    assert lens.rows(LIVES) == [["1", "completed", 2, 181, 120], ["2", "cancelled", 1, 180, None]]
    assert lens.rows("select gpus from jobs order by job_id") == [[2], [None]]


def test_an_absurd_time_limit_costs_only_its_record(lens, save):
    absurd = f"03/13/2026 18:00:00;Q;10.head;{ASKED} Resource_List.walltime={'9' * 19}\n"
    lens.run("ingest", save(PBS + absurd, "20260313"))
    assert lens.rows("select list(job_id order by job_id) from jobs") == [[["7", "8"]]]
