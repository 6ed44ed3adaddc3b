import os
import re
import shutil
import time

import pytest
from fake_slurm import HOUR, job
from slurm_jobs import PENDING, sacct
from support import Lens


def test_it_asks_a_day_at_a_time_and_then_only_for_what_is_new(slurm, lens, tmp_path):
    lens.run("collect", "slurm", "--since", "60h")
    first = slurm.windows()
    assert [(ended - began) / HOUR for began, ended in first] == [24, 24, 12]
    assert lens.rows("select cluster, job_id from jobs order by 2") == [["birch", "5001"], ["birch", "5003"]]
    assert not list((tmp_path / "tmp").iterdir())  # the raw files hold command lines

    lens.run("collect", "slurm")
    [(began, _)] = slurm.windows()
    assert first[0][1] - HOUR < began < first[0][1]


def test_gaps_in_the_job_numbers_find_jobs_that_never_became_eligible(slurm, lens):
    held = job(5002, **PENDING, Eligible="Unknown", Reason="JobHeldUser")
    slurm.prints("sacct *-j *5002*", sacct(held))
    lens.run("collect", "slurm", "--since", "2h")
    assert lens.rows("select state, cause from jobs where job_id = '5002'") == [["pending", "user_hold"]]

    slurm.prints("sacct *-j 5002*", sacct(held | {"State": "CANCELLED", "End": int(time.time())}))
    lens.run("collect", "slurm")
    assert lens.rows("select state from jobs where job_id = '5002'") == [["cancelled"]]


def test_a_kept_folder_loads_elsewhere_with_no_flags(slurm, lens, tmp_path, monkeypatch):
    lens.run("collect", "slurm", "--since", "2h", "--out", tmp_path / "raw")
    monkeypatch.setenv("TZ", "America/Lima")
    elsewhere = Lens(tmp_path / "elsewhere.duckdb")
    elsewhere.run("ingest", shutil.copytree(tmp_path / "raw", tmp_path / "copy"))
    for query in (
        "from jobs order by job_id",
        "from internal.clusters",
        "from internal.coverage order by what",
    ):
        assert elsewhere.rows(query) == lens.rows(query)
    assert elsewhere.rows("select zone from internal.clusters") == [["Asia/Tokyo"]]


def test_a_failing_window_keeps_the_newer_ones_and_the_next_run_goes_on(slurm, lens):
    mark = slurm.folder / "once"
    slurm.prints("unused", sacct(job(5001)))
    reply = max(slurm.folder.glob("reply*"))
    slurm.runs("sacct *-S *", f"mkdir '{mark}' 2>&- && cat '{reply}' || {{ echo too busy >&2; false; }}")
    result = lens.attempt("collect", "slurm", "--since", "3d")
    assert result.code == 1
    assert re.search(r"`sacct .*` failed with status 1: too busy\. Jobs before .* are missing", result.err)
    assert (len(slurm.windows()), lens.rows("select job_id from jobs")) == (2, [["5001"]])

    slurm.prints("sacct *-S *", sacct(job(4000, hours_ago=50)))
    lens.run("collect", "slurm", "--since", "3d")
    assert sum(ended - began for began, ended in slurm.windows()) < 49 * HOUR


def test_a_window_that_is_too_large_is_asked_for_in_halves(slurm, lens):
    slurm.prints("unused", sacct(job(5001)))
    mark, reply = slurm.folder / "once", max(slurm.folder.glob("reply*"))
    refusal = "echo sacct: error: Query result exceeds size limit >&2; false"
    slurm.runs("sacct *-S *", f"if mkdir '{mark}' 2>&-; then {refusal}; else cat '{reply}'; fi")
    lens.run("collect", "slurm", "--since", "2h")
    assert [(ended - began) / HOUR for began, ended in slurm.windows()] == [2, 1, 1]


def test_the_databases_own_bounds_are_kept(slurm, lens):
    slurm.prints("sacctmgr show config", "MaxQueryTimeRange = 12:00:00\nPurgeJobAfter = 2 days*\n")
    result = lens.attempt("collect", "slurm", "--since", "10d")
    lengths = [ended - began for began, ended in slurm.windows()]
    assert (result.code, max(lengths), sum(lengths)) == (0, 12 * HOUR - 1, 48 * HOUR)
    assert "PurgeJobAfter" in result.err
    [[began]] = lens.rows("select began_at from internal.coverage where what = 'jobs'")
    assert began > time.time() - 49 * HOUR


