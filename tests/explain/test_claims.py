"""Sentences that would be false of an unusual cluster, or of poor sources."""

import json
import re
import shlex

import kubernetes_export as k8s
import pytest
from event_log import DAY, HOUR, EventLog, iso
from made_up import T0, attempt, file, loaded
from slurm_jobs import NINE, sacct

from waitlens.model.records import Setting
from waitlens.pipeline.opening import open_store
from waitlens.replay.experiment import Experiment
from waitlens.replay.tuning import first_choices


def review(lens, *options):
    path = lens.db.with_name("review.md")
    lens.run("review", "--no-replay", "--markdown", path, *options)
    return path.read_text().replace("\\", "")


def flat(text):
    return " ".join(text.split())


def ingest(lens, **files):
    for name, text in files.items():
        lens.db.with_name(name).write_text(text)
    lens.run("ingest", *map(lens.db.with_name, files), "--tz", "UTC")
    return lens


def aged_jobs():
    """Each gains a point a minute."""
    times = [(NINE + 600 * n, n * 17 % 50) for n in range(50)]
    return sacct(
        *(
            {"JobID": n + 1, "Submit": at, "Eligible": at, "Start": at + 60 * minutes, "End": at + HOUR}
            | {"Priority": 1000 + minutes, "AllocTRES": "gres/gpu=1,node=1"}
            for n, (at, minutes) in enumerate(times)
        )
    )


CONF = "ClusterName=c\nPriorityType=priority/multifactor\nPriorityWeightFairshare=500\n"
AGE = "age (inferred from how the jobs' priorities rose)"


@pytest.mark.parametrize(
    ("conf", "says"),
    [
        (None, f"Priority comes at least from {AGE}."),
        (CONF, f"Priority comes from {AGE} and fair share (weight 500)."),
        (
            CONF + "PriorityWeightAge=900\n",
            "Priority comes from age (weight 900) and fair share (weight 500).",
        ),
    ],
)
def test_an_inferred_weight_is_never_taken_for_a_configured_one(lens, conf, says):
    ingest(lens, **{"sacct.txt": aged_jobs()} | ({"slurm.conf": conf} if conf else {}))
    assert says in review(lens)
    replay = lens.json("replay", "--draws", 1, "--no-calibrate")
    assert any("weight.age is inferred" in each for each in replay["assumptions"]) == (AGE in says)
    assert not any("inferred" in each for each in replay["not_modelled"])
    store = open_store(lens.db)
    tuned = {key for each in first_choices(store, Experiment(store, NINE, NINE + DAY)) for key in each}
    assert ("weight.age" in tuned) == (AGE not in says)


def test_a_default_that_no_source_confirms_is_called_an_assumption(recording):
    rules = recording("kueue-planted").json("review", "--no-replay")["rules"]
    says = [each["says"] for each in rules["scheduling"]]
    assert "Assumed, as the scheduler's default: Jobs are spread over the nodes." in says
    assert "A job that does not fit holds nobody back." in says and "There is no backfill." not in says
    assert "No job passes an earlier one." in says


def test_a_rule_that_held_for_a_part_of_the_period_has_its_dates(tmp_path):
    log = EventLog()
    log.add("setting", key="weight.age", to=100)
    log.add("setting", DAY, key="weight.age", to=900)
    log.add("setting", DAY, key="strict", scope="queue", name="q", to=True)
    for n in range(3):
        log.job(f"j{n}", n * DAY, n * DAY, n * DAY + HOUR, gpus=1, queue="q")
    rules = log.load(tmp_path, 3 * DAY).json("review", "--no-replay")["rules"]
    assert [each["says"] for each in rules["scheduling"][:2]] == [
        "Until 2026-03-03: Priority comes from age (weight 100).",
        "From 2026-03-03: Priority comes from age (weight 900).",
    ]
    assert rules["in_force"][0]["says"] == ["From 2026-03-03: No job passes an earlier one."]


def test_what_an_account_may_see_is_no_change_of_rules(tmp_path):
    hidden = Setting(scope="cluster", key="jobs_hidden", value="true", valid_until=T0 + 500)
    jobs = [attempt(str(n), 400 * n, started=400 * n + 1, ended=400 * n + 9, gpus=1) for n in range(4)]
    lens = loaded(tmp_path, file(hidden, *jobs, at=2000, provides=["jobs"]))
    assert lens.json("review", "--no-replay")["changes"] == []
    assert "The sources do not show how long the queue was." in review(lens)


