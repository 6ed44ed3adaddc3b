"""Rules that each work alone, and have to hold together."""

from scenarios import job, nodes, quota, replay

HOUR = 3_600
STREAM = [job(f"high{number}", at=number * 50, gpus=8, priority=9) for number in range(20)]
LOW = job("low", at=1, gpus=8, run=500, qos="low", priority=1)


def whole(name, **more):
    return job(name, gpus=8, **more)


def test_those_that_an_aged_job_has_overtaken_cannot_evict_it():
    run = replay(nodes(), [*STREAM, LOW], {"ageing.after": 350, "preemption": "priority"})
    assert run.spells["low"] == [(400, 900, ["n1"])]


def test_a_job_that_its_minimum_share_let_in_is_not_evicted():
    rules = {"class.low.qos": "low", "class.low.min_share": 0.5, "preemption": "priority"}
    assert replay(nodes(), [*STREAM, LOW], rules).spells["low"] == [(100, 600, ["n1"])]


def test_points_decide_eviction_beyond_a_margin():
    rules = {"preemption": "priority", "order": "fifo", "score.value": 1000}

    def wait(value):
        return replay(nodes(), [whole("old", value=value), whole("hot", at=10, value=100)], rules).waits[
            "hot"
        ]

    assert (wait(1), wait(95)) == (0, 90)


def test_a_tenant_that_has_overspent_evicts_nobody():
    jobs = [
        whole("a1", run=HOUR, tenant="a", priority=9),
        whole("b1", at=HOUR, run=HOUR, tenant="b", priority=1),
    ]
    jobs += [whole("a2", at=HOUR + 10, tenant="a", priority=9)]
    assert replay(nodes(), jobs, preemption="priority").waits["a2"] == 0
    assert replay(nodes(), jobs, {"tenant.a.budget": 8}, preemption="priority").starts["a2"] == 2 * HOUR


def test_a_victim_that_had_to_give_up_everything_resumes_at_full_size():
    jobs = [whole("victim", run=1000, min_gpus=4, priority=1), whole("urgent", at=100, priority=9)]
    assert replay(nodes(), jobs, {"progressive.enabled": True}, preemption="priority").ends["victim"] == 1100


WINDOW = {"lane.huge.min_size": 16, "lane.huge.dedicated": "04:00-06:00"}


def test_only_the_nodes_that_a_windows_job_can_use_are_drained():
    machines = nodes(2, gpu_model="h100") + nodes(prefix="l", gpu_model="l40s")
    jobs = [
        job("huge", gpus=16, nodes=2, gpu_model="h100"),
        job("other", at=1, run=9 * HOUR, gpu_model="l40s"),
    ]
    assert replay(machines, jobs, WINDOW).starts == {"other": 1, "huge": 4 * HOUR}


def test_nothing_is_drained_for_a_window_that_cannot_be_made_and_it_is_counted():
    jobs = [job("long", run=10 * HOUR), job("huge", at=1, gpus=16, nodes=2), job("other", at=2, run=9 * HOUR)]
    run = replay(nodes(2), jobs, WINDOW, backfill="easy")
    assert (run.starts["other"], run.starts["huge"]) == (2, 28 * HOUR)
    assert run.outcome.figures["windows_missed"] == 1


def test_long_time_limits_do_not_hide_which_deadline_is_nearer():
    jobs = [whole("running", run=HOUR)]
    jobs += [whole(name, at=at, run=HOUR, limit=24 * HOUR, deadline=due) for name, at, due in DUE]
    assert (
        replay(nodes(), jobs, {"order": "fifo", "score.urgency": 1000}).outcome.figures["deadlines_missed"]
        == 0
    )


DUE = [("late", 1, 20 * HOUR), ("soon", 2, 2 * HOUR)]


def test_where_no_job_is_marked_interruptible_none_is_evicted():
    jobs = [whole("unmarked", priority=1), whole("urgent", at=10, priority=9)]
    assert (
        replay(nodes(), jobs, preemption="priority", preempt_interruptible_only=True).outcome.preemptions == 0
    )


def test_room_is_kept_for_a_job_past_the_maximum_wait():
    jobs = [
        *(job(f"small{at}", at=at, gpus=2, priority=9) for at in range(0, 1000, 50)),
        whole("large", at=1),
    ]
    starts = [replay(nodes(), jobs, head_blocks=False, max_wait=most).starts["large"] for most in (None, 120)]
    assert starts == [1050, 200]


def test_a_lane_that_takes_anothers_jobs_is_named():
    rules = {"lane.long.all": True, "lane.batch.qos": "low", "lane.batch.level": -1}
    assert replay(nodes(), [LOW, job("x")], rules).lacks == [
        "Lane batch loses 1 job to lane long, which comes first."
    ]


def test_weights_hold_where_each_job_takes_the_whole_cluster():
    jobs = [whole(f"{tenant}{number}", tenant=tenant) for number in range(8) for tenant in "ab"]
    starts = replay(nodes(), jobs, {"order": "shares", "tenant.a.shares": 3}).starts
    assert [name[0] for name in sorted(starts, key=starts.get)[:8]].count("a") == 6


def test_a_job_that_holds_an_urgent_ones_quota_takes_its_priority():
    jobs = [
        whole("running"),
        whole("holder", at=1, queue="q", priority=1),
        whole("middling", at=2, priority=5),
    ]
    jobs += [whole("urgent", at=3, queue="q", priority=9)]
    more = {"limits": [quota("q", 8, "queues")], "two_step": True}
    assert [replay(nodes(), jobs, inherit_priority=on, **more).starts["urgent"] for on in (False, True)] == [
        300,
        200,
    ]


def test_a_lent_guarantee_is_kept_only_while_its_lane_waits():
    jobs = [
        *(job(f"long{number}", gpus=4, priority=9) for number in range(4)),
        job("short", at=5, gpus=2, run=10),
    ]
    rules = {"lane.short.max_time": 20, "lane.short.guarantee": 0.25, "lane.short.lend_guarantee": True}
    starts = replay(nodes(), jobs, rules).starts
    assert (starts["long1"], starts["short"]) == (0, 100)


def test_tenants_take_turns_within_a_lane():
    jobs = [job(f"{tenant}{number}", gpus=4, tenant=tenant) for tenant in "ab" for number in range(2)]
    starts = replay(nodes(), jobs, {"lane.x.all": True, "lane.x.order": "shares"}).starts
    assert starts == {"a0": 0, "b0": 0, "a1": 100, "b1": 100}


def test_lanes_take_jobs_by_project_and_by_band():
    jobs = [
        whole("running"),
        whole("plain", at=1),
        whole("dear", at=2, value=9),
        whole("moon", at=3, project="moon"),
    ]
    rules = {"lane.a.projects": "moon", "lane.a.level": 2, "lane.b.min_value": 5, "lane.b.level": 1}
    assert list(replay(nodes(), jobs, rules).starts) == ["running", "moon", "dear", "plain"]
