"""The on-call's questions after the first."""

import pytest
from event_log import HOUR, EventLog, iso
from support import FIXTURES, Lens


@pytest.fixture
def planted(recording):
    return recording("slurm-planted")


def actions(answer, kind):
    return " ".join(step["action"] for step in answer["advice"][kind])


def test_idle_gpus_are_counted_against_what_could_be_allocated(planted):
    answer = planted.json("diagnose", "5229")
    moment = answer["verdict"]["moment"]
    assert (moment["free"], moment["largest"], moment["wanted"]) == (11, 6, 8)
    assert [(nodes["verdict"], nodes["count"]) for nodes in moment["nodes"]] == [("gpus", 2)]
    assert "Higher priority" in actions(answer, "would_not_help")


def test_the_first_screen_names_blockers_with_owner_size_and_end(planted):
    shown = planted.run("diagnose", "5229")
    assert "5227: nlp1 (nlp), 2 GPUs, until 05:35:32" in shown
    assert "startup     no data" in shown
    assert max(map(len, shown.splitlines())) <= 80


def test_the_normal_job_has_the_same_shape_and_queue_unless_one_is_named(planted):
    reference = planted.json("diagnose", "5229")["reference"]
    assert (reference["job"]["gpus"], reference["job"]["queue"]) == (8, "pod2")
    assert reference["first_divergence"]["cause"] == "fragmentation"
    named = planted.json("diagnose", "5255", "--against", "5253")["reference"]
    assert (named["job"]["id"], named["first_divergence"]["segment"]) == ("5253", "startup")


@pytest.mark.parametrize(
    ("job", "chain"),
    [
        ("5208", [("5208", "priority"), ("5206", "capacity")]),
        ("5276", [("5276", "unreleased"), ("5273", "cleanup")]),
        ("5229", [("5229", "fragmentation")]),
    ],
)
def test_the_chain_ends_at_the_root(planted, job, chain):
    assert [(link["job"], link["cause"]) for link in planted.json("diagnose", job)["chain"]] == chain


def test_a_later_job_that_went_first_is_named_with_the_reason(planted):
    history = planted.json("diagnose", "5265")["history"]
    assert history["overtaken"]["summary"] == "Overtaken by job 5267 (whose priority was changed by hand)."
    places = [sample["place"] for sample in history["places"]]
    assert (places[0], max(places), places[-1]) == (1, 2, 1)
    assert planted.json("diagnose", "5208")["history"]["overtaken"]["by_reason"] == {"backfilled": 1}


def test_manual_actions_say_by_whom(planted):
    done = planted.json("diagnose", "5277")["manual_actions"]
    assert [(event["kind"], event["actor"]) for event in done] == [
        ("held", "root"),
        ("hold_released", "root"),
    ]


def test_preemptors_and_lost_work_are_counted(planted):
    answer = planted.json("diagnose", "5230")
    preemptions = answer["preemptions"]
    assert actions(answer, "do").startswith("It lost its nodes to preemption")
    assert [one["by"] for one in preemptions["each"]] == ["5242", "5248", "5262"]
    assert preemptions["lost_seconds"] == sum(one["ran_seconds"] for one in preemptions["each"]) > 0


def test_a_partly_bound_gang_shows_what_it_held_idle(recording):
    gang = recording("kueue-planted").json("diagnose", "vit-huge-45")["partial_gang"]
    assert gang["gpus"] == 16
    assert gang["idle_gpu_hours"] == pytest.approx(16 * 68 / 3600, abs=0.01)


def test_what_ifs_confirm_the_advice(planted):
    answer = planted.json("diagnose", "5236", "--what-if")
    assert answer["what_if"]["helps"][0]["change"] == "limit"
    assert [step["tested"] for step in answer["advice"]["do"] if "Raise" in step["action"]] == [True]
    assert "In replay that saves 1m 1" in " ".join(planted.run("diagnose", "5236", "--what-if").split())


def test_a_pending_job_is_told_when_or_that_it_never_will(recording, planted):
    assert "Probably starts by" in planted.run("diagnose", "5282")
    assert recording("kueue-planted").json("diagnose", "fold-xl-02")["forecast"]["outlook"] == "never"


