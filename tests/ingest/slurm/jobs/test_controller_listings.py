import pytest
from slurm_jobs import NINE, fixture, read_file

from waitlens.model.records import Event

MIDRUN = "slurm-planted/alt/midrun"


def test_jobcomp_agrees_with_sacct():
    accounting = read_file(fixture("slurm-oddities/logs/sacct.txt"))
    found = read_file(fixture("slurm-oddities/alt/jobcomp.log"))
    started = {attempt: wait for attempt, wait in found.waits.items() if wait is not None}
    assert (found.format, len(started)) == ("jobcomp", 17)
    assert started.items() <= accounting.waits.items()
    assert found.job("5201")["name"] == "a|b c"
    assert [job for job, requeued in found.rows("job_id", "requeued") if requeued] == ["5207", "5211"]


@pytest.mark.parametrize("name", ["scontrol-job.txt", "squeue-all.txt"])
def test_a_live_listing_gives_gates_and_requests_but_covers_no_period(name):
    found = read_file(fixture(f"{MIDRUN}/{name}"))
    gates = [found.job(job)["gate_cause"] for job in ("5213", "5216", "5217", "5218", "5206")]
    assert gates == ["user_hold", "approval", "begin_time", "dependency", None]
    assert found.job("5218")["depends_on"] == ["5214"]
    assert (found.job("5206")["gpus"], found.job("5206")["started_at"]) == (16, None)
    assert found.job("5202")["ended_at"] is None
    assert (found.facts.provides, found.rejected) == (set(), [])


def test_both_layouts_of_scontrol_agree(read):
    path = fixture(f"{MIDRUN}/scontrol-job.txt")
    one_line = path.read_text().replace("\n   ", " ")
    columns = ("job_id", "name", "state", "gpus", "started_at", "node_names")
    assert read(one_line).rows(*columns) == read_file(path).rows(*columns)


def test_a_name_or_comment_cannot_pose_as_a_field(read):
    found = read(
        "JobId=9 ArrayJobId=7 ArrayTaskId=1-2%1 JobName=my Account=x UserId=ada(5) Account=nlp JobState=PENDING "
        f"SubmitTime={NINE} NodeList= NumNodes=1 TresPerJob=gres/gpu:4 Comment=JobState=FAILED NumNodes=8\n"
        "JobId=10 JobName=cut UserId=ada(5)\n"
    )
    assert found.rows("job_id", "name", "tenant", "state", "nodes", "gpus") == [
        (task, "my Account=x", "nlp", "pending", 1, 4) for task in ("7_1", "7_2")
    ]
    assert [line for line, _ in found.rejected] == [2]


def test_squeue_with_chosen_columns_is_read_by_position(read):
    found = read(
        "JOBID    NAME      STATE     SUBMIT_TIME  START_TIME   NODELIST  REASON\n"
        f"1        my run    RUNNING   {NINE}   {NINE + 5}   gpu01     None\n"
        f"2        eval      PENDING   {NINE}   N/A                    Priority\n"
    )
    assert found.rows("name", "node_names", "reason") == [
        ("my run", ["gpu01"], None),
        ("eval", None, "Priority"),
    ]


def test_squeue_without_submit_times_adds_reasons_but_no_jobs():
    found = read_file(fixture(f"{MIDRUN}/squeue-long.txt"))
    assert not found.waits
    assert ("5224", "ReqNodeNotAvail, May be reserved for other job") in found.rows(
        "job_id", "detail", kind=Event
    )
    assert "squeue -a -o %all" in found.facts.remarks[0]


@pytest.mark.parametrize("name", ["squeue.txt", "sprio.txt"])
def test_a_table_without_a_time_asks_for_one(name):
    found = read_file(fixture(f"{MIDRUN}/{name}"))
    assert not found.rows("job_id", kind=Event)
    assert "--as-of" in found.facts.remarks[0]


