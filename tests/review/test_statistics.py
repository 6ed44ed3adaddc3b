"""Two nodes of 8 GPUs, for two and a half hours.

Jobs a and b take 4 GPUs on each node for an hour, so `whole` waits that hour beside 8 idle GPUs. Then `capped`
waits half an hour for its tenant's quota, although it would fit. Three jobs never start.
"""

from collections import Counter

import pytest
from event_log import DAY, HOUR, EventLog, iso
from support import FIXTURES

from waitlens.findings.scope import whole_store
from waitlens.model.settings import Settings
from waitlens.pipeline.opening import open_store
from waitlens.review.state import State


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    log = EventLog()
    log.add("rule", rule="nlp-cap", kind="team", resource="gpus", amount=8, tenants=["nlp"])
    log.add("rule", rule="old-deal", resource="gpus", amount=64, tenants=["vision"], expires_at=iso(60))
    log.add("reservation", 0, reservation="demo", node_names=["n2"], starts_at=iso(7200), until=iso(9000))
    log.job("a", 0, 0, HOUR, on=["n1"], tenant="vision", gpus=4, time_limit=4 * HOUR)
    log.job("b", 0, 0, HOUR, on=["n2"], tenant="vision", gpus=4, time_limit=4 * HOUR)
    log.job("whole", 0, HOUR, 5400, tenant="nlp", gpus=8)
    log.job("capped", HOUR, 5400, 7200, on=["n2"], tenant="nlp", gpus=4)
    log.job("full", 7200, 7200, 9000, tenant="vision", gpus=8)
    log.job("huge", 7200, tenant="vision", gpus=32, nodes=1)
    for job, actor in (("quit", "ann"), ("purged", "operator")):
        log.job(job, 7200, tenant="vision", owner="ann", gpus=8)
        log.add("cancelled", 8100, job=job, actor=actor)
    return log.load(tmp_path_factory.mktemp("small"), until=9000)


@pytest.fixture(scope="module")
def review(cluster):
    return cluster.json("review", "--no-replay")


def by(key, rows):
    return {row[key]: row for row in rows}


def test_waits_are_those_of_the_started_jobs_with_linear_interpolation(review):
    assert review["totals"] == {
        "jobs": 8,
        "started": 5,
        "never_started": 3,
        "unrecorded": 0,
        "few": None,
        "wait": {"median": 0, "p90": 2880, "p99": 3528, "mean": 1080, "max": 3600},
    }


def test_a_small_group_lists_its_jobs(review):
    nlp = by("name", review["groups"]["tenant"])["nlp"]
    assert nlp["few"] == [{"job": "whole", "wait_seconds": 3600}, {"job": "capped", "wait_seconds": 1800}]


def test_causes_are_weighed_by_time_and_by_gpus(review):
    causes = by("cause", review["causes"])
    assert (causes["fragmentation"]["job_hours"], causes["fragmentation"]["gpu_hours"]) == (1, 8)
    assert (causes["quota"]["job_hours"], causes["quota"]["gpu_hours"]) == (0.5, 2)
    assert review["unexplained_share"] == 0
    assert by("segment", review["segments"])["startup"]["job_hours"] is None


def test_giving_up_stands_apart_from_never_being_scheduled(review):
    fates = {job["job"]: job["fate"] for job in review["never_started"]["longest"]}
    assert fates == {"huge": "impossible", "quit": "gave_up", "purged": "removed"}


def test_idle_gpus_count_only_as_far_as_a_waiting_job_wanted_them(review):
    idle = {row["reason"]: row["gpu_hours"] for row in review["idle"]["reasons"] if row["gpu_hours"]}
    assert idle == {"fragmented": 8, "limit": 2, "reserved": 2}


def test_use_is_set_against_quota(review):
    nlp = by("name", review["usage"]["tenant"])["nlp"]
    assert (nlp["gpu_hours"], nlp["quota_gpu_hours"]) == (6, pytest.approx(20, abs=0.01))
    assert review["utilisation"] == pytest.approx(18 / 40, abs=0.001)
    assert [(row["reserved_gpu_hours"], row["used_gpu_hours"]) for row in review["reservations"]] == [(4, 0)]


def test_rules_are_told_in_words_with_their_delay(review):
    rules = by("name", review["rules"]["in_force"])
    assert rules["nlp-cap"]["says"] == ["At most 8 GPUs at once for nlp."]
    assert (rules["nlp-cap"]["job_hours"], rules["nlp-cap"]["would_wait_anyway"]) == (0.5, 0)
    assert (rules["old-deal"]["jobs"], rules["old-deal"]["expired_at"]) == (0, iso(60))


