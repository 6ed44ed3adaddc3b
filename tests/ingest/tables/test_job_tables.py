import io
import json
from zoneinfo import ZoneInfo

import polars as pl
import pytest
import xlsxwriter

from waitlens.ingest.facts import Facts
from waitlens.ingest.source import Options, Source
from waitlens.ingest.tables.family import FAMILY
from waitlens.model.errors import WaitlensError
from waitlens.model.records import Attempt, Note, Rejected

TEN = 1_773_396_000  # 2026-03-13 10:00:00 UTC
HEADER = "job_id,tenant,gpus,cpus,submit_time,start_time,end_time,state\n"
FIRST = "1,视觉,8,1.5,2026-03-13 10:00:00,2026-03-13 10:20:00,2026-03-13 14:00:00,COMPLETED\n"
SECOND = "2,nlp,1024,4,2026-03-13 11:00:00,,,PENDING\n"
CLEAN = HEADER + FIRST + SECOND
FIELDS = ("job_id", "tenant", "gpus", "cpus", "submitted_at", "started_at", "ended_at", "state")
JOBS = [
    ("1", "视觉", 8, 1.5, TEN, TEN + 1200, TEN + 14_400, "completed"),
    ("2", "nlp", 1024, 4, TEN + 3600, None, None, "pending"),
]


@pytest.fixture
def read(save):
    """What the reader that claims this content makes of it, or None."""

    def facts_of(content, column_map=None, **options):
        map_file = column_map and save(column_map, "map.toml")
        source, facts = Source(save(content), "jobs.csv", Options(map_file=map_file, **options)), Facts()
        for reader in FAMILY.readers:
            if reader.claims(source):
                reader.read(source, facts)
                return facts
        return None

    return facts_of


def rows(facts, *fields):
    return facts.frame(Attempt).select(fields or FIELDS).rows()


def rejected(facts):
    return facts.frame(Rejected).select("line", "reason").sort("line").rows()


def workbook():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        book.add_worksheet("Notes").write(0, 0, "Nothing here")
        sheet = book.add_worksheet("Jobs")
        sheet.write(1, 0, "Jobs of March")
        pl.read_csv(CLEAN.encode(), try_parse_dates=True).write_excel(book, sheet, position="B4")
    return content.getvalue()


def parquet():
    content = io.BytesIO()
    table = pl.read_csv(CLEAN.encode(), try_parse_dates=True)
    table.with_columns(pl.col(pl.Datetime).dt.convert_time_zone("Asia/Shanghai")).write_parquet(content)
    return content.getvalue()


