"""One made-up day of a home-made platform, in several platforms' words."""

import json
import tomllib
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter


@dataclass
class Words:
    time: str
    shape: str
    jobs: str
    levels: str  # the higher first
    done: str
    log: str
    events: str
    nodes: str
    quotas: str
    usage: str


ENGLISH = Words(
    "%m/%d/%Y %I:%M:%S %p",
    "{0} × H800 (80 GB), {0}0 vCPUs",
    "Run #|Org|Cluster|Importance|Hardware per replica|Replicas|Outcome|Created|Resources granted|Finished|Servers",
    "Urgent|Routine",
    "Succeeded",
    "Logged at|Run #|Activity|Message|Performed by|Server",
    "Sign-off requested|Signed off|Downloading container|Dataset attach|Entrypoint launched|First batch|"
    "NodeNotSchedulable|Server restored",
    "Server name|Cluster|GPU|GPUs installed",
    "Org|GPU cap|In effect since",
    "Run #|Compute %|Peak GPU memory (GB)",
)
CHINESE = Words(
    "%Y年%m月%d日 %H:%M:%S",
    "{0}卡H800 {0}0核",
    "工作代碼|申請單位|資源池|急迫性|規格|節點數|狀態|送出時間|派工時間|結束時間|主機",
    "特急|一般",
    "成功",
    "時間|工作代碼|事件|備註|人員|主機",
    "送簽|簽核完成|下載映像檔|掛載資料|容器就緒|訓練開始|主機停用|主機啟用",
    "主機名稱|資源池|顯示卡|張數",
    "申請單位|額度|生效日",
    "工作代碼|SM活躍度均值|最大顯存",
)
# id, tenant, pool, level, GPUs of each, members, the minutes of its submission, start and end, nodes
JOBS = [
    ("r-1", "nlp", "main", 1, 8, 2, 0, 0, 60, "g1;g2"),
    ("r-2", "nlp", "main", 1, 4, 1, 10, 60, 90, "g3"),
    ("r-3", "cv", "main", 0, 8, 3, 100, 130, 160, "g1;g2;g3"),
    ("r-4", "cv", "main", 1, 8, 3, 210, 240, 260, "g1;g2;g3"),
    ("r-5", "cv", "side", 1, 1, 1, 270, 270, 280, "g4"),
]
CAUSES = [
    ["r-1", "data", 120],
    ["r-1", "image", 60],
    ["r-1", "warmup", 180],
    ["r-2", "quota", 3000],
    ["r-3", "approval", 1800],
    ["r-4", "node_unavailable", 1800],
]


def tables(words):
    def at(minute):
        return (datetime(2026, 3, 13, 9) + timedelta(minutes=minute)).strftime(words.time)

    levels = words.levels.split("|")
    ask, approve, image, data, process, step, down, up = words.events.split("|")
    jobs = [
        (
            job,
            tenant,
            pool,
            levels[level],
            words.shape.format(gpus),
            members,
            words.done,
            *map(at, times),
            nodes,
        )
        for job, tenant, pool, level, gpus, members, *times, nodes in JOBS
    ]
    log = [
        *(
            (at(minute), "r-1", event, "", "", "")
            for minute, event in ((0, image), (1, data), (3, process), (6, step))
        ),
        (at(100), "r-3", ask, "", "", ""),
        (at(130), "r-3", approve, "", "lead", ""),
        (at(200), "", down, "bad link", "ops", "g3"),
        (at(240), "", up, "", "ops", "g3"),
    ]
    nodes = [(f"g{number}", "side" if number == 4 else "main", "H800-80G", 8) for number in range(1, 5)]
    rows = (
        jobs,
        log,
        nodes,
        [("nlp", 16, "2026-01-01"), ("cv", 32, "2026-01-01")],
        [("r-1", 3, 70), ("r-2", 88, 9)],
    )
    titles = (words.jobs, words.log, words.nodes, words.quotas, words.usage)
    return [
        pl.DataFrame(own, named.split("|"), orient="row") for named, own in zip(titles, rows, strict=True)
    ]


def as_csv(frames, folder):
    for number, frame in enumerate(frames):
        (folder / f"{number}.csv").write_text(frame.write_csv(), "gb18030")


def as_big5(frames, folder):
    for number, frame in enumerate(frames):
        (folder / f"{number}.csv").write_text(frame.write_csv(), "big5hkscs")


