"""`diagnose` on the cluster itself."""

import os
import time

import pytest
from fake_slurm import SITE, job
from slurm_jobs import PENDING, sacct

from waitlens.model.job_ids import bare_id

WAITING = job(5002, **PENDING, JobName="big")
CONFIG = (SITE / "scontrol-config.txt").read_text()


def listed(number, state, **more):
    at = int(time.time()) - 100
    fields = {
        **{
            "JobId": number,
            "JobName": "a",
            "UserId": "ada(1)",
            "Priority": 1,
            "JobState": state,
            "SubmitTime": at,
        },
        **{"EligibleTime": at, "TimeLimit": "03:00:00", "Partition": "pod1", "NumNodes": 2, "NumCPUs": 2},
        **{"TresPerNode": "gres/gpu:8", "ReqTRES": "cpu=2,node=2", "NodeList": ""},
    }
    if state == "RUNNING":
        fields |= {"StartTime": at, "NodeList": "gpu[01-02]", "AllocTRES": "cpu=2,node=2"}
    return " ".join(f"{key}={value}" for key, value in (fields | more).items()) + "\n"


@pytest.fixture
def collected(slurm, lens):
    slurm.prints("sacct *-S *", sacct(job(5001), WAITING))
    lens.run("collect", "slurm", "--since", "8h")
    slurm.calls()
    slurm.prints("sacct *-S *", sacct(job(5002, JobName="big"), job(5003)))


def pass_time(monkeypatch, seconds):
    later = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: later)


def state(lens, *words):
    return lens.json("diagnose", *words)["job"]["state"]


def test_an_open_job_is_refreshed_with_only_what_is_new(collected, slurm, lens):
    assert (state(lens, "5002", "--no-refresh"), state(lens, "5001"), slurm.calls()) == (
        "pending",
        "completed",
        [],
    )
    assert state(lens, "5002") == "completed"
    [(began, ended)] = slurm.windows()
    assert ended - began < 700


def test_a_job_newer_than_the_store_is_fetched(collected, slurm, lens):
    slurm.prints("sacct *-j 5003 *", sacct(job(5003)))
    assert state(lens, "JobId=5003") == "completed"


@pytest.mark.parametrize(
    ("changes", "listings"), [("", 0), ("2026-01-01T00:00:00|Modify QOS|root||a|b\n", 1)]
)
def test_limits_are_listed_again_only_after_a_change(slurm, lens, changes, listings):
    slurm.prints("sacctmgr show config", "PrivateData = none\n")
    for table in ("qos", "assoc"):
        slurm.prints(f"sacctmgr -P show {table}*", (SITE / f"sacctmgr-{table}.txt").read_text())
    slurm.prints("sacct *-S *", sacct(WAITING))
    lens.run("collect", "slurm", "--since", "8h")
    slurm.calls()
    slurm.prints("sacctmgr *transactions*", f"Time|Action|Actor|Cluster|Where|Info\n{changes}")
    state(lens, "5002")
    assert len(slurm.calls("show assoc")) == listings


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ("echo Unable to contact slurm controller >&2; false", "Unable to contact"),
        (f"sed s/head1/other/ '{SITE}/scontrol-config.txt'", "This machine reaches birch@other"),
    ],
)
def test_without_its_own_cluster_the_stored_answer_comes_with_its_age(
    collected, slurm, lens, monkeypatch, reply, said
):
    pass_time(monkeypatch, 600)
    slurm.runs("scontrol show config", reply)
    result = lens.attempt("diagnose", "5002")
    assert (result.code, slurm.calls()) == (0, ["scontrol show config"])
    assert said in result.err
    assert "The job was last seen at" in result.err


def test_a_store_made_from_files_asks_no_cluster(slurm, lens, tmp_path):
    (tmp_path / "sacct.txt").write_text(sacct(job(5001), WAITING))
    lens.run("ingest", tmp_path / "sacct.txt")
    assert (state(lens, "5002"), lens.attempt("diagnose", "5003").code, slurm.calls()) == ("pending", 1, [])


@pytest.mark.parametrize("has_store", [False, True])
def test_in_a_read_only_folder_it_answers_and_leaves_nothing(
    collected, slurm, lens, tmp_path, monkeypatch, has_store
):
    if not has_store:
        lens.db.unlink()
    before = lens.db.read_bytes() if has_store else None
    slurm.prints("sacct *-j 5002 *", sacct(job(5002)))
    monkeypatch.setattr(os, "access", lambda path, mode, **_: mode != os.W_OK)
    assert state(lens, "5002") == "completed"
    assert (lens.db.read_bytes() if lens.db.exists() else None) == before
    assert not list((tmp_path / "tmp").iterdir())


def test_a_name_needs_no_store(slurm, lens):
    slurm.prints("sacct *-S *", sacct(job(5001), WAITING))
    assert lens.json("diagnose", "big")["job"]["id"] == "5002"


