import json

import pytest
from slurm_jobs import NINE, PENDING, fixture, read_file, sacct

from waitlens.ingest.slurm.jobs.reasons import read_reason
from waitlens.model.records import Event, Holding, Note


def test_three_spellings_of_never_ran():
    found = read_file(fixture("cases/03-never-started.sacct"))
    assert list(found.waits.values()) == [None, None, None, 60]
    assert found.rows("ended_by", "time_limit")[0] == ("uid 5001", None)


def test_the_delay_after_a_requeue_is_policy():
    found = read_file(fixture("cases/04-requeued.sacct"))
    assert found.rows("requeued", "gate_cause") == [(True, None), (True, "policy"), (None, "policy")]


def test_a_requeue_shows_even_without_its_earlier_row():
    found = read_file(fixture("slurm-planted/alt/sacct-no-duplicates.txt"))
    assert [found.job(job)["gate_cause"] for job in ("5230", "5217")] == ["policy", "begin_time"]


@pytest.mark.parametrize(("later", "requeued"), [(600, True), (90 * 86_400, None)])
def test_an_id_that_comes_back_months_later_is_another_job(read, later, requeued):
    again = dict.fromkeys(("Submit", "Eligible", "Start", "End"), NINE + later)
    assert read(sacct({"State": "PREEMPTED"}, again)).column("requeued") == [requeued, None]


def test_a_full_throttle_holds_an_arrays_pending_tasks():
    found = read_file(fixture("cases/07-array-ranges.sacct"))
    assert found.column("job_id") == [f"701_{task}" for task in (0, 1, 2, 3, 4, 5, 8, 10, 11, 12)]
    assert found.column("gate_cause") == [None, None, *["policy"] * 8]
    assert set(found.rows("array_id", "array_limit")) == {("701", 2)}


def test_a_large_array_is_listed_in_full(read):
    assert len(read(sacct(PENDING | {"JobID": "1_[1-30000]"})).waits) == 30_000


def test_a_heterogeneous_job_is_one_job_with_unequal_parts():
    found = read_file(fixture("cases/06-heterogeneous.sacct"))
    assert found.rows("job_id", "gpus", "nodes", "queue") == [("601", 16, 3, "gpu")]
    assert [(part["count"], part["gpus"]) for part in json.loads(found.job("601")["parts"])] == [
        (1, 0),
        (2, 8),
    ]
    assert found.rows("node", "gpus", kind=Holding) == [("cpu01", 0), ("gpu01", 8), ("gpu02", 8)]


def test_clock_changes_are_resolved_with_the_zone():
    found = read_file(fixture("cases/08-daylight-saving.sacct"), zone="Europe/Berlin")
    assert list(found.waits.values()) == [1200, 10_800, 600]


def test_without_the_zone_a_backward_wait_is_flagged_and_never_negative():
    found = read_file(fixture("cases/08-daylight-saving.sacct"))
    assert min(found.waits.values()) == 0
    assert found.rows("job_id", "kind", kind=Event) == [("801", "clock_fault")]
    assert "--tz" in found.facts.remarks[0]


def test_a_request_that_understates_is_corrected_by_the_allocation():
    found = read_file(fixture("slurm-oddities/logs/sacct.txt"))

    def of(job, *columns):
        return [found.job(job)[column] for column in columns]

    assert of("5204", "nodes", "gpus", "flexible") == [2, 12, True]
    assert of("5218", "gpus", "held_gpus", "exclusive") == [1, 8, True]
    assert of("5215", "gpus", "gpu_model", "queue", "other_queues") == [8, "a100", "pod2", ["pod4"]]


@pytest.mark.parametrize(
    ("line", "column", "value"),
    [
        ("sbatch -J x -w gpu[01-02] -x gpu09 a.sh", "requires", ["node=gpu01|node=gpu02", "!node=gpu09"]),
        ("sbatch --nodelist=gpu01 a.sh", "requires", None),  # its second node may be any
        ("sbatch --exclusive a.sh", "exclusive", True),
        ("sbatch --exclusive=user a.sh", "exclusive", None),
        ("sbatch -N 2-4 a.sh", "flexible", True),
        ("sbatch --gpus 16 a.sh", "flexible", True),
        ("sbatch --parsable -d afterok:7:8_1+5,singleton a.sh", "depends_on", ["7", "8_1"]),
        ("sbatch -N 2-4 --gres=gpu:8 a.sh", "flexible", False),  # each further node would bring GPUs
        ("sbatch -N 2-4 --gres=gpu:8 a.sh", "as_typed", '{"most_nodes": 4}'),
        ("sbatch -n 4 --gpus-per-task=a100:2 a.sh", "gpus", 8),
        ("sbatch --nice --mem=0 a.sh", "nice", 100),
        ("sbatch --mem=0.5G a.sh", "grown_by", None),
        ("sbatch -d after:7 a.sh", "gate_why", "parent_start"),
        ("sbatch -d aftercorr:7 a.sh", "depends_on", ["7"]),  # it is no task itself
        ("sbatch -H a.sh", "gate_cause", "user_hold"),
        ("sbatch --begin=now+1hour a.sh", "gate_cause", "begin_time"),
        ("sbatch -a 0-9%3 a.sh", "gate_cause", "policy"),
        ("sbatch a.sh --hold", "gate_cause", "unknown"),  # the script's own option
        ("sbatch --wrap python -b 64", "gate_cause", "unknown"),
    ],
)
def test_the_submit_line_tells_what_was_asked(read, line, column, value):
    job = PENDING | {"Eligible": "Unknown", "NNodes": 2, "SubmitLine": line}
    assert read(sacct(job)).column(column) == [value]