def overtaken(lens, low, high, **others):
    """`b` waits for `a`, and then for `c`, which came later with the higher priority."""
    rows = [("a", low, 0, 0, 1), ("b", low, 0.1, 2, 3), ("c", high, 0.5, 1, 2)]
    table = "job_id,priority,submit_time,start_time,end_time,gpus,nodelist\n" + "".join(
        f"{job},{priority},{','.join(iso(hours * HOUR) for hours in times)},8,n1\n"
        for job, priority, *times in rows
    )
    return ingest(lens, **{"jobs.csv": table, "nodes.csv": "node,gpus\nn1,8\n"} | others)


@pytest.mark.parametrize(
    ("low", "high", "own", "other"),
    [
        ("normal", "urgent", "priority class normal", "Job c had a higher priority."),
        (0.25, 0.45, "0.25", "Job c had a higher priority."),
        (20, 50, "20", "Job c ranked 30 higher."),
    ],
)
def test_a_priority_is_shown_as_its_source_gives_it(lens, low, high, own, other):
    assert f"Priority {own} {other}" in flat(overtaken(lens, low, high).run("diagnose", "b"))


def test_a_priority_is_changed_to_its_word(lens):
    log = f"time,job_id,event,detail\n{iso(0.2 * HOUR)},b,priority_bump,normal -> high\n"
    overtaken(lens, "normal", "urgent", **{"log.csv": log})
    assert "priority changed to high" in flat(lens.run("diagnose", "b"))


def test_a_review_names_a_lone_priority_by_its_word(lens):
    groups = overtaken(lens, "normal", "normal").json("review", "--no-replay")["groups"]
    assert [group["name"] for group in groups["priority"]] == ["normal"]


def test_an_inversion_names_priorities_by_their_words(lens):
    table = "job_id,priority,submit_time,start_time,end_time,gpus,nodelist\n"
    table += (
        f"a,low,{iso(0)},{iso(0)},{iso(HOUR)},8,n1\nb,urgent,{iso(60)},{iso(HOUR)},{iso(2 * HOUR)},8,n1\n"
    )
    ingest(lens, **{"jobs.csv": table, "nodes.csv": "node,gpus\nn1,8\n"})
    [found] = [each for each in lens.json("diagnose", "b")["findings"] if "inversion" in each["pattern"]]
    assert "at priority urgent, while a at priority low held" in found["summary"]


def test_without_start_times_the_queue_is_not_called_calm(lens):
    table = "job_id,submit_time,duration,gpus\n1,2026-03-02 10:00:00,60,1\n2,2026-03-02 11:00:00,60,1\n"
    ingest(lens, **{"jobs.csv": table, "nodes.csv": "node,gpus\nn1,8\n"})
    period = flat(lens.run("diagnose", "--from", "2026-03-02", "--to", "2026-03-03"))
    assert period.startswith("Of 2 jobs submitted, none has a start on record.")
    for told in (review(lens), period):
        assert "The sources do not show how long the queue was." in told
        assert not re.search("At no time|No job queued|stood idle|cut-off", told)


def test_a_quiet_cluster_has_no_tenth_that_waited(tmp_path):
    log = EventLog()
    for n in range(60):
        log.job(f"j{n}", n * HOUR, n * HOUR, n * HOUR + 60, gpus=1, tenant="nlp")
    log.job("late", 70 * HOUR, gpus=1, tenant="cv")
    told = review(
        log.load(tmp_path, 3 * DAY), "--from", iso(30 * HOUR), "--to", iso(60 * HOUR), "--tenant", "nlp"
    )
    assert "nine in ten of the started jobs waited at most 0s. In the period before, nine in ten" in told
    assert "Replays, which might, were left out." in told
    assert "in order of their total wait, except sizes and priorities." in told
    assert "Each of these jobs started." in told
    assert "| In all |" in told and "Whole cluster" not in told
    assert "Of the cut-offs tried for a short queue, 10m to 3d" in told