def test_every_command_asks_the_same_cluster(slurm, lens, monkeypatch):
    monkeypatch.setenv("SLURM_CLUSTERS", "elm")
    slurm.runs(
        "scontrol show config",
        'echo "Configuration data as of now"; echo "ClusterName = ${SLURM_CLUSTERS:-birch}"',
    )
    lens.run("collect", "slurm", "--since", "2h")
    assert lens.rows("select distinct cluster from jobs") == [["birch"]]


def test_it_fetches_licences(slurm, lens):
    slurm.prints("scontrol show licenses", "LicenseName=Ansys@db\n    Total=4 Used=0 Free=4 Remote=yes\n")
    lens.run("collect", "slurm", "--since", "2h")
    licences = lens.rows("select name, resource, amount from internal.limits where is_license")
    assert licences == [["Ansys@db", "license:ansys@db", 4]]


def test_a_hanging_command_is_stopped_and_not_tried_again(slurm, lens):
    slurm.runs("sacctmgr *", "sleep 600")
    result = lens.attempt("collect", "slurm", "--since", "2h", "--timeout", "2")
    assert (result.code, len(slurm.calls("sacctmgr"))) == (1, 1)
    assert "`sacctmgr show config` did not finish in 2 s" in result.err
    assert lens.rows("select count(*) from jobs") == [[2]]


@pytest.mark.parametrize(("level", "hidden"), [("None", True), ("Operator", False)])
def test_private_data_is_noticed(slurm, lens, monkeypatch, level, hidden):
    monkeypatch.setattr(os, "getuid", lambda: 1)
    slurm.prints("sacctmgr show config", "PrivateData = none\nPrivateData = jobs,usage\n")
    slurm.prints("sacctmgr *AdminLevel", level)
    result = lens.attempt("collect", "slurm", "--since", "2h")
    assert ("PrivateData hides" in result.err) is hidden
    verdict = lens.json("diagnose", "5001")["verdict"]
    assert ("jobs_hidden" in verdict["assumes"]) is hidden


def test_an_old_sacct_is_asked_only_for_the_columns_it_has(slurm, lens):
    slurm.prints("sacct --helpformat", "End JobID Layout\nStart State Submit\n")
    lens.run("collect", "slurm", "--since", "2h")
    assert slurm.calls(" -S ")[0].endswith("-o JobID,State,Submit,Start,End")


def test_diagnose_without_a_store_collects_the_jobs_own_period(slurm, lens):
    old = sacct(job(900, hours_ago=1000))
    slurm.prints("sacct *-j 900 *", old)
    slurm.prints("sacct *-S *", old)
    assert lens.json("diagnose", "900")["segments"]["matching"] == 60
    [(began, ended)] = slurm.windows()
    assert began < time.time() - 1000 * HOUR < ended < time.time() - 990 * HOUR


def test_an_unknown_job_leaves_no_store(slurm, lens):
    result = lens.attempt("diagnose", "900")
    assert (result.code, lens.db.exists()) == (1, False)
    assert "Slurm knows no job 900" in result.err


def test_print_runs_nothing(slurm, lens):
    printed = lens.run("collect", "slurm", "--print")
    assert printed.count("sacct -a -D -X -P -S ") == 7
    assert (slurm.calls(), lens.db.exists()) == ([], False)


def test_without_slurm_it_says_so(lens, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = lens.attempt("collect", "slurm")
    assert (result.code, lens.db.exists()) == (1, False)
    assert "scontrol is not on PATH. Run this where it is" in result.err
    assert result.err.count("PATH") == 1


@pytest.mark.parametrize("words", ["pbs", "slurm --since soon", "slurm --since 2999-01-01", "slurm --job=-u"])
def test_wrong_usage_runs_nothing(slurm, lens, words):
    assert (lens.attempt("collect", *words.split()).code, slurm.calls()) == (2, [])
