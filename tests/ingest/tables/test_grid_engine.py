from pathlib import Path

import pytest

T = 1_773_396_000


def record(job, start, end, request, slots=1, failed=0, status=0, task=0, inner="NONE", scale=1):
    submit, start, end = (time and time * scale for time in (T, start and T + start, end and T + end))
    return (
        f"gpu.q:gpu01:staff:ana:train:{job}:sge:0:{submit}:{start}:{end}:{failed}:{status}:{'0:' * 18}"
        f"vision:defaultdepartment:{'smp' if slots > 1 else 'NONE'}:{slots}:{task}:0.0:0.0:0.0:"
        f"{request}:0.000:{inner}:0:0:0\n"
    )


@pytest.mark.parametrize("scale", [1, 1000], ids=["seconds", "milliseconds"])
def test_runs_become_jobs(lens, save, scale):
    records = [
        record(1, 90, 690, "-l h_rt=600,gpu=2", failed=37, status=137, scale=scale),
        record(2, 10, 20, "-l gpu=1", failed=25, task=3, scale=scale),
        record(2, 50, 80, "-l gpu=1", task=3, scale=scale),
        record(3, 5, 9, "-pe smp 4", slots=4, status=1, scale=scale),
        record(3, 6, 8, "-pe smp 4", slots=4, inner="1.gpu01", scale=scale),
    ]
    lens.run("ingest", save(f"# Version: 8.1.9\n{''.join(records)}gpu.q:cut\n", "accounting"))
    assert lens.rows(
        "select job_id, tenant, state, attempts, wait_seconds, cpus, gpus from jobs order by 1"
    ) == [
        ["1", "vision", "timeout", 1, 90, 1, 2],
        ["2.3", "vision", "completed", 2, 40, 1, 1],
        ["3", "vision", "failed", 1, 5, 4, 0],
    ]
    assert lens.rows("select line from rejected_rows") == [[7]]


def test_the_gpus_of_a_parallel_job_are_unknown_until_a_map_says_what_they_are_for(lens, save):
    accounting = save(record(1, 5, 9, "-l gpu=2 -pe smp 4", slots=4), "accounting")
    assert "gpus_per" in Path(lens.json("ingest", accounting)["map_file"]).read_text()
    assert lens.rows("select gpus from jobs") == [[None]]
    lens.run("ingest", accounting, "--map", save('[grid_engine]\ngpus_per = "slot"', "map.toml"))
    assert lens.rows("select gpus from jobs") == [[8]]