def test_the_command_for_a_worst_wait_finds_that_job_when_its_id_was_reused(lens):
    later = dict.fromkeys(("Submit", "Eligible", "Start"), NINE + 30 * DAY) | {"End": NINE + 31 * DAY}
    ingest(lens, **{"sacct.txt": sacct({"Start": NINE + 300}, later)})
    command = re.search(r"` (waitlens diagnose [^-].*) `", review(lens))[1]
    assert lens.json(*shlex.split(command)[1:])["job"]["wait_seconds"] == 300


def test_an_episode_that_outlasts_the_period_does_not_say_that_the_sources_end(tmp_path):
    log = EventLog(nodes=["n1"])
    log.job("early", 0, 0, 60, gpus=1)
    log.job("big", 20 * HOUR, 20 * HOUR, 30 * HOUR, gpus=8)
    for n in range(8):
        log.job(f"j{n}", 21 * HOUR, 30 * HOUR, 31 * HOUR, gpus=1)
    log.job("late", 47 * HOUR, 47 * HOUR, 2 * DAY, gpus=1)
    told = review(log.load(tmp_path, 2 * DAY), "--from", iso(0), "--to", iso(DAY))
    assert "It had not recovered by then, which is as far as this report can see." in told


def test_reservations_that_no_source_covers_are_not_denied(lens):
    log = EventLog()
    log.job("a", 0, 0, 60, gpus=1)
    log.add("export", HOUR, since=iso(0), covers=["all_jobs", "limits"])
    told = review(ingest(lens, **{"events.jsonl": "\n".join(map(json.dumps, log.lines))}))
    assert "No limit was in force." in told and "no reservation" not in told.lower()


def test_a_guarantee_that_has_ended_is_no_reason_for_shares(tmp_path):
    log = EventLog()
    log.add("setting", key="guarantee_gpus", scope="queue", name="q", to=8)
    log.add("setting", HOUR, key="guarantee_gpus", scope="queue", name="q", to=0)
    log.job("a", 0, 0, 60, gpus=1, queue="q")
    assert "already set aside" not in review(log.load(tmp_path, DAY))


def test_room_is_claimed_only_for_the_time_that_it_is_known_of(tmp_path):
    """For the first third of its wait, the nodes as listed cannot have been right."""
    log = EventLog(gpus=8, cpus=4)
    log.add("node", HOUR, node="n2", gpus=8, cpus=64)
    log.add("rule", rule="cap", resource="gpus", amount=8, tenants=["nlp"])
    log.job("a", 0, 0, 3 * HOUR, gpus=8, tenant="nlp")
    log.job("b", 0, 3 * HOUR, 4 * HOUR, on=["n2"], gpus=8, cpus=32, tenant="nlp")
    told = flat(log.load(tmp_path, 4 * HOUR).run("diagnose", "b"))
    assert "There was room for the job for 2h of the 3h." in told


@pytest.mark.parametrize(("cpus", "is_known"), [(4, True), (32, False)])
def test_an_idle_quota_claims_room_only_where_that_is_known(tmp_path, cpus, is_known):
    log = EventLog(gpus=8, cpus=4)
    for tenant in ("idle", "busy"):
        log.add("rule", rule=tenant, resource="gpus", amount=8, tenants=[tenant])
    for at in range(0, 5 * DAY, DAY):
        log.job(f"a{at}", at, at, at + HOUR, gpus=8, tenant="busy")
        log.job(f"b{at}", at, at + HOUR, at + DAY, gpus=8, cpus=cpus, tenant="busy")
    findings = log.load(tmp_path, 5 * DAY).json("review", "--no-replay")["findings"]
    [found] = [each for each in findings if each["pattern"] == "idle_quota"]
    assert ("with room to run" in found["summary"]) == is_known


def test_checkpoints_that_a_source_gives_for_some_jobs_are_not_denied(tmp_path):
    log = EventLog()
    for job, node, saving in (("saves", "n1", {"checkpoint_seconds": 60}), ("silent", "n2", {})):
        log.job(job, 0, gpus=8, **saving)
        for at in range(0, 3 * HOUR, HOUR):
            log.add("allocated", at, job=job, node_names=[node])
            log.add("preempted", at + 630, job=job)
            log.add("requeued", at + 630, job=job)
    told = review(log.load(tmp_path, 3 * HOUR))
    assert "Job saves was preempted 3 times, lost 1m 30s of work" in told
    assert "Where no source gives a checkpoint interval, a whole preempted run counts as lost." in told
    assert "a whole run counts where no source gives its checkpoints." in told