def test_one_export_alone_states_its_assumptions_and_what_is_missing(tmp_path):
    lens = Lens(tmp_path / "waitlens.duckdb")
    lens.run("ingest", FIXTURES / "slurm-planted" / "logs" / "sacct.txt.gz", "--tz", "UTC")
    answer = lens.json("diagnose", "5229")
    assert "nodes_inferred" in answer["verdict"]["assumes"]
    assert {"nodes", "limits"} <= {source["source"] for source in answer["caveats"]["missing_sources"]}
    reserved = lens.json("diagnose", "5224")  # the reservation that held it is not in this export
    assert reserved["responsibility"]["party"] == "unknown"
    assert "cannot rule out a limit, a reservation or a drained node" in reserved["verdict"]["summary"]
    assert "sacctmgr -P show reservation" in " ".join(
        each["settle_with"] for each in reserved["verdict"]["suspects"]
    )
    assert (
        "No source covers its preparation, startup or release"
        in lens.json("diagnose", "5247")["verdict"]["summary"]
    )


def test_raising_a_quota_is_not_advised_for_a_job_that_had_no_room(tmp_path):
    log = EventLog(nodes=["n1"])
    log.add("rule", rule="nlp", resource="gpus", amount=8, tenants=["nlp"])
    log.job("first", 0, 0, HOUR, gpus=8, tenant="nlp")
    log.job("second", 10, HOUR, 2 * HOUR, gpus=8, tenant="nlp")
    answer = log.load(tmp_path, until=3 * HOUR).json("diagnose", "second")
    assert answer["verdict"]["summary"].endswith("in use by job first. No room on its nodes either.")
    assert "nlp's limit of 8 GPUs" in actions(answer, "would_not_help")
    assert "Raise" not in actions(answer, "do")


def test_a_pending_job_shows_what_holds_it_now_beside_its_longest_cause(tmp_path):
    log = EventLog(nodes=["n1"])
    log.job("waiter", 0, gpus=8)
    log.add("held", 0, job="waiter")
    log.add("hold_released", 2 * HOUR, job="waiter")
    log.job("gone", 100, 100, 2 * HOUR + 60, gpus=4)
    log.job("staying", 100, 100, gpus=4, time_limit=5 * HOUR)
    log.job("newer", 2 * HOUR + 60, 2 * HOUR + 60, gpus=4)
    answer = log.load(tmp_path, until=3 * HOUR).json("diagnose", "waiter")
    assert (answer["verdict"]["cause"], answer["now"]["cause"]) == ("user_hold", "capacity")
    assert (
        answer["now"]["summary"] == "Held up by jobs newer and staying, holding all the GPUs that it can use."
    )
    assert "for 8 GPUs. For the last 1h: Held up by jobs newer" in answer["verdict"]["summary"]
    due = {blocker["job"]: blocker["due_at"] for blocker in answer["now"]["blockers"]}
    assert due == {"staying": iso(100 + 5 * HOUR), "newer": None}


def test_a_full_queue_is_told_from_one_unlucky_job(tmp_path):
    log = EventLog(nodes=["n1"])
    log.job("hog", 0, 0, HOUR, gpus=8)
    for number in range(4):
        log.job(f"small-{number}", 10 + number, HOUR, 2 * HOUR, gpus=2)
    lens = log.load(tmp_path, until=3 * HOUR)
    crowd = lens.json("diagnose", "small-0")["crowd"]
    assert (crowd["scope"], crowd["groups"]["everyone"]) == ("everyone", {"jobs": 4, "slow": 3})


def test_work_is_lost_only_since_the_last_checkpoint(tmp_path):
    log = EventLog(nodes=["n1"])
    log.job("spot", 0, 0, 2500, state="preempted", gpus=8, checkpoint_seconds=1000)
    preemptions = log.load(tmp_path, until=HOUR).json("diagnose", "spot")["preemptions"]
    assert (
        preemptions["summary"]
        == "Preempted once. 8m 20s (1.1 GPU-hours) of work was lost since its checkpoints."
    )


def test_stranded_gpus_call_for_fewer_cpus_and_not_for_another_shape(planted):
    assert actions(planted.json("diagnose", "5252"), "do").startswith("Ask for only the CPUs")


def test_priority_is_not_called_futile_for_the_job_that_it_helped(planted):
    assert "priority" not in actions(planted.json("diagnose", "5267"), "would_not_help")


