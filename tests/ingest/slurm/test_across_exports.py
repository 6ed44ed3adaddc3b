"""What one row of accounting cannot tell: whose begin time it was, and what its script asked for."""

import pytest

HEADER = "JobID|Cluster|User|State|Reason|Submit|Eligible|Start|End|ReqTRES|NodeList|Restarts\n"
T = 1_773_396_000
GATES = "select cause, seconds from wait_causes where job_id = '7' and cause in ('begin_time', 'policy', 'unknown')"


def row(job, at, delay=0, state="COMPLETED", restarts="", cluster="oak"):
    times = "|".join(str(T + at + after) for after in (0, delay, delay, delay + 100))
    reason = "BeginTime" if delay else "None"
    return f"{job}|{cluster}|ann|{state}|{reason}|{times}|cpu=1,node=1|n1|{restarts}\n"


@pytest.mark.parametrize(
    ("exports", "gate"),
    [
        ([row(6, 0) + row(7, 500, 121)], ["unknown", 121]),
        ([row(6, 0) + row(7, 500, 121, restarts=0)], ["begin_time", 121]),
        ([row(6, 0) + row(7, 500, 121, restarts=1)], ["policy", 121]),
        ([row(6, 0) + row(7, 500, 120)], ["begin_time", 120]),
        ([row(8, 0) + row(7, 500, 121)], ["policy", 121]),
        ([row(900, 0, cluster="elm") + row(7, 500, 300)], ["begin_time", 300]),
        ([row(7, 400, state="PREEMPTED"), row(7, 500, 121)], ["policy", 121]),
        ([row(7, 400, state="PREEMPTED"), row(7, 500, 16)], ["policy", 16]),
    ],
    ids=["no sign", "never restarted", "restarted", "another length", "an older number", "another cluster's number",
         "an earlier export", "a site's own pause"],
)  # fmt: skip
def test_a_begin_time_is_a_requeues_pause_only_if_something_shows_a_requeue(lens, tmp_path, exports, gate):
    for number, rows in enumerate(exports):
        (path := tmp_path / f"sacct-{number}.txt").write_text(HEADER + rows)
        lens.run("ingest", path, "--tz", "UTC")
    assert lens.rows(GATES) == [gate]


def test_contiguous_from_a_script_is_kept_from_a_live_listing(lens, tmp_path):
    (live := tmp_path / "scontrol.txt").write_text(
        f"JobId=7 JobName=a UserId=ann(1) JobState=PENDING Reason=Resources SubmitTime={T} EligibleTime={T} "
        "StartTime=Unknown NodeList=(null) NumNodes=2 Contiguous=1\n"
    )
    (ended := tmp_path / "sacct.txt").write_text(HEADER + row(7, 0))
    lens.run("ingest", live, ended, "--tz", "UTC")
    [[state, placement]] = lens.rows("select state, placement from internal.attempts")
    assert (state, "--contiguous" in placement) == ("completed", True)
