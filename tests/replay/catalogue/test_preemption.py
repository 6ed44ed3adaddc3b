from zoneinfo import ZoneInfo

from scenarios import job, nodes, replay

VICTIM = job("victim", gpus=8, run=1000, qos="low")
URGENT = job("urgent", at=250, gpus=8, priority=9)
CHECKPOINTS = {"class.low.qos": "low", "class.low.checkpoint": 100}


def run(rules=None, jobs=(VICTIM, URGENT), machines=1, **more):
    return replay(nodes(machines), list(jobs), rules, preemption="priority", **more)


def test_interruptible_jobs_only():
    jobs = [job("spot", gpus=8, run=1000, qos="spot"), VICTIM, URGENT, URGENT._replace(job_id="second")]
    rules = {"class.spot.qos": "spot", "class.spot.interruptible": True}
    before, after = (run(rules, jobs, 2, preempt_interruptible_only=only) for only in (False, True))
    assert (before.ends["victim"], after.ends["victim"]) == (1350, 1000)
    assert (before.waits["second"], after.waits["second"]) == (0, 100)


def test_grace_time_to_checkpoint():
    at_once, warned = run(CHECKPOINTS), run(CHECKPOINTS, grace=30, checkpoint_time=10)
    assert (at_once.outcome.lost, warned.outcome.lost) == (50 * 8, 10 * 8)
    assert (at_once.waits["urgent"], warned.waits["urgent"]) == (0, 10)


def test_a_grace_time_that_is_too_short_saves_nothing():
    assert run(CHECKPOINTS, grace=5, checkpoint_time=10).outcome.lost == 55 * 8


def test_work_lost_since_the_last_checkpoint():
    unsaved, saved, left_alone = run(), run(CHECKPOINTS), replay(nodes(), [VICTIM, URGENT])
    assert (unsaved.outcome.lost, saved.outcome.lost) == (250 * 8, 50 * 8)
    assert (unsaved.ends["victim"], saved.ends["victim"], left_alone.ends["victim"]) == (1350, 1150, 1000)
    assert (saved.waits["urgent"], left_alone.waits["urgent"]) == (0, 750)


def test_a_cap_on_frequency():
    jobs = [VICTIM, URGENT, job("again", at=400, gpus=8, priority=9)]
    free, capped, spaced = (
        run({}, jobs),
        run({"preempt_per_job": 1}, jobs),
        run({"preempt_interval": 200}, jobs),
    )
    assert (free.ends["victim"], capped.ends["victim"]) == (1500, 1350)
    assert [each.starts["again"] for each in (free, capped, spaced)] == [400, 1350, 450]


def test_allowed_hours():
    """The clock's zero is a Thursday, 09:00 in Tokyo."""
    later, never = (
        run(preempt_hours=hours, zone=ZoneInfo("Asia/Tokyo")) for hours in ("09:10-18:00", "Sat-Sun")
    )
    assert later.starts["urgent"] == 600
    assert (never.outcome.lost, never.starts["urgent"]) == (0, 1000)


def test_the_delay_before_memory_is_free():
    slow = run(preempt_release=40)
    assert slow.waits["urgent"] == 40 < replay(nodes(), [VICTIM, URGENT]).waits["urgent"]
    assert slow.ends["victim"] == run().ends["victim"] + 40


PROGRESSIVE = {"progressive.enabled": True, "progressive.migrate_after": 200, "progressive.migrate_time": 30}


def test_progressive_preemption():
    jobs = [VICTIM._replace(min_gpus=4), job("urgent", at=250, gpus=4, priority=9)]
    requeued, shrunk = run({}, jobs), run(PROGRESSIVE, jobs)
    assert (requeued.waits["victim"], shrunk.waits["victim"]) == (100, 0)
    assert (requeued.outcome.lost, shrunk.outcome.lost) == (250 * 8, 0)
    assert (requeued.ends["victim"], shrunk.ends["victim"]) == (1350, 1050)


def test_a_victim_gives_up_only_what_is_needed_and_grows_back():
    jobs = [VICTIM._replace(min_gpus=2), job("urgent", at=250, gpus=2, priority=9)]
    assert [spell[:2] for spell in run(PROGRESSIVE, jobs).spells["victim"]] == [
        (0, 250),
        (250, 350),
        (350, 1025),
    ]


def test_the_report_says_that_jobs_without_gpus_do_not_shrink():
    rules = PROGRESSIVE | {"class.any.all": True, "class.any.elastic": 0.5}
    [lack] = replay(nodes(gpus=0, cpus=4), [job("a", gpus=0, cpus=4)], rules).lacks
    assert lack.startswith("No victim shrinks")


def test_a_victim_that_cannot_shrink_waits_for_its_nodes_and_then_migrates():
    def spells(urgent_runs):
        jobs = [
            VICTIM,
            job("other", gpus=8, run=300, priority=9),
            job("urgent", at=250, gpus=8, run=urgent_runs, priority=9),
        ]
        return run(PROGRESSIVE, jobs, 2).spells["victim"]

    assert spells(100) == [(0, 250, ["n2"]), (350, 1100, ["n2"])]
    assert spells(900) == [(0, 250, ["n2"]), (450, 1230, ["n1"])]


def test_a_job_of_an_idle_lane_evicts_nobody_whatever_its_priority():
    rules = {"lane.spare.qos": "high", "lane.spare.idle_only": True}
    assert run(rules, [VICTIM, URGENT._replace(qos="high")]).outcome.preemptions == 0