def as_parquet(frames, folder):
    for number, frame in enumerate(frames):
        frame.write_parquet(folder / f"{number}.parquet")


def as_workbook(frames, folder):
    with xlsxwriter.Workbook(folder / "export.xlsx") as book:
        for frame in frames:
            frame.write_excel(book)


def as_json(frames, folder):
    lists = {f"list{number}": frame.to_dicts() for number, frame in enumerate(frames)}
    (folder / "export.json").write_text(json.dumps({"code": 0, "data": lists}))


@pytest.mark.parametrize(
    ("words", "write"),
    [
        (ENGLISH, as_parquet),
        (ENGLISH, as_json),
        (CHINESE, as_csv),
        (CHINESE, as_big5),
        (CHINESE, as_workbook),
    ],
)
def test_an_export_loads_as_it_is(lens, tmp_path, words, write):
    (folder := tmp_path / "export").mkdir()
    write(tables(words), folder)
    assert lens.json("ingest", folder, "--tz", "Asia/Shanghai")["unknown_files"] == []
    assert lens.rows("select gpus from jobs order by job_id") == [[16], [4], [24], [24], [1]]
    assert lens.rows("select job_id, cause, seconds from wait_causes order by all") == CAUSES
    assert lens.rows("select arg_max(job_id, priority), count(distinct queue) from jobs") == [["r-3", 2]]
    assert lens.rows("select node, reason, actor from internal.outages") == [["g3", "bad link", "ops"]]
    assert lens.rows("select job_id, percent from samples order by 1") == [["r-1", 3], ["r-2", 88]]
    assert lens.rows("from rejected_rows") == []


TIMES = "2026-03-13 10:00,2026-03-13 11:00,2026-03-13 12:00"
HEADER = "job_id,submit_time,start_time,end_time"


def test_outages_and_approvals_as_tables_of_their_own(lens, save):
    files = {
        "jobs.csv": f"{HEADER},gpus,hosts\n1,{TIMES},8,g1\n",
        "nodes.csv": "node,gpus\ng1,8\n",
        "a.csv": "task_id,requested,approved at,approver,result\n1,2026-03-13 10:00,2026-03-13 10:15,bo,approved\n",
        "b.csv": "节点,故障开始,恢复时间,原因\ng1,2026-03-13 09:00,2026-03-13 11:00,掉卡\n",
    }
    lens.run("ingest", *(save(content, name) for name, content in files.items()), "--tz", "UTC")
    assert lens.rows("select cause, seconds from wait_causes order by 1") == [
        ["approval", 900],
        ["node_unavailable", 2700],
    ]


def test_a_recorded_reason_is_evidence_where_the_quotas_are_not_known(lens, save):
    jobs = f"{HEADER},gpus,hosts,排队原因\n1,{TIMES},8,g1,租户配额不足: 已用48/48卡\n"
    lens.run("ingest", save(jobs), save("node,gpus\ng1,8\n", "nodes.csv"), "--tz", "UTC")
    verdict = lens.json("diagnose", "1")["verdict"]
    assert (verdict["cause"], verdict["evidence"]) == ("quota", "recorded")


def test_a_row_dates_its_stages_with_days_and_times_apart(lens, save):
    jobs = (
        "id,gpus,submit date,submit time,start date,start time,image pulled,data mounted,container start,first step\n"
        "1,8,2026-03-13,23:50,2026-03-14,00:10,2026-03-14 00:12,2026-03-14 00:15,2026-03-14 00:15,2026-03-14 00:19\n"
    )
    lens.run("ingest", save(jobs), "--tz", "UTC")
    assert lens.rows("select cause, seconds from wait_causes order by 1") == [
        ["data", 180],
        ["image", 120],
        ["unknown", 1200],
        ["warmup", 240],
    ]


def test_every_input_of_a_policy_reaches_a_view(lens, save):
    jobs = (
        f"{HEADER},gpus,Business value,Due by,Preemptible,Checkpoint every (min),Min GPUs,Upstream jobs\n"
        f"1,{TIMES},8,2.5,2026-03-14 00:00,yes,30,4,7;9\n"
    )
    lens.run("ingest", save(jobs), "--tz", "UTC")
    assert lens.rows(
        "select value, epoch(deadline - submitted_at), interruptible, checkpoint_seconds, min_gpus, depends_on "
        "from attempts"
    ) == [[2.5, 50_400, True, 1800, 4, ["7", "9"]]]