def test_a_limit_on_billing_is_raised_as_billing_also_without_weights(lens):
    conf = "ClusterName=c\nAccountingStorageEnforce=limits\nNodeName=gpu01 CPUs=64 Gres=gpu:8\n"
    job = {"QOS": "normal", "Partition": "gpu", "ReqTRES": "cpu=8,gres/gpu=1,node=1"}
    ran = {"AllocTRES": job["ReqTRES"], "Start": NINE, "End": NINE + HOUR}
    later = {"JobID": 2, "Start": NINE + HOUR, "End": NINE + 2 * HOUR}
    files = {
        "sacct.txt": sacct(job | ran, job | ran | later),
        "slurm.conf": conf + "PartitionName=gpu Nodes=gpu01\n",
        "qos.txt": "Name|GrpTRES\nnormal|billing=10\n",
    }
    told = flat(ingest(lens, **files).run("diagnose", "2"))
    assert "sacctmgr modify qos normal set GrpTRES=billing=16" in told
    assert "8 billing in use, 8 billing wanted" in told


@pytest.mark.parametrize(
    ("message", "says"),
    [
        ("LocalQueue main doesn't exist", "it was submitted to a queue that does not exist"),
        ("LocalQueue main is inactive", "its queue main is stopped"),
    ],
)
def test_a_forecast_names_what_holds_a_job(lens, message, says):
    refusal = k8s.condition("QuotaReserved", 0, "False", reason="Inadmissible", message=message)
    path = lens.db.with_name("export.json")
    path.write_text(k8s.listed(k8s.node("n1"), k8s.pod("other", 1, on="n1"), k8s.workload("w", refusal)))
    lens.run("ingest", path, "--as-of", k8s.at(3600), "--tz", "UTC")
    assert f"Start Cannot start yet: {says}." in flat(lens.run("diagnose", "w"))


def test_a_job_without_a_start_on_record_is_not_said_never_to_have_started(lens):
    rows = [
        (1, "a", "", "completed"),
        (2, "a", "", "completed"),
        (3, "b", "", "pending"),
        (4, "c", iso(9), "running"),
    ]
    table = "job_id,tenant,submit_time,start_time,end_time,gpus,state\n" + "".join(
        f"{job},{tenant},{iso(job)},{start},{iso(HOUR) if state == 'completed' else ''},1,{state}\n"
        for job, tenant, start, state in rows
    )
    told = flat(review(ingest(lens, **{"jobs.csv": table})))
    assert "| Tenant | Jobs | Never started | No start on record |" in told
    assert "| a | 2 | 0 | 2 | no start on record |" in told
    assert "| b | 1 | 1 | 0 | none started |" in told
    assert "Jobs that never started" not in told


def test_a_worded_priority_is_kept_beside_a_qos(lens):
    rows = [("a", "low", 0, 0, 1), ("b", "normal", 0.1, 2, 3), ("c", "urgent", 0.5, 1, 2)]
    table = "job_id,qos,priority,submit_time,start_time,end_time,gpus,nodelist\n" + "".join(
        f"{job},gold,{priority},{','.join(iso(hours * HOUR) for hours in times)},8,n1\n"
        for job, priority, *times in rows
    )
    ingest(lens, **{"jobs.csv": table, "nodes.csv": "node,gpus\nn1,8\n"})
    assert "Priority normal, priority class gold" in flat(lens.run("diagnose", "b"))
    groups = lens.json("review", "--no-replay")["groups"]
    assert [group["name"] for group in groups["priority"]] == ["urgent", "normal", "low"]


