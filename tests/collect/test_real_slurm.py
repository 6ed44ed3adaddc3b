"""`make test-slurm` starts the cluster that these tests use."""

import os
import pwd
import shutil
import subprocess
import time
from types import SimpleNamespace

import pytest

pytestmark = pytest.mark.skipif(
    not os.environ.get("WAITLENS_REAL_SLURM"), reason="needs a real Slurm: run `make test-slurm`"
)

AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]


def output(*argv):
    return subprocess.run(argv, check=True, capture_output=True, text=True, cwd="/").stdout.strip()


def submit(*options, user=()):
    return output(
        *user, "sbatch", "--parsable", "-o", "/dev/null", "-t", "10", *options, "--wrap", "sleep 600"
    )


def await_state(job, state):
    deadline = time.monotonic() + 60
    while not output("sacct", "-nPX", "-o", "State", "-j", job).startswith(state):
        assert time.monotonic() < deadline, f"job {job} never became {state}"
        time.sleep(0.5)


@pytest.fixture(scope="module")
def jobs():
    holder = submit("--gres=gpu:8")
    await_state(holder, "RUNNING")
    jobs = SimpleNamespace(
        holder=holder,
        waiter=submit("--gres=gpu:2", "-J", "a|b", user=AS_NOBODY),
        held=submit("--hold"),
        abandoned=submit("--hold"),
        tasks=submit("--array=1-3", f"--dependency=afterok:{holder}"),
    )
    output("scancel", jobs.abandoned)
    await_state(jobs.abandoned, "CANCELLED")
    time.sleep(11)  # a shorter wait has no verdict
    return jobs


def test_every_job_is_collected_and_the_next_run_sees_what_changed(jobs, lens):
    assert lens.attempt("collect", "slurm").err.count("warning") == 0
    assert dict(lens.rows("select job_id, [state, cause] from jobs")) == {
        jobs.holder: ["running", None],
        jobs.waiter: ["pending", "capacity"],
        jobs.held: ["pending", "user_hold"],
        jobs.abandoned: ["cancelled", None],
        **{f"{jobs.tasks}_{task}": ["pending", "dependency"] for task in (1, 2, 3)},
    }
    output("scancel", jobs.held)
    await_state(jobs.held, "CANCELLED")
    lens.run("collect", "slurm")
    assert lens.rows(f"select state, attempts from jobs where job_id = '{jobs.held}'") == [["cancelled", 1]]


def test_diagnose_needs_no_set_up(jobs, lens):
    verdict = lens.json("diagnose", jobs.waiter)["verdict"]
    assert (verdict["cause"], [blocker["job"] for blocker in verdict["blockers"]]) == (
        "capacity",
        [jobs.holder],
    )


def test_under_private_data_no_visible_job_is_blamed(jobs, lens, tmp_path, monkeypatch):
    for program in ("sacct", "sacctmgr", "scontrol", "sprio"):
        (tmp_path / program).write_text(
            f'#!/bin/sh\nexec {" ".join(AS_NOBODY)} {shutil.which(program)} "$@"\n'
        )
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(os, "getuid", lambda: pwd.getpwnam("nobody").pw_uid)
    verdict = lens.json("diagnose", jobs.waiter)["verdict"]
    assert lens.rows("select job_id, name from jobs") == [[jobs.waiter, "a|b"]]
    assert (verdict["cause"], verdict["blockers"]) == ("unknown", [])
    assert "jobs_hidden" in verdict["assumes"]


def test_diagnose_refreshes_an_open_job_and_fetches_a_newer_one(jobs, lens):
    def seen(job, *options):
        answer = lens.json("diagnose", job, *options)
        return answer["job"]["state"], (answer["now"] or {}).get("cause")

    assert seen(jobs.waiter) == ("pending", "capacity")
    output("scancel", jobs.holder)
    await_state(jobs.waiter, "RUNNING")
    assert seen(jobs.waiter, "--no-refresh") == ("pending", "capacity")
    assert seen(f"{jobs.waiter}.batch") == ("running", None)

    output("scancel", jobs.waiter)
    newer = submit("--hold")
    time.sleep(11)
    assert seen(newer) == ("pending", "user_hold")
    [step] = lens.json("diagnose", newer)["advice"]["do"]
    output(*step["command"].split())
    await_state(newer, "RUNNING")
    assert seen(newer) == ("running", None)
