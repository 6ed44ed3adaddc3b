from zoneinfo import ZoneInfo

import pytest
from support import FIXTURES

from waitlens.ingest.slurm.family import FAMILY
from waitlens.model.records import Event, Outage, Reservation, Span
from waitlens.model.vocabulary import COVERAGE

EVENTS = "Cluster|NodeName|TimeStart|TimeEnd|State|Reason|User\n"


def minute(number):
    return f"1970-01-01T00:{number:02}:00"


def log(*lines):
    return "".join(f"[{minute(number)}.500] {text}\n" for number, text in lines)


def test_the_planted_recording(site):
    for path in sorted((FIXTURES / "slurm-planted" / "logs").iterdir()):
        facts = site.add_file(path)
        assert not facts.rejected
    spans = site.rows(Span, "job_id", "cause", "began_at", "ended_at")
    assert [(job, cause, ended - began) for job, cause, began, ended in spans if ended] == [
        ("5213", "user_hold", 75),
        ("5216", "approval", 85),
        ("5277", "approval", 80),
    ]
    assert site.rows(Outage, "node", "queue", "actor") == [("gpu06", None, "root"), (None, "pod1", None)]
    assert site.rows(Reservation, "name", "tenants", "maintenance") == [
        ("r1041", ["nlp"], False),
        ("r1042", None, True),
    ]
    assert site.rows(Event, "job_id", "actor", "value", kind="priority_changed") == [
        ("5267", "uid 0", 50_000)
    ]
    assert site.rows(Event, "job_id", "node", kind="process_started") == [("5247", "gpu10")]
    assert site.rows(Event, "job_id", kind="requeued") == []  # all were preemptions


def test_the_order_of_a_drain_beats_accounting(site):
    site.add("events", f"{EVENTS}oak|g1|{minute(5)}|Unknown|DRAIN|fan|slurm(64030)\n", at=400)
    site.add("later", f"{EVENTS}oak|g1|{minute(5)}|{minute(9)}|DRAIN|fan|slurm(64030)\n")
    site.add("slurmctld.log", log((1, "update_node: node g1 state set to DRAINING")))
    assert site.rows(Outage, "began_at", "ended_at", "reason") == [(60, 540, "fan")]


def test_a_deleted_reservation_ends_early(site):
    created = f"sched: Created reservation=r users=ann nodes=g[1-2] start={minute(2)} end={minute(50)}"
    site.add("slurmctld.log", log((1, created), (7, "_slurm_rpc_delete_reservation complete for r usec=9")))
    site.add("past", f"Cluster|Name|TRES|TimeStart|TimeEnd\noak|r|cpu=4|{minute(2)}|{minute(7)}\n")
    assert site.rows(Reservation, "created_at", "began_at", "ended_at", "planned_end", "nodes") == [
        (60, 120, 420, 3000, ["g1", "g2"])
    ]


def test_empty_exports_are_coverage(site):
    assert site.add("events", EVENTS).provides == {"outages"}
    assert site.add("past", "Cluster|Name|TRES|TimeStart|TimeEnd|UnusedWall\n").provides == {"reservations"}


def test_no_reservations_now_covers_the_past_only_beside_the_log(site):
    site.add("now", "No reservations in the system\n")
    assert "reservations" not in site.assembled().provides
    site.add("slurmctld.log", log((1, "slurmctld version 22.05.8 started on cluster oak")))
    assert "reservations" in site.assembled().provides


@pytest.mark.parametrize(("uid", "cause"), [(7, "user_hold"), (8, "approval")])
def test_a_hold_whose_release_was_not_logged_ends_when_the_job_is_eligible(site, uid, cause):
    row = f"1|7|RUNNING|{minute(1)}|{minute(6)}|{minute(8)}|Unknown"
    site.add("sacct", f"JobID|UID|State|Submit|Eligible|Start|End\n{row}\n")
    site.add("slurmctld.log", log((2, f"sched: _hold_job_rec: hold on JobId=1 by uid {uid}")))
    assert site.rows(Span, "cause", "began_at", "ended_at") == [(cause, 120, 360)]


def test_edits_get_their_actor_and_lose_free_text(site):
    lines = log(
        (1, "sched: _update_job: setting time_limit to 2 for JobId=9_1(10)"),
        (1, "_update_job: setting comment to token=abc for JobId=9_1(10)"),
        (1, "_slurm_rpc_update_job: complete JobId=9 uid=7 usec=1"),
        (2, "_slurm_rpc_kill_job: REQUEST_KILL_JOB JobId=9 uid 8"),
        (2, "_slurm_rpc_kill_job: job_str_signal() uid=8 JobId=9 sig=9 returned: Access/permission denied"),
    )
    site.add("slurmctld.log", lines)
    assert site.rows(Event, "job_id", "actor", "detail") == [
        ("9_1", "uid 7", "setting time_limit to 2"),
        ("9_1", "uid 7", "setting comment"),
    ]


def test_a_signal_is_no_cancel_if_the_job_ran_on(site):
    rows = (f"{n}|COMPLETED|{minute(0)}|{minute(1)}|{minute(end)}\n" for n, end in ((1, 2), (2, 50)))
    site.add("sacct", "JobID|State|Submit|Start|End\n" + "".join(rows))
    site.add(
        "slurmctld.log", log(*((2, f"_slurm_rpc_kill_job: REQUEST_KILL_JOB JobId={n} uid 8") for n in (1, 2)))
    )
    assert site.rows(Event, "job_id", "kind") == [("1", "cancelled"), ("2", "signalled")]


