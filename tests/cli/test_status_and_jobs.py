import re

import pytest
from support import FIXTURES, run

from waitlens.cli import status

LOGS = FIXTURES / "slurm-planted" / "logs"


def ids(lens, *flags):
    return [job["id"] for job in lens.json("jobs", *flags)["jobs"]]


def test_one_export_says_what_is_missing_and_how_to_fetch_it(lens):
    lens.run("ingest", *LOGS.glob("sacct.txt*"), "--tz", "UTC")
    [cluster] = lens.json("status")["clusters"]
    coverage = {row["what"]: row for row in cluster["coverage"]}
    assert (cluster["jobs"]["count"], coverage["jobs"]["covered"], coverage["limits"]["covered"]) == (
        80,
        "yes",
        "no",
    )
    assert cluster["sources"] == [
        {"format": "sacct", "files": 1, "used": 84, "skipped": 154, "rejected": 0, "lost_values": 0}
    ]
    [command] = coverage["outages"]["commands"]
    assert "show event" in command
    assert "2026-12-25T05:32:12" in command
    assert command.splitlines()[0] in lens.run("status")


def test_status_names_jobs_that_only_logs_know(recording):
    shown = recording("slurm-planted").run("status")
    assert "Logs mention 3 jobs that no export lists (5219, 5220, 5221)" in shown
    assert "partly proof that no job is hidden" in " ".join(shown.split())


def test_a_gap_within_one_minute_is_told_in_seconds(recording):
    assert re.search(
        r"except 2026-12-25 17:01:\d\d to 17:01:\d\d", recording("kubernetes-site").run("status")
    )


def test_jobs_lists_the_longest_waits_first(recording):
    lens = recording("slurm-planted")
    shown = lens.run("jobs", "--limit", "2").splitlines()
    assert shown[2].split() == [
        "5230",
        "vit-train",
        "vision",
        "vision1",
        "pod6",
        "16",
        "completed",
        "2m",
        "45s",
        "capacity",
    ]
    assert shown[-1].startswith("2 of 80 jobs")


def test_a_share_of_a_gpu_is_not_listed_as_none(recording):
    listed = recording("kubernetes-site").run("jobs", "--limit", 200)
    assert re.search(r"speech/vad-debug-4 .* 0\.25 ", listed)


def test_jobs_are_chosen_by_state_owner_cause_and_time(recording):
    lens = recording("slurm-planted")
    assert ids(lens, "--pending") == ["5282"]
    assert "5229" in ids(lens, "--cause", "fragmentation", "--tenant", "vision", "--queue", "pod2")
    assert ids(lens, "--from", "2026-12-25T05:42") == []
    assert ids(lens, "--to", "2026-12-25T05:32:13", "--name", "VIT", "--sort", "newest")[0] == "5200"
    [job] = lens.json("jobs", "--pending", "--owner", "vision1", "--redact")["jobs"]
    assert job["owner"].startswith("person-")


@pytest.mark.parametrize(
    ("flag", "typed", "offered"), [("--tenant", "nlq", "nlp"), ("--state", "idle", "pending")]
)
def test_a_misspelt_filter_is_not_an_empty_list(recording, flag, typed, offered):
    result = recording("slurm-planted").attempt("jobs", flag, typed)
    assert (result.code, offered in result.err) == (2, True)


@pytest.mark.parametrize(
    ("error", "code", "said"),
    [
        (MemoryError(), 1, "Out of memory"),
        (PermissionError(13, "Permission denied", "out\x1b.csv"), 1, r"out\x1b.csv: Permission denied"),
        (KeyboardInterrupt(), 130, ""),
        (RuntimeError("Query interrupted"), 130, ""),
    ],
)
def test_what_can_stop_any_command_ends_without_a_traceback(monkeypatch, error, code, said):
    def command():
        raise error

    monkeypatch.setattr(status, "command", command)
    result = run("status")
    assert (result.code, said in result.err) == (code, True)
