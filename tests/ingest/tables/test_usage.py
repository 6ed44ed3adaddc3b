import json

import pytest

from waitlens.ingest.tables.usage import runs

T = 1_773_396_000
JOBS = f"id,gpus,hosts,submit,start,end\nbig,3,g1,{T},{T},{T + 7200}\nsmall,1,g1,{T},{T},{T + 7200}\n"
IDLE = f"select job_id, epoch(began_at) - {T}, epoch(ended_at) - {T}, gpus, is_mean from idle_spells order by all"


def percent(gpu, minute):
    """All four stall over the turn of the hour, and three for ten minutes more. A dip of two minutes is no stall."""
    return 0 if 50 <= minute < (70 if gpu == 0 else 80) or minute in (10, 11) else 90


READINGS = [(gpu, T + 60 * minute, percent(gpu, minute)) for gpu in range(4) for minute in range(120)]
LABELS = {"__name__": "DCGM_FI_DEV_GPU_UTIL", "Hostname": "g1", "pod": "dcgm-exporter-x", "namespace": "gpu"}
SERIES = [
    {
        "metric": LABELS | {"gpu": str(own)},
        "values": [[at, str(value)] for gpu, at, value in READINGS if gpu == own],
    }
    for own in range(4)
]
FORMS = {
    "table": "time,host,gpu,gpu_util\n" + "".join(f"{at},g1,{gpu},{value}\n" for gpu, at, value in READINGS),
    "shares": "ts,host,gpu,SM active\n"
    + "".join(f"{at},g1,{gpu},{value / 100}\n" for gpu, at, value in READINGS),
    "query": json.dumps({"status": "success", "data": {"resultType": "matrix", "result": SERIES}}),
    "text": "# HELP DCGM_FI_DEV_GPU_UTIL GPU utilization (in %).\n"
    + "".join(
        f'DCGM_FI_DEV_GPU_UTIL{{gpu="{gpu}",Hostname="g1"}} {value} {at}000\n' for gpu, at, value in READINGS
    ),
}
STALL = [["big", 3000, 4200, 3, False], ["big", 4200, 4800, 2, False], ["small", 3000, 4200, 1, False]]


@pytest.fixture
def load(lens, save):
    def loaded(*usage):
        files = (save(content, f"usage{number}") for number, content in enumerate(usage))
        lens.run("ingest", save(JOBS), save("node,gpus\ng1,4\n", "nodes.csv"), *files, "--tz", "UTC")
        return lens.rows(IDLE)

    return loaded


@pytest.mark.parametrize("form", FORMS)
def test_a_job_is_idle_only_on_as_many_gpus_as_must_have_been_its_own(load, form):
    assert load(FORMS[form]) == STALL


def test_sources_that_overlap_and_small_batches_change_nothing(load, lens, monkeypatch):
    monkeypatch.setattr(runs, "_READINGS_AT_ONCE", 100)
    assert load(FORMS["query"], FORMS["text"]) == STALL
    assert lens.rows("select count(*) from samples") == [[2 * 4 * 4]]


def test_a_stall_shows_in_its_jobs_swimlane(load, lens, tmp_path):
    load(FORMS["table"])
    lens.run("diagnose", "big", "--html", tmp_path / "job.html")
    assert "Up to 3 GPUs idle for 30m" in (tmp_path / "job.html").read_text()


def test_with_no_samples_nothing_is_idle(load):
    assert load() == []


def test_a_gap_in_the_readings_is_not_idle_time(load):
    minutes = (*range(10), *range(30, 40))
    table = "time,job_id,gpu_util\n" + "".join(f"{T + 60 * minute},small,0\n" for minute in minutes)
    assert load(table) == [["small", 0, 600, 1, False], ["small", 1800, 2400, 1, False]]


def test_a_nodes_mean_may_hide_one_busy_gpu(load):
    assert load("time,host,gpu_util\n" + "".join(f"{T + 60 * minute},g1,8\n" for minute in range(120))) == []


def test_a_jobs_mean_covers_its_time_at_work(load):
    assert load("任务编号,平均GPU利用率(%)\nbig,80\nsmall,3\n合计,83\n") == [["small", 0, 7200, 1, True]]


def test_a_query_that_is_cut_short_keeps_its_whole_series_and_says_so(load, lens):
    load(FORMS["query"][:-500])
    assert lens.rows("select count(distinct device) from samples") == [[3]]
    assert "cut short" in lens.rows("select reason from rejected_rows")[0][0]


def sacct(peaks):
    rows = ["JobID|Submit|Start|End|State|AllocTRES|NodeList|TRESUsageInMax"]
    for job, steps in enumerate(peaks, 1):
        life = f"{T}|{T}|{T + 900}|COMPLETED|cpu=1,gres/gpu=2,node=1|g{job}"
        rows += [f"{job}|{life}|", f"{job}.extern|{life}|"]
        used = (peak and f"cpu=00:00:01,gres/gpuutil={peak}" for peak in steps)
        rows += [f"{job}.{step}|{life}|{cell}" for step, cell in enumerate(used)]
    return rows


@pytest.mark.parametrize("apart", [False, True])
def test_on_slurm_a_job_is_idle_if_every_step_peaked_low(lens, save, apart):
    rows = sacct([("0", "4"), ("0", "200"), ("0", "")])
    cells = [row.split("|") for row in rows]
    files = [[row[:-1] for row in cells], [[row[0], row[-1]] for row in cells]] if apart else [cells]
    paths = (save("".join("|".join(row) + "\n" for row in file), f"sacct{len(file[0])}") for file in files)
    lens.run("ingest", *paths, "--tz", "UTC")
    assert lens.rows(IDLE) == [["1", 0, 900, 2, True]]


def test_a_slurm_that_only_ever_says_0_has_measured_nothing(lens, save):
    assert "0 in every step" in lens.attempt("ingest", save("\n".join(sacct([("0",), ("0",)])) + "\n")).err
    assert lens.rows(IDLE) == []


def test_a_series_with_broken_labels_costs_only_itself(load, lens):
    load(FORMS["query"].replace('"gpu": "3"', '"gpu" "3"'))
    assert lens.rows("select count(distinct device) from samples") == [[3]]
    assert lens.rows("select count(*) from rejected_rows") == [[1]]