def test_without_accounting_the_controller_explains_the_present(slurm, lens, monkeypatch):
    slurm.prints("scontrol show config", CONFIG.replace("accounting_storage/slurmdbd", "(null)"))
    slurm.prints("scontrol*show job", listed(1, "RUNNING") + (waiter := listed(2, "PENDING")))
    verdict = lens.json("diagnose", "2")["verdict"]
    assert (verdict["cause"], [each["job"] for each in verdict["blockers"]]) == ("capacity", ["1"])
    assert not slurm.calls("sacct")

    # By now the controller has forgotten the holder, whose time limit has not run out.
    slurm.prints("scontrol*show job", waiter)
    pass_time(monkeypatch, 7200)
    assert lens.json("diagnose", "2")["stretches"][-1]["cause"] != "capacity"


def test_collecting_as_an_ordinary_user_does_not_blind_an_operators_history(slurm, lens, monkeypatch):
    slurm.prints("sacctmgr show config", "PrivateData = jobs\n")
    monkeypatch.setattr(os, "getuid", lambda: 0)
    lens.run("collect", "slurm", "--since", "2h")
    monkeypatch.setattr(os, "getuid", lambda: 1)
    pass_time(monkeypatch, 60)
    lens.run("collect", "slurm")
    assert "jobs_hidden" not in lens.json("diagnose", "5001")["verdict"]["assumes"]


@pytest.mark.parametrize(
    ("pasted", "bare"),
    [
        *[(text, "52") for text in ("52_[2-19%2]", "52_*", "52.batch", "52+1", "52;birch", "#52", " '52' ")],
        *[(text, "52") for text in ("JobId=52", "Submitted batch job 52", "logs/slurm-52.out")],
        *[(text, "52_4") for text in ("52_4", "52_4.0", "JobId=52_4(57)", "slurm-52_4.err")],
        *[(text, "train") for text in ("train", "pod/train", "job.batch/train")],
        ("ml/train", "ml/train"),
    ],
)
def test_it_takes_what_people_paste(pasted, bare):
    assert bare_id(pasted) == bare


def test_a_pod_stands_for_its_job(recording):
    lens = recording("kueue-planted")
    [[name]] = lens.rows("select min(job_id) from jobs")
    assert lens.json("diagnose", f"{name}-jnw96")["job"]["id"] == name
    assert lens.attempt("diagnose", f"{name}-2").code == 1


def test_the_place_in_line_is_by_the_schedulers_present_priorities(slurm, lens):
    at = int(time.time()) - 100
    times = {"Submit": at, "Eligible": at, "Partition": "pod1", "Cluster": "birch", **PENDING}
    slurm.prints(
        "sacct *-S *", sacct({"JobID": 1, "Priority": 9, **times}, {"JobID": 2, "Priority": 5, **times})
    )
    queue = (listed(number, "PENDING", Priority=now, SubmitTime=at) for number, now in ((1, 3), (2, 5)))
    slurm.prints("scontrol*show job*", "".join(queue))
    assert "1 job of its queue is ahead" in lens.run("diagnose", "1")


def test_under_private_data_it_does_not_say_that_nobody_is_ahead(slurm, lens, monkeypatch):
    slurm.prints("sacctmgr show config", "PrivateData = jobs\n")
    monkeypatch.setattr(os, "getuid", lambda: 1)
    slurm.prints("scontrol*show job*", listed(2, "PENDING"))
    answer = lens.json("diagnose", "2")
    assert (answer["history"]["places"], answer["crowd"]) == ([], None)
    assert answer["verdict"]["suspects"][-1]["settle_with"] == "waitlens diagnose 2 --db everyone.duckdb"


def test_a_release_that_nobody_saw_is_given_no_time(slurm, lens, monkeypatch):
    now = int(time.time())
    slurm.prints("scontrol show config", CONFIG.replace("accounting_storage/slurmdbd", "(null)"))
    held = {"StartTime": now - 100, "NodeList": "gpu[01-02]", "AllocTRES": "cpu=2,node=2"}
    holder, waiter = listed(1, "RUNNING"), listed(2, "PENDING")
    started = listed(2, "RUNNING", StartTime=now + 8)
    for queue in (holder + waiter, listed(1, "COMPLETING", **held, EndTime=now - 90) + waiter):
        slurm.prints("scontrol*show job", queue)
        lens.run("diagnose", "2")
        pass_time(monkeypatch, 2)
    slurm.prints("scontrol*show job", started)
    pass_time(monkeypatch, 60)
    assert "Job 1 was last seen holding its nodes" in lens.json("diagnose", "2")["verdict"]["test"]["summary"]


@pytest.mark.parametrize(
    ("name", "needed"), [("12345", "scontrol"), ("team/pod", "kubectl"), ("train", "scontrol or kubectl")]
)
def test_with_no_store_and_no_scheduler_it_names_what_it_looked_for(
    lens, tmp_path, monkeypatch, name, needed
):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = lens.attempt("diagnose", name)
    assert result.code == 1
    assert f"with no {needed} on PATH. There is no store" in result.err