def test_free_gpus_are_allocatable_only_to_the_shapes_that_fit(review):
    first = {name: values and values[0] for name, values in review["over_time"]["series"].items()}
    assert (first["arrivals"], first["backlog"], first["utilisation"], first["free"]) == (3, 1, 0.5, 8)
    # Of the 76 GPUs that were asked for, 12 were in jobs that fit on half a node.
    assert first["allocatable"] == pytest.approx(8 * 12 / 76, abs=0.001)
    assert first["backfill_share"] is None


def test_a_period_stands_beside_the_one_before(cluster):
    review = cluster.json("review", "--no-replay", "--from", iso(HOUR), "--to", iso(2 * HOUR))
    assert (review["totals"]["jobs"], review["previous"]["jobs"]) == (1, 3)
    assert by("name", review["groups"]["tenant"])["nlp"]["previous"]["wait"]["max"] == 3600


def test_lost_work_ends_at_the_last_checkpoint(tmp_path):
    log = EventLog()
    log.job("victim", 0, 0, 2700, state="preempted", gpus=8, checkpoint_seconds=1800, priority=1)
    log.job("urgent", 2700, 2700, HOUR, gpus=8, priority=9)
    found = log.load(tmp_path, until=HOUR).json("review", "--no-replay")["contention"]
    assert (found["preemptions"], found["lost_gpu_hours"], found["top_priority"]["share"]) == (1, 2, 0.5)


def test_idle_gpus_of_another_queue_are_not_called_too_few(tmp_path):
    log = EventLog(nodes=())
    for node, queue in (("n1", "left"), ("n2", "right")):
        log.add("node", node=node, gpus=8, queues=[queue])
    log.job("holder", 0, 0, HOUR, queue="left", gpus=6)
    log.job("waiter", 0, HOUR, 2 * HOUR, queue="left", gpus=8)
    reasons = log.load(tmp_path, until=2 * HOUR).json("review", "--no-replay")["idle"]["reasons"]
    assert {row["reason"]: row["gpu_hours"] for row in reasons if row["gpu_hours"]} == {
        "too_few": 2,
        "out_of_reach": 6,
    }