def test_priority_is_advised_for_a_pending_job_with_others_ahead(tmp_path):
    log = EventLog(nodes=["n1"])
    log.job("hog", 0, 0, gpus=8, owner="ann")
    log.job("first", 10, gpus=8, owner="ann")
    log.job("second", 20, gpus=8, owner="bob")
    lens = log.load(tmp_path, until=HOUR)
    first, second = (lens.json("diagnose", job) for job in ("first", "second"))
    assert "1 job is ahead of it in its queue" in actions(second, "do")
    assert "Higher priority" in actions(first, "would_not_help")
    assert (first["responsibility"]["party"], second["responsibility"]["party"]) == ("both", "platform")


def test_a_dependency_on_a_cancelled_job_is_not_told_to_hurry(lens):
    lens.run("ingest", FIXTURES / "slurm-planted" / "alt" / "midrun", "--tz", "UTC")
    answer = lens.json("diagnose", "5221")
    assert answer["verdict"]["summary"].endswith("can never be met: job 5220 has ended (cancelled).")
    assert answer["advice"]["do"][0]["command"] == "scontrol update JobId=5221 Dependency="
    assert answer["crowd"]["scope"] == "few"  # the held jobs beside it wait for their own owners


def test_a_recorded_quota_asks_for_the_limits_and_owns_up_to_inferred_nodes(lens):
    lens.run("ingest", FIXTURES / "slurm-busy" / "logs" / "sacct.txt.gz", "--tz", "UTC")
    answer = lens.json("diagnose", "41098")
    assert answer["verdict"]["summary"].endswith("one node. Held by a quota. The record says: AssocGrpGRES.")
    assert [source["source"] for source in answer["caveats"]["missing_sources"]] == ["limits", "nodes"]
    assert set(answer["history"]["overtaken"]["by_reason"]) == {"held_by_rule"}


def test_a_segment_that_was_never_reached_is_not_missing_data(planted):
    assert "preparation       -" in planted.run("diagnose", "5266")


def test_a_resubmission_names_the_job_that_it_replaced(planted):
    assert "resubmitted in place of 5266 by vision2" in planted.run("diagnose", "5280")


def test_a_long_error_keeps_its_root(recording):
    summary = recording("kueue-planted").json("diagnose", "clip-distill-5")["verdict"]["summary"]
    assert summary.endswith("503 Service Unavailable.")


def test_a_job_that_was_moved_is_judged_by_the_queue_that_it_waited_in(recording):
    oddities = recording("slurm-oddities")
    answer = oddities.json("diagnose", "5217")
    assert (answer["verdict"]["cause"], answer["verdict"]["blockers"][0]["job"]) == ("capacity", "5212")
    assert "edited (setting partition to pod4) by vision1" in oddities.run("diagnose", "5217")


def test_one_full_queue_is_not_called_everyone(tmp_path):
    log = EventLog(nodes=["n1", "n2"])
    log.job("hog", 0, 0, HOUR, gpus=14, queue="full")
    for number in range(4):
        log.job(f"slow-{number}", 10 + number, HOUR, 2 * HOUR, gpus=4, queue="full")
    for number in range(2):
        log.job(f"quick-{number}", 20, 20, 30, gpus=1, queue="free")
    assert log.load(tmp_path, until=3 * HOUR).json("diagnose", "slow-0")["crowd"]["scope"] == "queue"


def test_an_arrays_own_tasks_are_no_crowd(recording):
    answer = recording("slurm-oddities").json("diagnose", "5213")
    assert (answer["job"]["id"], answer["crowd"]["scope"]) == ("5213_1", "few")


def test_the_pause_after_a_requeue_points_to_the_requeue(recording):
    assert "why it was requeued" in actions(recording("slurm-oddities").json("diagnose", "5211"), "do")


def test_a_job_that_runs_is_not_still_held(lens):
    lens.run("ingest", FIXTURES / "cases" / "16-kueue-admission-check.yaml")
    answer = lens.json("diagnose", "job-train-a")
    assert (answer["now"], "for the check" in answer["verdict"]["summary"]) == (None, True)


def test_a_job_whose_times_run_backwards_is_not_called_prompt(lens, tmp_path):
    export = tmp_path / "sacct.txt"
    export.write_text(
        "JobID|Submit|Start|End|State|AllocTRES\n"
        "1|2026-03-02T10:50:00|2026-03-02T10:10:00|2026-03-02T12:00:00|COMPLETED|cpu=1,gres/gpu=1,node=1\n"
    )
    lens.run("ingest", export, "--tz", "UTC")
    answer = lens.json("diagnose", "1")
    assert answer["verdict"]["summary"].endswith(
        "Its recorded times run backwards, so its wait is not known."
    )
    assert answer["warnings"]