def test_gpus_that_are_not_found_are_unknown_until_the_written_map_is_corrected(lens, save):
    jobs = save(f"{HEADER},widgets\n1,{TIMES},8\n")
    loaded = lens.json("ingest", jobs, "--tz", "UTC")
    assert "Not used: widgets" in loaded["notes"][0]
    assert lens.rows("select gpus from jobs") == [[None]]
    written = Path(loaded["map_file"])
    written.write_text(written.read_text().replace('# gpus = ""', 'gpus = "widgets"'))
    assert lens.json("ingest", jobs, "--map", written)["map_file"] is None
    assert lens.rows("select gpus from jobs") == [[8]]
    assert lens.json("ingest", jobs)["map_file"] != str(written)  # the corrections are kept


@pytest.mark.parametrize(("first", "second"), [("apple", "pear"), ("1", "2")])
def test_who_overtook_whom_shows_the_order_of_priorities(lens, save, first, second):
    rows = (
        f"{hour}{level},1,{level},{submit},{start},{start + 100}\n"
        for hour in range(1_773_396_000, 1_773_420_000, 3600)
        for level, submit, start in ((second, hour, hour + 300), (first, hour + 10, hour + 200))
    )
    loaded = lens.json("ingest", save("id,gpus,priority,submit,start,end\n" + "".join(rows)))
    assert lens.rows("select arg_max(qos, priority) from jobs") == [[first]]
    ranks = tomllib.loads(Path(loaded["map_file"]).read_text())["priorities"]
    assert ranks[first] > ranks[second]


def test_a_log_in_unknown_words_is_read_by_its_order_and_says_so(lens, save):
    steps = ((0, "eins", "ana", ""), (60, "zwei", "boss", ""), (90, "drei", "sys", "g1"), (95, "vier", "sys", ""),
             (99, "fünf", "sys", ""))  # fmt: skip
    rows = (
        f"{1_773_396_000 + 200 * job + second},j-{job},{word},{who},{node}\n"
        for job in range(25)
        for second, word, who, node in steps
    )
    loaded = lens.json("ingest", save("ts,job,was,actor,host\n" + "".join(rows)))
    guessed = tomllib.loads(Path(loaded["map_file"]).read_text())["events"]
    assert guessed == {"eins": "submitted", "zwei": "approved", "drei": "allocated"}
    assert lens.rows("select distinct gpus, wait_seconds, admission_seconds from jobs") == [[None, 90, 60]]


def test_a_word_for_a_release_before_the_start_is_none(lens, save):
    steps = ["filed,", "held back,team quota used up", "placed,", "first batch,", "exited,", "torn down,"]
    rows = (f"{1_773_396_000 + 60 * place},j-1,{step}\n" for place, step in enumerate(steps))
    lens.json("ingest", save("ts,job,event,note\n" + "".join(rows)))
    assert lens.rows("select cause, release_seconds from jobs") == [["quota", 60]]


def test_a_table_of_clusters_alone_gives_several(lens, save):
    loaded = lens.json(
        "ingest", save(f"{HEADER},gpus,cluster\n1,{TIMES},8,east\n2,{TIMES},8,west\n"), "--tz", "UTC"
    )
    assert [each["cluster"] for each in loaded["clusters"]] == ["east", "west"]


def test_a_recorded_quota_wait_is_confirmed_by_the_job_that_left_before_the_next_pass(lens, save):
    jobs = (
        "job_id,team,gpus,submit_time,start_time,end_time\n"
        "a,nlp,8,2026-03-13 09:00:00,2026-03-13 09:00:00,2026-03-13 11:00:00\n"
        "b,nlp,8,2026-03-13 10:00:00,2026-03-13 11:01:02,2026-03-13 12:00:00\n"
    )
    log = "time,job,event,detail\n2026-03-13 10:00:00,b,调度失败,配额不足\n2026-03-13 11:01:02,b,调度成功,\n"
    site = (save("team,gpu quota\nnlp,8\n", "quotas.csv"), save("node,gpus\ng1,8\ng2,8\n", "nodes.csv"))
    lens.run("ingest", save(jobs), save(log, "log.csv"), *site, "--tz", "UTC")
    tested = lens.json("diagnose", "b")["verdict"]["test"]
    assert tested["summary"] == "Job a ended at 11:00:00. It started 1m 2s later."