def test_time_before_the_export_began_does_not_count_as_idle(lens, tmp_path):
    def row(job, node, began):
        return f"{job}|{iso(began)[:19]}|{iso(began)[:19]}|{iso(max(began, 0) + HOUR)[:19]}|COMPLETED|gres/gpu=8|{node}"

    veterans = [row(1, "n1", -9 * HOUR), row(50, "n2", -HOUR)]
    recent = [row(100 + n, f"n{n % 2 + 1}", (n // 2 + 1) * HOUR) for n in range(8)]
    (tmp_path / "sacct.txt").write_text(
        "\n".join(["JobID|Submit|Start|End|State|AllocTRES|NodeList", *veterans, *recent, ""])
    )
    lens.run("ingest", tmp_path / "sacct.txt", "--tz", "UTC")
    review = lens.json("review", "--no-replay")
    assert review["utilisation"] == pytest.approx(1, abs=0.01)
    assert review["over_time"]["series"]["utilisation"][0] is None


def test_the_weeks_in_which_an_exports_last_job_ends_do_not_count_as_idle(tmp_path):
    log = EventLog()
    log.job("full", 0, 0, DAY, on=["n1", "n2"], gpus=16, nodes=2)
    log.job("straggler", DAY, DAY, 30 * DAY, gpus=1)
    review = log.load(tmp_path, until=30 * DAY).json("review", "--no-replay")
    assert review["utilisation"] == pytest.approx(1, abs=0.01)
    assert review["coverage"]["all_jobs"]["to"] == iso(DAY + 1)


def test_forgotten_jobs_do_not_fill_the_worst_waits(tmp_path):
    log = EventLog(nodes=["n1"])
    log.job("holder", 0, 0, HOUR, gpus=8)
    for n in range(5):
        log.job(f"forgotten{n}", n, owner=f"person{n}", gpus=64)
        log.job(f"ran{n}", 60 + n, HOUR, 2 * HOUR, owner=f"person{n}", gpus=1)
    worst = log.load(tmp_path, until=DAY).json("review", "--no-replay")["worst_waits"]
    assert [wait["job"]["id"] for wait in worst] == ["forgotten0", "forgotten1", "ran0", "ran1", "ran2"]


def test_a_bare_user_number_is_not_taken_for_an_operator(lens):
    lens.run("ingest", FIXTURES / "cases" / "03-never-started.sacct", "--tz", "UTC")
    found = lens.json("review", "--no-replay")["never_started"]
    assert {job["job"]: job["fate"] for job in found["longest"]}["301"] == "gave_up"


def test_lent_quota_and_the_time_to_get_it_back(tmp_path):
    log = EventLog()
    for team in ("x", "y"):
        log.add("rule", rule=team, resource="gpus", amount=8, queues=[team], cohort="all")
    log.job("borrower", 0, 0, HOUR, on=["n1", "n2"], queue="x", gpus=16, nodes=2)
    log.job("lender", 1800, HOUR, 5400, queue="y", gpus=8)
    quotas = by("name", log.load(tmp_path, until=5400).json("review", "--no-replay")["quotas"])
    assert (quotas["x"]["borrowed_gpu_hours"], quotas["y"]["lent_gpu_hours"]) == (8, 8)
    assert quotas["y"]["reclaim"] == {"jobs": 1, "median": 1800, "max": 1800}


@pytest.mark.parametrize("name", ["slurm-busy", "kueue-planted"])
def test_a_recordings_numbers_agree_with_sql(recording, name):
    lens = recording(name)
    review = lens.json("review", "--no-replay")
    [[jobs, p90]] = lens.rows(
        "select count(*), quantile_cont(wait_seconds, 0.9) filter (started_at is not null) from jobs"
    )
    assert (review["totals"]["jobs"], review["totals"]["wait"]["p90"]) == (jobs, pytest.approx(p90))
    assert {sum(group["jobs"] for group in groups) for groups in review["groups"].values()} == {jobs}
    in_sql = lens.rows("select segment, cause, sum(seconds)::int from wait_causes group by all order by all")
    assert sorted([row["segment"], row["cause"], row["seconds"]] for row in review["causes"]) == in_sql
    assert (
        0 < review["idle"]["gpu_hours"] <= review["idle"]["capacity_gpu_hours"] * (1 - review["utilisation"])
    )


def test_a_job_that_is_admitted_and_has_no_nodes_uses_its_quota(lens):
    lens.run("ingest", FIXTURES / "design" / "admitted-unplaced.jsonl", "--tz", "UTC")
    [quota] = lens.json("review", "--no-replay")["quotas"]
    [hit] = lens.json("diagnose", "held")["verdict"]["moment"]["rule_hits"]
    assert quota["peak_gpus"] == hit["used"] == 8 and quota["full_share"] > 0.99
    assert quota["used_gpu_hours"] == quota["unplaced_gpu_hours"] == pytest.approx(80, abs=0.05)


def test_a_budget_is_not_told_as_gpus_at_once(recording):
    review = recording("slurm-site-b").json("review", "--no-replay")
    assert by("name", review["rules"]["in_force"])["ocean"]["says"] == [
        "At most 100 GPU-minutes outstanding."
    ]
    assert "ocean" not in by("name", review["quotas"])


def test_the_backlog_has_its_causes_after_refutation(recording):
    store = open_store(recording("slurm-site-a").db)
    assert store.rows("from internal.refutations")
    scope = whole_store(store, Settings())
    backlog = Counter()
    for (_, cause), level in State(scope).demand.items():
        backlog[cause] += level["jobs"].sum()
    matching = {row.cause: row.seconds for row in scope.causes if row.segment == "matching"}
    assert {cause: backlog[cause] for cause in matching} == matching


def test_a_review_of_one_tenant_counts_only_its_jobs(cluster):
    review = cluster.json("review", "--no-replay", "--tenant", "nlp")
    assert (review["period"]["tenant"], review["totals"]["jobs"]) == ("nlp", 2)
    assert set(by("cause", review["causes"])) == {"fragmentation", "quota"}
    assert "It has nlp" in cluster.attempt("review", "--tenant", "nlq").err


def test_the_design_of_queues_starts_from_the_workload(tmp_path):
    log = EventLog()
    for day in range(15):
        log.job(f"long{day}", day * DAY, day * DAY, day * DAY + 18 * HOUR, tenant="train", gpus=8)
        log.job(
            f"short{day}",
            day * DAY + 9 * HOUR,
            day * DAY + 9 * HOUR,
            day * DAY + 11 * HOUR,
            on=["n2"],
            tenant="dev",
            gpus=1,
        )
    review = log.load(tmp_path, until=15 * DAY).json("review", "--no-replay")
    design = review["design"]
    assert design["short_queue"] == {
        "up_to": 4 * HOUR,
        "job_share": 0.5,
        "use_share": pytest.approx(2 / 146, abs=1e-5),
    }
    assert design["quotas"] == [
        {"name": "train", "guarantee": 8, "cap": 8},
        {"name": "dev", "guarantee": 0, "cap": 1},
    ]
    monday = {row["hour"]: row["utilisation"] for row in design["hours"] if row["weekday"] == 1}
    assert (monday[3], monday[10], monday[20]) == (0.5, 9 / 16, 0)
    assert [week["jobs"] for week in review["weeks"]] == [14, 14, 2]