@pytest.mark.parametrize("has_config", [False, True])
def test_what_volcanos_defaults_say_of_a_queue_is_called_an_assumption(lens, has_config):
    queue = k8s.thing("Queue", "q", {"weight": 1}) | {"apiVersion": "scheduling.volcano.sh/v1beta1"}
    group = k8s.thing("PodGroup", "g", {"queue": "q", "minMember": 1}) | {"apiVersion": queue["apiVersion"]}
    annotations = {"scheduling.k8s.io/group-name": "g"}
    member = k8s.pod("p", on="n1", spec={"schedulerName": "volcano"}, annotations=annotations)
    config = k8s.thing("ConfigMap", "volcano-scheduler-configmap", namespace="volcano-system")
    config["data"] = {
        "volcano-scheduler.conf": 'actions: "enqueue, allocate"\ntiers:\n- plugins:\n  - name: gang\n'
    }
    ingest(lens, **{"export.json": k8s.listed(k8s.node("n1"), queue, group, member, *[config] * has_config)})
    rules = lens.json("review", "--no-replay")["rules"]["scheduling"]
    said = [
        "A job keeps its quota while it looks for nodes.",
        "To get a lent share back, no job may be evicted.",
    ]
    prefix = "" if has_config else "Assumed, as the scheduler's default: "
    assert {each["says"] for each in rules if each["names"] == ["q"]} == {prefix + each for each in said}


def test_a_change_in_an_audit_log_is_told_in_the_readers_language(lens):
    deletion = {
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "auditID": "1",
        "stage": "ResponseComplete",
        "verb": "delete",
        "user": {"username": "ops"},
        "objectRef": {"resource": "resourcequotas", "namespace": "nlp", "name": "gpus"},
        "responseStatus": {"code": 200},
        "requestReceivedTimestamp": k8s.at(600),
        "stageTimestamp": k8s.at(600),
    }
    export = k8s.listed(k8s.node("n1"), k8s.pod("a", on="n1", done=900), k8s.pod("b", on="n1", created=1200))
    ingest(lens, **{"export.json": export, "audit.log": json.dumps(deletion) + "\n"})
    assert "ResourceQuota gpus was deleted" in review(lens)
    assert "ResourceQuota gpus 已删除" in review(lens, "--lang", "zh")


def backlog(folder):
    """Thirty nodes are full, two are split by one small job each, and forty jobs wait before `late`."""
    nodes = [f"n{number}" for number in range(32)]
    log = EventLog(nodes=nodes, gpus=8, cpus=64)
    for number, name in enumerate(nodes):
        log.job(f"r{number}", 0, 0, on=[name], gpus=8 if number < 30 else 3, cpus=4, queue="q")
    log.job("cpu-only", 0, 0, on=nodes[-1:], gpus=0, cpus=4, queue="q")
    for number in range(40):
        log.job(f"w{number}", 60 + number, gpus=8, queue="q")
    log.job("late", 9 * HOUR, gpus=8, queue="q")
    log.job("small", 9 * HOUR + 60, 9 * HOUR + 60, 9 * HOUR + 120, on=nodes[-1:], gpus=1, queue="q")
    return log.load(folder, 10 * HOUR)


def test_a_job_deep_in_a_backlog(tmp_path):
    lens = backlog(tmp_path)
    told = lens.run("diagnose", "late")
    assert flat(told).startswith(
        "Still pending after 1h for 8 GPUs, with 40 jobs of its queue ahead of it. "
        "10 GPUs free, but split 5 and 5 by jobs r30 and r31."
    )
    assert "In the way r30:" in flat(told)
    assert told.count("In line") == 1 and "Overtaken by job small" in told
    assert "ahead" not in lens.json("diagnose", "w3")["verdict"]["summary"]


def test_a_median_of_waits_that_go_on_is_a_lower_bound(tmp_path):
    log = EventLog(nodes=["n1"])
    log.job("holder", 0, 0, gpus=8, queue="q")
    for job, hour in {"a": 1, "b": 1, "c": 1, "x": 9, "y": 9, "z": 9}.items():
        log.job(job, hour * HOUR, gpus=8, queue="q")
    told = flat(log.load(tmp_path, 10 * HOUR).run("diagnose", "z"))
    assert "Before that, its queue's median was at least 9h." in told


def test_a_table_without_start_times_keeps_its_pending_jobs_pending(lens, tmp_path):
    table = tmp_path / "jobs.csv"
    table.write_text(
        "job_id,user,submit_time,duration,gpus,status\n"
        "1,a,2026-01-01 10:00:00,100,1,completed\n2,b,2026-01-01 10:01:00,,2,pending\n"
    )
    lens.run("ingest", table, "--tz", "UTC")
    assert lens.rows("select state from jobs order by job_id") == [["completed"], ["pending"]]
    told = lens.run("diagnose", "2")
    assert "its wait is not known" in told and "for 0s" not in told