def test_the_submit_line_is_not_stored(lens, tmp_path):
    export = tmp_path / "sacct.txt"
    export.write_text(sacct({"SubmitLine": "sbatch --export=TOKEN=hunter2 a.sh"}) + "2|hunter2\n")
    lens.run("ingest", export, "--tz", "UTC")
    assert b"hunter2" not in lens.db.read_bytes()


@pytest.mark.parametrize(
    ("written", "clauses"),
    [
        ("a&(b|c)", ["a", "b|c"]),
        ("[a|b]", ["a|b"]),
        ("a,b", ["a", "b"]),
        ("a*2&b", ["b"]),
        ("[a*1&b*2]", None),
        ("(a&b)|c", ["a|c", "b|c"]),
        ("[(a&b)*2&c*1]&d", ["d"]),
    ],
)
def test_constraints_become_clauses(read, written, clauses):
    assert read(sacct({"Constraints": written})).column("requires") == [clauses]


@pytest.mark.parametrize(("delay", "gate"), [(2, None), (30, "dependency")])
def test_an_eligible_time_just_after_submit_is_no_gate(read, delay, gate):
    assert read(sacct({"Eligible": NINE + delay, "Reason": "Dependency"})).column("gate_cause") == [gate]


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        *(("AssocGrpGRES", "quota"), ("QOSMaxGRESPerUser", "quota"), ("MaxCpuPerAccount", "quota")),
        *(
            ("QOSMaxJobsPerUserLimit", "policy"),
            ("AssocGrpJobsLimit", "policy"),
            ("QOSMaxGRESPerJob", "policy"),
        ),
        *(("PartitionTimeLimit", "policy"), ("BadConstraints", "infeasible"), ("Reservation", "reservation")),
        *(("Resources", None), ("Priority", None), ("ReqNodeNotAvail, Reserved for maintenance", None)),
        *(("TimeLimit", None), ("Licenses", "license"), ("Reservation_demo_was_deleted", "policy")),
        ("Job's_QOS_not_permitted_to_use_this_partition_(gpu_allows_high_not_normal)", "policy"),
    ],
)
def test_only_some_reasons_state_a_cause(reason, cause):
    assert read_reason(reason)[0] == cause


def test_an_export_of_everything_covers_its_whole_period():
    found = read_file(fixture("slurm-planted/logs/sacct.txt"))
    assert (found.facts.provides, found.facts.cluster) == ({"jobs"}, "birch")
    assert found.facts.covered_from == min(found.column("submitted_at"))


def test_an_export_cut_by_a_start_time_covers_from_its_first_end(read):
    survivors = [{"JobID": n, "Submit": NINE - 9000 + n} for n in (1, 40, 90)]
    later = {"Submit": NINE + 700, "Eligible": NINE + 700, "Start": NINE + 700, "End": NINE + 800}
    found = read(sacct(*survivors, *(later | {"JobID": n} for n in range(100, 130))))
    assert found.facts.covered_from == NINE + 600


def test_one_users_jobs_do_not_cover_the_cluster(read):
    found = read(sacct(*({"JobID": n} for n in range(1, 500, 10))))
    assert not found.facts.provides
    assert "sacct -a" in found.facts.remarks[0]


def test_a_job_that_started_waited_in_every_partition_that_it_listed(read):
    listed, moved = (
        {"JobID": n, "Partition": p, "SubmitLine": "sbatch -p a,b x"} for n, p in ((1, "b"), (2, "c"))
    )
    assert read(sacct(listed, moved)).rows("queue", "other_queues") == [("b", ["a"]), ("c", [])]


def steady(count, **changes):
    """A job a minute, each of which runs for an hour."""
    times = (
        {"Submit": at, "Eligible": at, "Start": at, "End": at + 3600}
        for at in range(NINE, NINE + 60 * count, 60)
    )
    return [{"JobID": n, **each, **changes} for n, each in enumerate(times, 1)]


@pytest.mark.parametrize("is_cut", [True, False])
def test_an_export_cut_by_end_is_known_to_lack_the_open_jobs(read, is_cut):
    jobs = steady(300)
    jobs[-1]["End"] = cut = jobs[-1]["Start"] + 1
    found = read(sacct(*(job for job in jobs if job["End"] <= cut or not is_cut)))
    assert (("only_ended_jobs",) in found.rows("kind", kind=Note)) == is_cut


@pytest.mark.parametrize(("per_minute", "has_aged"), [(1, True), (0, False), (-1, False)])
def test_priorities_that_follow_the_wait_have_aged(read, per_minute, has_aged):
    jobs = steady(50)
    for job in jobs:
        minutes = job["JobID"] * 17 % 50
        job |= {"Start": job["Submit"] + 60 * minutes, "Priority": 1000 + per_minute * minutes}
    found = read(sacct(*jobs))
    assert found.column("priority_at") == (found.column("started_at") if has_aged else [None] * 50)


def test_a_forecast_is_not_the_latest_time(read):
    assert read(sacct(PENDING | {"Eligible": NINE + 9999})).facts.latest == NINE


def test_planned_dates_an_export_that_has_no_state(read):
    text = f"JobID|Submit|Eligible|Start|End|Planned\n1|{NINE}|{NINE}|Unknown|Unknown|02:00:00\n"
    assert read(text).facts.latest == NINE + 7200