def test_sprio_tells_what_a_priority_is_made_of():
    found = read_file(fixture(f"{MIDRUN}/sprio.txt"), as_of=NINE)
    first = found.rows("job_id", "happened_at", "value", "factors", kind=Event)[0]
    assert first == ("5206", NINE, 8000, '{"qos": 8000}')


def test_a_stray_pipe_in_squeues_headings_is_no_delimiter(read):
    found = read(f"JOBID  STATE    SUBMIT_TIME  START_TIME  |\n1      PENDING  {NINE}   N/A\n")
    assert found.rows("job_id", "state") == [("1", "pending")]


def test_squeue_of_several_clusters():
    found = read_file(fixture("cases/48-squeue-two-clusters.txt"))
    assert found.rows("cluster", "job_id") == [("east", "4801"), ("east", "4802"), ("west", "4801")]


def test_squeue_whose_columns_touch_keeps_long_names_and_no_cut_request():
    found = read_file(fixture("cases/51-squeue-columns-touch.txt"))
    assert found.rows("name", "owner", "gpus") == [
        ("my first run", "vision1", None),
        ("pretrain-large-model", "nlp1", None),
        ("eval", "eval1", None),
    ]


def test_squeue_of_26_05_shows_no_job_as_exclusive():
    found = read_file(fixture("slurm-26.05-oddities/alt/squeue-final.txt"))
    assert found.column("exclusive") == [None] * 23


def shown(words):
    return (
        f"JobId=1 JobName=a UserId=ada(5) {words} Priority=9 JobState=PENDING Reason=Priority SubmitTime={NINE} "
        f"EligibleTime={NINE} LastSchedEval={NINE + 50} Partition=gpu ReqNodeList=(null) NodeList= NumNodes=2 "
        "NumTasks=4 ReqTRES=cpu=4,mem=16G,node=2\n"
    )


@pytest.mark.parametrize(
    ("words", "columns", "values"),
    [
        ("OverSubscribe=NO", "exclusive", (True,)),
        ("OverSubscribe=NO Exclusive=NO", "exclusive", (None,)),
        ("OverSubscribe=NO Exclusive=NODE", "exclusive", (True,)),
        ("OverSubscribe=USER", "exclusive exclusive_owner", (None, True)),
        (
            "Reason=launch_failure_limit_exceeded_requeued_held",
            "gate_cause gate_why",
            ("approval", "held_after_failure"),
        ),
        ("Reason=user_env_retrieval_failed_requeued_held", "gate_cause", ("approval",)),
        ("Reason=something_new Priority=0", "gate_cause", ("approval",)),
        ("Reason=Job's_account_not_permitted_to_use_this_partition_(x)", "gate_why", ("not_permitted",)),
        ("JobState=EXPEDITING", "state", ("pending",)),
        ("QOS=high,normal", "qos other_qos", ("high", ["normal"])),
        ("Nice=-50 AccrueTime=Unknown", "nice ages", (-50, False)),
        (f"StartTime={NINE + 900}", "started_at expected_at priority_at", (None, NINE + 900, NINE + 50)),
        ("TresPerTask=cpu=1,gres/gpu:a100=2", "gpus gpu_model", (8, "a100")),
        ("TresPerNode=gres/gpu:1,gres/nvme:2 Licenses=a:3", "resources", ('{"license:a": 3, "nvme": 4}',)),
        ("Prefer=ib MinMemoryNode=0", "prefers grown_by request_complete", (["ib"], ["all_memory"], True)),
        ("Features=a*1", "request_complete", (None,)),
    ],
)
def test_what_a_live_job_shows(read, words, columns, values):
    assert read(shown(words)).rows(*columns.split()) == [values]


def test_jobcomp_says_unknown_for_no_project_and_a_project_may_have_that_word(read):
    line = fixture("slurm-oddities/alt/jobcomp.log").read_text().splitlines()[0] + "\n"
    lines = (line.replace("WcKey=", f"WcKey={key}") for key in ("unknown", "unknown-lab"))
    assert read("".join(lines)).column("project") == [None, "unknown-lab"]