@pytest.mark.parametrize(
    ("line", "kind", "value"),
    [
        ("slurm_job_preempt: preempted JobId=5 had to be killed", "preempted", None),
        ("Killing JobId=5 on failed node g3", "node_failed", None),
        (
            "sched: _update_job: nice changed from 9 to 8, setting priority to 11 for JobId=5",
            "priority_changed",
            11,
        ),
        ("_slurm_rpc_submit_batch_job: JobId=5 SLUID=s8FKR2M0ABCD00 InitPrio=0 usec=4", "held", None),
        ("_slurm_rpc_suspend(suspend) for 5 usec=574", "suspended", None),
    ],
)
def test_wordings_of_the_log(site, line, kind, value):
    site.add("slurmctld.log", log((1, line)))
    assert site.rows(Event, "job_id", "value", kind=kind) == [("5", value)]


def test_a_prolog_from_25_11(site):
    site.add("slurmd-g1.log", log((1, "prolog for JobId=41 SLUID=s8FKR2M0ABCD00 ran for 120 seconds")))
    assert site.rows(Event, "job_id", "kind") == [("41", "process_started")]


def test_the_log_alone_asks_for_accounting(site):
    site.add("slurmctld.log", log((1, "slurmctld version 22.05.8 started on cluster oak")))
    assert "sacct -a" in site.assembled().remarks[0]


def test_private_reservations_are_not_covered(site):
    site.add("slurm.conf", "ClusterName=oak\nPrivateData=reservations\n")
    site.add("now", "No reservations in the system\n")
    site.add("slurmctld.log", log((1, "slurmctld version 22.05.8 started on cluster oak")))
    assert "reservations" not in site.assembled().provides


def test_a_second_edit_is_from_the_value_of_the_first(site):
    site.add(
        "slurmctld.log", log(*((n, f"_update_job: setting partition to p{n} for JobId=9") for n in (1, 2)))
    )
    site.add("sacct", f"JobID|State|Submit|Start\n9|RUNNING|{minute(0)}|{minute(5)}\n")
    assert site.assembled().frame(Event).select("happened_at", "before").rows() == [(120, '"p1"')]


def test_the_repeated_hour_follows_the_order_of_lines(site):
    stamps = ["2026-11-01T01:50:00", "2026-11-01T01:10:00"]
    text = "".join(f"[{at}.000] _slurm_rpc_submit_batch_job: JobId=1 InitPrio=5 usec=1\n" for at in stamps)
    site.add("log", text, zone=ZoneInfo("America/New_York"))
    [(first,), (second,)] = site.rows(Event, "happened_at", kind="submitted")
    assert second - first == 20 * 60


@pytest.mark.parametrize(
    ("name", "prefix", "node"),
    [
        ("slurmd-gpu-01.log.1", "[1970-01-01T01:00:00.100]", "gpu-01"),
        ("gpu01/slurmd.log", "[1970-01-01T02:00:00.100+01:00]", "gpu01"),
        ("logs/slurmd.log-20261225", "[1970-01-01T01:00:00]", None),
        ("journal.txt", "1970-01-01T00:00:00-0100 gpu01.example.org slurmd[12]: slurmd:", "gpu01"),
    ],
)
def test_an_epilog_is_placed_and_dated(site, name, prefix, node):
    site.add(name, f"{prefix} epilog for job 7 ran for 90 seconds\n")
    assert site.rows(Event, "kind", "node", "happened_at") == [("released", node, 3600)]


def test_every_kind_of_coverage_has_its_command():
    commands = {what: FAMILY.how_to_get(what, "2026-12-01T00:00:00") for what in COVERAGE}
    assert all(commands.values())
    assert commands["outages"] == "sacctmgr -P show event Start=2026-12-01T00:00:00 > sacctmgr-event.txt"


def upcoming(began, ended, flags):
    return f"ReservationName=r StartTime={minute(began)} EndTime={minute(ended)}\n   Nodes=g1 Flags={flags}\n"


def test_an_earlier_occurrence_of_a_reservation_leaves_the_next_in_place(site):
    site.add("now", upcoming(40, 50, "MAINT,DAILY"), at=1200)
    site.add("past", f"Name|NodeName|TimeStart|TimeEnd\nr|g1|{minute(2)}|{minute(7)}\n", at=1201)
    assert site.rows(Reservation, "began_at", "ended_at") == [(120, 420), (2400, 3000)]


def test_a_reservation_that_moved_never_took_its_old_period(site):
    site.add("first", upcoming(30, 35, "MAINT"), at=60)
    site.add("second", upcoming(40, 45, "MAINT"), at=1200)
    assert site.rows(Reservation, "began_at", "ended_at") == [(2400, 2700)]


def test_a_floating_reservation_lies_ahead_until_it_is_gone(site):
    site.add("first", upcoming(21, 26, "TIME_FLOAT,FLEX"), at=60)
    site.add("second", upcoming(40, 45, "TIME_FLOAT,FLEX"), at=1200)
    site.add("third", "No reservations in the system\n", at=5000)
    assert site.rows(Reservation, "began_at", "ended_at", "floats_by", "flexible") == [(60, 5000, 1200, True)]


def test_the_log_does_not_cover_the_repeats_of_a_reservation(site):
    site.add("now", upcoming(40, 50, "DAILY"))
    site.add("slurmctld.log", log((1, "slurmctld version 22.05.8 started on cluster oak")))
    assert "reservations" not in site.assembled().provides


def test_a_damaged_priority_leaves_the_submission(site):
    site.add("slurmctld.log", log((1, "_slurm_rpc_submit_batch_job: JobId=7 InitPrio=٣ usec=9")))
    assert site.rows(Event, "job_id", "kind", "value") == [("7", "submitted", None)]