SPELLINGS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("1.5", "1,5").replace("1024", "1.024"),
    "grouped thousands": CLEAN.replace("1024", '"1,024"'),
    "title, blanks and total": f"Jobs, March\n\n{HEADER}\n{FIRST},,,,,,,\n{HEADER}{SECOND}Total,,1032,5.5,,,,\n",
    "other case": "Job ID,TENANT,GPUs,CPUs,SubmitTime,Start Time,end-time,Status\n" + FIRST + SECOND.lower(),
    "chinese": (
        "任务ID,租户,卡数,核数,提交时间,开始时间,结束时间,状态\n"
        + FIRST.replace("COMPLETED", "成功").replace(",8,", ",８,")
        + SECOND.replace(",,,PENDING", ",-,-,排队中")
    ).encode("gb18030"),
    "padded titles": "id_job,team_name,# GPUs,cores_req,Queued On,Job Start Time,end_ts,job_status\n"
    + FIRST
    + SECOND,
    "padded chinese": "作業ID,所属团队,申请GPU数,核数,任务提交时间,實際開始時間,任务结束时间,状态\n"
    + FIRST
    + SECOND,
    "two languages": HEADER.replace("tenant", "租户 (Tenant)").replace("end_time", "End/结束时间")
    + FIRST
    + SECOND,
    "markdown": "".join(
        f"| {row} |\n"
        for row in (HEADER + "---," * 7 + ":-:\n" + FIRST + SECOND).replace(",", "|").split("\n")[:-1]
    ),
    "utf-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "ids as floats": HEADER + FIRST.replace("1,", "1.0,", 1) + SECOND.replace("2,", "2.0,", 1),
    "xlsx": workbook(),
    "parquet": parquet(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_gives_the_same_jobs(read, spelling):
    facts = read(SPELLINGS[spelling])
    assert (rows(facts), rejected(facts)) == (JOBS, [])


@pytest.mark.parametrize(
    "written",
    [
        *(
            "2026-03-13T10:00:00Z",
            "2026-03-13 18:00:00+08:00",
            "2026-03-13T05:00:00.250-0500",
            "2026/3/13 10:00",
        ),
        *("13.03.2026 10:00", "3/13/26 10:00 AM", "13 Mar 2026 10:00:00", "Fri Mar 13 10:00:00 UTC 2026"),
        *("March 13th, 2026 6:00 PM GMT+8", "2026年3月13日 上午10时00分", "2026-03-13 18:00:00 +0800 CST"),
        *(
            "20260313100000",
            "20260313T100000Z",
            "1773396000",
            "1773396000000",
            "1.773396E+9",
            "46094.4166667",
        ),
    ],
)
def test_spellings_of_a_time(read, written):
    assert rows(read(f'id,submit,wait\n1,"{written}",60\n'), "submitted_at", "started_at") == [
        (TEN, TEN + 60)
    ]


@pytest.mark.parametrize(
    "written", ["5400", "1:30", "01:30:00", "1h 30m", "1.5h", "90分钟", "0-01:30:00", "0 days 01:30:00"]
)
def test_spellings_of_a_duration(read, written):
    assert rows(read(f"id,submit,duration\n1,{TEN},{written}\n"), "run_seconds", "started_at") == [
        (5400, None)
    ]


@pytest.mark.parametrize("written", ["8", "8卡", "A100*8", "8 x H100", "gpu:a100:8"])
def test_spellings_of_a_gpu_count(read, written):
    assert rows(read(f"id,submit,wait,gpu\n1,{TEN},0,{written}\n"), "gpus") == [(8,)]


@pytest.mark.parametrize(
    ("zone", "hours"), [(" (UTC)", 0), (" (UTC+8)", 8), ("（北京时间）", 8), (" GMT-03:30", -3.5)]
)
def test_a_zone_in_a_title_overrules_the_flag(read, zone, hours):
    facts = read(f"id,submit{zone},wait\n1,2026-03-13 10:00,0\n", zone=ZoneInfo("Europe/Berlin"))
    assert rows(facts, "submitted_at") == [(TEN - hours * 3600,)]


def test_titles_that_only_share_a_word_with_a_usual_one_are_left_alone(read):
    facts = read(
        f"id,submit,wait,gpu_time,gpu_util,cpu_hours,completed,end_status\n1,{TEN},5,99,97,3,yes,7\n"
    )
    assert rows(facts, "gpus", "cpus", "ended_at") == [(None, None, None)]


def test_time_limits_are_minutes_where_seconds_would_be_overrun(read):
    table = f"id,submit,duration,timelimit\n1,{TEN},3000,60\n2,{TEN},50,4294967295\n"
    assert rows(read(table), "time_limit") == [(3600,), (None,)]
    assert 'time_limit = "timelimit" in min' in read(table).remarks[0]
    assert rows(read(table.replace(",3000,", ",70,")), "time_limit")[0] == (60,)


def test_ids_lose_a_spreadsheets_separators_and_a_total_is_no_job(read):
    facts = read('id,submit,wait\n"2,000",10,0\n"10,120,170",20,0\nTotal,30,0\n')
    assert rows(facts, "job_id") == [("2000",), ("10120170",)]


def test_an_accent_is_one_letter_however_it_is_stored(read):
    assert rows(read(f"id,team,submit,wait\n1,vide\u0301o,{TEN},0\n"), "tenant") == [("vidéo",)]


def test_units_in_titles_or_in_a_row_below_them(read):
    titled = read(f"id,submit,运行时长(分钟),Memory (GB)\n1,{TEN},2,3\n")
    below = read(f"id,submit,duration,memory\n,,(min),GB\n1,{TEN},2,3\n")
    assert (
        rows(titled, "run_seconds", "memory_mb") == rows(below, "run_seconds", "memory_mb") == [(120, 3072)]
    )


def test_an_ambiguous_date_names_its_line_and_the_flag(read):
    table = "id,submit,wait\n1,03/04/2026 10:00,0\n"
    with pytest.raises(
        WaitlensError, match=r"line 2: the date 03/04/2026 10:00 is ambiguous.*--date-order dmy"
    ):
        read(table)
    [[april]], [[march]] = (rows(read(table, date_order=order), "submitted_at") for order in ("dmy", "mdy"))
    assert (april - TEN, march - TEN) == (21 * 86_400, -9 * 86_400)
    assert rows(read(table + "2,13/04/2026 10:00,0\n"), "submitted_at")[0] == (april,)


def test_a_wait_across_the_repeated_hour_is_not_negative(read):
    facts = read("id,submit,start\n1,2026-10-25 02:50,2026-10-25 02:10\n", zone=ZoneInfo("Europe/Berlin"))
    [(submitted, started)] = rows(facts, "submitted_at", "started_at")
    assert started - submitted == 1200


def test_each_bad_row_is_rejected_with_its_line_and_costs_no_other(read):
    bad = [
        FIRST.replace("10:20:00", "soon"),
        FIRST.replace("10:20:00", "09:00:00"),
        FIRST.replace("视觉", "a,b"),
        FIRST.replace("视觉", '"open'),
    ]
    facts = read(HEADER + "".join(bad) + FIRST + SECOND + FIRST[:45])
    assert rows(facts) == JOBS
    said = ["not a time", "starts before", "9 cells", "never closed", "ends in the middle"]
    assert [line for line, _ in rejected(facts)] == [2, 3, 4, 5, 8]
    assert all(words in reason for words, (_, reason) in zip(said, rejected(facts), strict=True))
    assert facts.used + facts.skipped + facts.rejected == 8


def test_the_chosen_columns_are_told(read):
    remark = read(SPELLINGS["chinese"]).remarks[0]
    assert 'gpus = "卡数"' in remark


def test_queue_is_the_wait_in_the_helios_and_acme_layouts(read):
    facts = read(
        "job_id,user,vc,gpu_num,node_num,mem_per_pod_GB,state,submit_time,start_time,end_time,duration,queue\n"
        "7,u1,vcA,16,2,100,NODE_FAIL,2026-03-13 10:00:00,2026-03-13 10:00:32,2026-03-13 10:01:32,60,32\n"
    )
    assert rows(facts, "tenant", "queue", "gpus", "memory_mb", "state") == [
        ("vcA", None, 16, 204_800, "failed")
    ]


def test_alibaba_layouts_count_from_the_start_of_the_trace(read):
    pods = read(
        "name,cpu_milli,memory_mib,num_gpu,gpu_milli,pod_phase,creation_time,deletion_time,scheduled_time\n"
        "p0,1500,64,1,460,Running,0,900,0\np1,500,64,0,0,Pending,50,70,\n"
    )
    assert rows(pods, "job_id", "cpus", "started_at", "state") == [
        ("p0", 1.5, 0, "completed"),
        ("p1", 0.5, None, "cancelled"),
    ]
    spot = read("job_name,organization,gpu_request,worker_num,submit_time,duration\n9,3,2,16,400,60\n")
    assert rows(spot, "gpus", "nodes", "submitted_at", "run_seconds") == [(32, 16, 400, 60)]


def test_a_map_gives_titles_units_states_and_the_origin(read):
    column_map = """origin = 2026-03-13T10:00:00
        [jobs]\njob_id = "Run"\nsubmitted_at = "Asked"\nwait_seconds = "Idle"\ngpus = "Share"
        [units]\ntimes = "ms"\nwait_seconds = "min"\ngpus = "percent"
        [states]\n7 = "failed"
    """
    facts = read("Run,Asked,Idle,Share,state\nr1,5000,2,150,7\n", column_map)
    assert rows(facts, "submitted_at", "started_at", "gpus", "state") == [(TEN + 5, TEN + 125, 2, "failed")]


@pytest.mark.parametrize(
    ("column_map", "said"),
    [
        ('[jobs]\nsubmited_at = "x"', "Did you mean submitted_at"),
        ('[job]\ngpus = "x"', "Did you mean jobs"),
        ('gpus = "x"', r"belongs under a \[jobs\]"),
        ('[jobs]\ntenant = "tennant"', 'no column "tennant".*Did you mean tenant'),
        ('[units]\nrun_seconds = "weeks"', "line 2: units.run_seconds cannot be 'weeks'. Use one of ns"),
        ('[pool]\ngpus = "many"', "whole number"),
        ("gpus: x", "map.toml is not valid TOML"),
    ],
)
def test_a_wrong_map_is_refused_with_the_way_out(read, column_map, said):
    with pytest.raises(WaitlensError, match=said):
        read(CLEAN, column_map)


@pytest.mark.parametrize(
    "content",
    [
        "JobID|Submit|Start|End\n1|2026-03-13T10:00:00|2026-03-13T10:00:00|Unknown\n",
        "Dear all, the job, as we said, may start late.\n",
        "# Notes\nEach team, as agreed, has a GPU quota,\nwhich was 8, then 16.\nAsk us.\nThanks.\nBye.\n",
        "def node(name, gpus, memory):\n    return make(node=name, gpus=8)\n\n\nnode(1)\nnode(2)\n",
        "step,loss,time\n1,2.5,1773396000\n",
        "timestamp,node,gpu,temperature\n1773396000,a1,0,67\n",
        "name,cpu_milli,memory_mib,num_gpu,gpu_milli\npod-0,4000,64,1,1000\n",
        "Tracked = billing,cpu,mem,node\n",
        "1 " * 30,
        "date,visits,sales,total\n2026-03-13,1,2,3\n",
        b"PK\x03\x04 not a workbook",
        "",
    ],
)
def test_other_files_are_not_claimed(read, content):
    assert read(content) is None


@pytest.mark.parametrize("kind", ["parquet", "xlsx"])
def test_a_cut_binary_table_is_refused_in_a_sentence(read, kind):
    with pytest.raises(WaitlensError, match=r"jobs\.csv is damaged"):
        read(SPELLINGS[kind][:-200])


def test_overlapping_exports_do_not_double_and_the_newer_wins(lens, save):
    started = SECOND.replace(",,,PENDING", ",2026-03-13 15:00:00,,RUNNING")
    lens.run("ingest", save(HEADER + FIRST + FIRST + started, "new.csv"), "--tz", "UTC")
    lens.run("ingest", save(CLEAN, "old.csv"), "--tz", "UTC")
    jobs = lens.rows("select job_id, state, wait_seconds from jobs order by 1")
    assert jobs == [["1", "completed", 1200], ["1", "completed", 1200], ["2", "running", 14_400]]


def test_a_row_after_a_preempted_one_is_its_next_attempt(lens, save):
    table = f"id,gpus,submit,start,end,state\n1,8,{TEN},{TEN + 10},{TEN + 100},preempted\n"
    table += f"1,8,{TEN},{TEN + 130},{TEN + 500},done\n"
    lens.run("ingest", save(table), "--tz", "UTC")
    assert lens.rows("select attempts, wait_seconds, state from jobs") == [[2, 40, "completed"]]


def test_a_node_table_turns_a_wait_into_fragmentation(lens, save):
    jobs = (
        f"id,gpus,nodes,submit,start,end\nsmall,4,gpu[1-2],{TEN},{TEN},{TEN + 600}\n"
        f"whole,8,gpu1,{TEN + 60},{TEN + 600},{TEN + 900}\n"
    )
    lens.run(
        "ingest", save(jobs), save("节点名称,卡数,机架\ngpu1,8,r1\ngpu2,8,r2\n", "nodes.csv"), "--tz", "UTC"
    )
    assert lens.rows("select cause from jobs where job_id = 'whole'") == [["fragmentation"]]


@pytest.mark.parametrize("title", ["GPUs per node", "GPU总数", "allocatable_gpus"])
def test_a_node_table_gives_the_capacity_and_not_what_is_in_use(read, title):
    [note] = read(f"node,gpu_allocated,{title}\na1,3,8\n").frame(Note)["body"]
    assert json.loads(note)["gpus"] == 8


def test_a_daily_quota_holds_a_job_until_the_day_that_it_is_raised(lens, save):
    quotas = "date,vcA,vcB,total\n2026-03-12,8,24,32\n2026-03-13,8,24,32\n2026-03-14,16,16,32\n2026-03-15,16,16,32\n"
    jobs = (
        "job_id,vc,gpu_num,submit_time,start_time,end_time\n"
        "1,vcA,8,2026-03-13 10:00,2026-03-13 10:00,2026-03-14 10:00\n"
        "2,vcA,8,2026-03-13 23:00,2026-03-14 00:00,2026-03-14 10:00\n"
    )
    lens.run("ingest", save(jobs), save(quotas, "quotas.csv"), "--tz", "UTC")
    assert lens.rows("select cause, seconds from wait_causes where job_id = '2'") == [["quota", 3600]]


def test_a_job_with_no_node_count_takes_as_few_nodes_as_hold_it(lens, save):
    jobs = (
        f"id,gpus,submit,start,end\nfirst,16,{TEN},{TEN},{TEN + 600}\nnext,16,{TEN},{TEN + 600},{TEN + 900}\n"
    )
    lens.run("ingest", save(jobs), save("node,gpus\na,8\nb,8\n", "nodes.csv"), "--tz", "UTC")
    assert lens.rows("select cause from jobs where job_id = 'next'") == [["capacity"]]


def test_alibabas_job_and_task_tables_are_joined_across_loads(lens, save):
    job = "ab" * 12
    tasks = f"{job},ps,1.0,Terminated,1030.0,1500.0,600.0,2.0,,\n"
    tasks += f"{job},worker,2.0,Terminated,1040.0,1500.0,400.0,2.0,50.0,T4\n"
    assert "pai_job_table.csv" in lens.attempt("ingest", save(tasks, "tasks.csv")).err
    lens.run("ingest", save(f"{job},{'cd' * 30},u1,Terminated,1000.0,1501.0\n"))
    assert lens.rows("select job_id, gpus, nodes, state, wait_seconds from jobs") == [
        [job, 2, 3, "completed", 30]
    ]
