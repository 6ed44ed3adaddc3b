import pytest

T = 1_773_396_000
NEVER = 4294967294
TITLES = (
    "job_db_inx deleted account id_job id_array_job id_array_task id_user job_name nodelist partition priority state "
    "timelimit time_submit time_eligible time_start time_end tres_req tres_alloc work_dir"
)
ROWS = [
    (1, 0, "nlp", 10, 0, NEVER, 2001, "a", "gpu[01-02]", "gpu", 5, 3, 60, T, T, T + 89, T + 900,
     "1=8,2=64000,4=2,1001=4", "1=8,2=64000,4=2,1001=4,1002=4", "/home/a"),
    (2, 0, "nlp", 11, 0, NEVER, 2001, "b", "None assigned", "gpu", 5, 4, 60, T, T, T + 50, T + 50,
     "1=1,4=1,1001=1", "", "/home/a"),
    (3, 0, "cv", 13, 12, 1, 2002, "c", "cpu01", "cpu", 5, 6, 1, T, T, T + 5, T + 65, "1=2,4=1", "1=2,4=1", "/"),
    (4, 0, "cv", 14, 0, NEVER, 2002, "d", "gpu01", "gpu", 5, 1032, 60, T, T, T + 10, T + 100,
     "1=1,4=1,1001=2", "1=1,4=1,1001=2", "/"),
    (5, 0, "cv", 14, 0, NEVER, 2002, "d", "gpu01", "gpu", 5, 5, 60, T + 100, T + 100, T + 130, T + 200,
     "1=1,4=1,1001=2", "1=1,4=1,1001=2", "/"),
    (6, 0, "cv", 15, 0, NEVER, 2002, "e", "None assigned", "gpu", 5, 0, 60, T + 800, T + 800, 0, 0,
     "1=1,4=1,1001=8", "", "/"),
    (7, 1, "cv", 16, 0, NEVER, 2002, "deleted", "gpu01", "gpu", 5, 3, 60, T, T, T, T + 1, "1=1", "1=1", "/"),
]  # fmt: skip
TABLE = [TITLES.split(), *([*map(str, row)] for row in ROWS)]
BATCH = "".join("\t".join(row) + "\n" for row in TABLE)
RULING = "+----+----+\n"
BOXED = RULING + "".join(
    f"| {' | '.join(row)} |\n" + RULING * (row in (TABLE[0], TABLE[-1])) for row in TABLE
)
GPUS = "select gpus from jobs order by job_id"


@pytest.mark.parametrize("export", [BATCH, BOXED], ids=["mysql -B", "mysql -t"])
def test_states_are_read_by_their_numbers_and_gpus_are_unknown(lens, save, export):
    said = lens.attempt("ingest", save(export), "--tz", "UTC").err
    assert lens.rows("select job_id, state, attempts, wait_seconds, cpus, gpus from jobs order by 1") == [
        ["10", "completed", 1, 89, 8, None],
        ["11", "cancelled", 1, 50, 1, None],
        ["12_1", "timeout", 1, 5, 2, None],
        ["14", "failed", 2, 40, 1, None],
        ["15", "pending", 1, 100, 1, None],
    ]
    assert lens.rows("select job_id from jobs where started_at is null order by 1") == [["11"], ["15"]]
    assert lens.rows("from rejected_rows") == []
    assert "1001 and 1002" in said
    assert "show tres" in " ".join(said.split())


@pytest.mark.parametrize(
    "names",
    [
        "creation_time\tdeleted\tid\ttype\tname\n1\t0\t1\tcpu\t\n1\t0\t1001\tgres\tgpu\n1\t0\t1002\tgres\tgpu:a100\n",
        "Type|Name|ID\ncpu||1\ngres|gpu|1001\ngres|gpu:a100|1002\n",
    ],
    ids=["tres_table", "sacctmgr"],
)
def test_the_names_of_tres_give_jobs_that_are_already_loaded_their_gpus(lens, save, names):
    lens.run("ingest", save(BATCH), "--tz", "UTC")
    lens.run("ingest", save(names, "tres.txt"))
    assert lens.rows(GPUS) == [[4], [1], [0], [2], [8]]


def test_a_map_can_name_the_id_of_gpus(lens, save):
    lens.run("ingest", save(BATCH), "--map", save('[tres]\n1001 = "gres/gpu"', "map.toml"), "--tz", "UTC")
    assert lens.rows(GPUS) == [[4], [1], [0], [2], [8]]


def test_an_amount_in_foreign_digits_costs_only_itself(lens, save):
    lens.run("ingest", save(BATCH.replace("1=2,4=1", "1=٢,4=1")), "--tz", "UTC")
    assert lens.rows("select job_id, cpus from jobs order by 1")[:3] == [["10", 8], ["11", 1], ["12_1", None]]