@pytest.mark.parametrize(
    "days", [("26-11-02", "26-11-29"), ("02-11-26", "29-11-26"), ("11/02/26", "11/29/26")]
)
def test_a_year_of_two_digits_stands_where_the_dates_lie_closest(lens, save, days):
    rows = "".join(f"{day},{day} 10:00,{day} 11:00,{day} 12:00\n" for day in days)
    lens.run("ingest", save(f"{HEADER}\n{rows}"), "--tz", "UTC")
    assert lens.rows("select submitted_at::date::text from jobs order by 1") == [
        ["2026-11-02"],
        ["2026-11-29"],
    ]


def test_one_impossible_date_does_not_put_the_year_first(lens, save):
    rows = "".join(
        f"{day},{day} 10:00,{day} 11:00,{day} 12:00\n" for day in ("13/02/26", "27/02/26", "31/02/26")
    )
    lens.run("ingest", save(f"{HEADER}\n{rows}"), "--tz", "UTC")
    assert lens.rows("select submitted_at::date::text from jobs order by 1") == [
        ["2026-02-13"],
        ["2026-02-27"],
    ]


@pytest.mark.parametrize(
    "quotas",
    [
        "team,gpu quota,valid from,expires\nnlp,8,46082,46112\n",
        "team,gpu quota,valid from,expires\nnlp,8,2026-03-01,46112\n",
        "team,gpu quota,start,end\nnlp,8,46082,2026-03-31\n",
        "团队,GPU配额,生效日期,到期日\nnlp,8,46082.0,46112\n",
    ],
)
def test_a_quota_is_dated_by_a_spreadsheets_serial_numbers(lens, save, quotas):
    jobs = save(f"{HEADER},team,gpus\n1,{TIMES},nlp,8\n")
    lens.run("ingest", jobs, save(quotas, "quotas.csv"), "--tz", "UTC")
    dated = "select amount, valid_from::date::text, valid_until::date::text from rules"
    assert lens.rows(dated) == [[8, "2026-03-01", "2026-04-01"]]


def test_whole_serial_numbers_are_days_only_under_a_title_that_says_date(lens, save):
    jobs = "id,gpus,submit date,submit time,start date,start time\n1,8,46094,23:50,46095,00:10\n"
    trace = "id,gpus,submit_time,start_time\n2,8,46094,46095\n"
    outages = "node,down date,up date\ng1,46094,46096\n"
    lens.run("ingest", save(jobs), save(trace, "trace.csv"), save(outages, "outages.csv"), "--tz", "UTC")
    assert lens.rows("select submitted_at::date::text, wait_seconds from jobs order by job_id") == [
        ["2026-03-13", 1200],
        ["1970-01-01", 1],
    ]
    assert lens.rows("select began_at::date::text, ended_at::date::text from outages") == [
        ["2026-03-13", "2026-03-15"]
    ]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (f"{HEADER},gpus,team", f"{TIMES},8,nlp"),
        (f"{HEADER},gpus,team,user,queue,name,cpus", f"{TIMES},8,nlp,ann,a,b,4"),
        (f"{HEADER},team", f"{TIMES},nlp"),
        (HEADER, TIMES),
    ],
    ids=["wider", "much wider", "another column", "narrower"],
)
def test_a_short_export_keeps_its_header_above_a_joined_one(lens, save, header, row):
    later = "".join(f"{job},{row}\n" for job in range(2, 7))
    lens.run("ingest", save(f"{HEADER},gpus\n1,{TIMES},4\n{header}\n{later}"), "--tz", "UTC")
    assert lens.rows("select count(*), max(gpus) filter (job_id = '1') from jobs") == [[6, 4]]
    assert lens.rows("from rejected_rows") == []


@pytest.mark.parametrize("mark", ";|、，；")
def test_any_list_in_a_cell_is_cut_at_the_same_marks(lens, save, mark):
    nodes = f"node,gpus,queues,features\ng1,8,a{mark}b,ib{mark}nvme\n"
    lens.run("ingest", save(nodes, "nodes.csv"), "--tz", "UTC")
    assert lens.rows("select queues, features from nodes") == [[["a", "b"], ["ib", "nvme"]]]
