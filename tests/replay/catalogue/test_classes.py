from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from scenarios import job, nodes, quota, replay

from waitlens.explain.replay.remarks import said
from waitlens.model.errors import UsageError
from waitlens.replay.policies.parts.windows import Window

JOBS = [
    job("1", tenant="nlp", owner="ann", queue="gpu", qos="high", name="train-7", gpus=8, run=900, value=3),
    job("2", tenant="nlp", owner="bob", queue="debug", qos="low", name="sweep", gpus=2, run=60),
    job("3", tenant="eval", owner="bob", queue="gpu", qos="low", job_type="inference", run=300),
]


def prepared(rules):
    return replay(nodes(), JOBS, rules, limits=[quota("nlp", 8)]).scenario


@pytest.mark.parametrize(
    ("conditions", "members"),
    [
        ({"tenants": "nlp"}, "12"),
        ({"tenants": "nlp", "owners": "bob"}, "2"),
        ({"queues": "gpu", "qos": "low,high"}, "13"),
        ({"names": "train-*"}, "1"),
        ({"types": "inference"}, "3"),
        ({"jobs": [1, 3, 99]}, "13"),
        ({"min_size": 2, "max_size": 4}, "2"),
        ({"min_time": "5m", "max_time": "10m"}, "3"),
        ({"shortest": 0.5}, "23"),
        ({"largest": 0.1}, "1"),
        ({"all": True}, "123"),
    ],
)
def test_a_class_takes_the_jobs_that_meet_all_its_conditions(conditions, members):
    world = prepared({f"class.x.{key}": value for key, value in conditions.items()}).world
    assert "".join(spec.job_id for spec in world.submissions if spec.classes) == members


def test_a_record_comes_first_then_the_narrowest_class_and_the_report_lists_the_rest():
    world = prepared(
        {"class.any.all": True, "class.any.value": 1, "class.nlp.tenants": "nlp", "class.nlp.value": 5}
    ).world
    assert [spec.value for spec in world.submissions] == [3, 5, 1]
    assert list(map(said, world.assumptions)) == [
        "Class nlp (tenant nlp) has 2 jobs.",
        "Class any (any job) has 3 jobs.",
        "For 1 job of class any, the policy assumes a value of 1.",
        "For 1 job of class nlp, the policy assumes a value of 5.",
    ]


def test_a_class_gives_deadlines_and_elasticity():
    [spec, *_] = prepared(
        {"class.x.all": True, "class.x.deadline": "2h", "class.x.elastic": 0.3}
    ).world.submissions
    assert (spec.deadline, spec.min_gpus) == (7200, 3)


@pytest.mark.parametrize(
    ("rules", "lack"),
    [
        ({"score.urgency": 1}, "score.urgency was left out: no job has a deadline"),
        ({"inherit_priority": True}, "no job has a dependency"),
        ({"checkpoint_time": 5}, "no job has a checkpoint interval"),
        ({"progressive.enabled": True}, "no GPU job is elastic"),
        (
            {"placement": "topology"},
            "placement=topology was left out: no source puts the nodes in several racks",
        ),
        ({"prefer_model": "cheapest"}, "several GPU models"),
        ({"qos.low.headroom": 0.1}, "qos.low.headroom was left out"),
        ({"max_release": 0}, "no job has a release delay"),
        ({"ageing.every": 60}, "ageing.after is not set"),
        ({"busy.above": 2}, "no weight such as busy.value"),
        ({"lane.x.names": "notebook*"}, "Lane x (name notebook*) has no job"),
    ],
)
def test_a_policy_says_which_input_it_lacks(rules, lack):
    [sentence] = map(said, prepared(rules).world.lacks)
    assert lack in sentence


def test_terms_of_preemption_say_when_nothing_preempts():
    remarks = replay(nodes(), JOBS, preempt_per_job=1).remarks
    assert remarks == {"No rule preempts, so preempt_per_job changes nothing."}


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"class.x.tenants": "evl"}, "no tenant named evl. Did you mean eval?"),
        ({"class.shrot.value": 1}, "Nothing says which jobs are in class shrot"),
        ({"lane.x.all": True, "lane.x.hours": "25:00-26:00"}, "lane.x.hours takes times such as"),
        (
            {"class.x.all": True, "class.x.boost": 1, "class.x.boost_until": "soon"},
            "class.x.boost_until takes a time",
        ),
        (
            {"class.x.all": True, "class.x.boost": 1}
            | {"class.x.boost_from": "2026-03-01", "class.x.boost_until": "2026-03-01"},
            "Set class.x.boost_until later",
        ),
        ({"lane.x.qos": "low", "lane.x.order": "sjf"}, "shares level 0"),
        ({"lane.x.all": True, "lane.x.preempts": "x"}, "may only preempt lower lanes"),
        (
            {"lane.x.all": True, "lane.x.guarantee": 0.7, "lane.y.all": True, "lane.y.guarantee": 0.7},
            "add up to 1.4",
        ),
        ({"queue.gpu.merge_into": "debg"}, "Did you mean debug?"),
        ({"queue.gpu.merge_into": "gpu"}, "merged away"),
        ({"borrow": "idle", "quota.npl.lend": 1}, "Did you mean nlp?"),
        ({"tenant.nlp.budget": 1, "tenant.nlp.transfer.eval": 1}, "Set tenant.eval.budget"),
        (
            {"tenant.nlp.budget": 1, "tenant.eval.budget": 1, "tenant.nlp.transfer.eval": 2},
            "more than its budget",
        ),
        ({"add_nodes": -1}, "must keep one"),
        ({"model.b200.add_nodes": 1}, "no GPU model named b200"),
    ],
)
def test_rules_that_make_no_sense_are_refused(rules, message):
    with pytest.raises(UsageError) as refusal:
        prepared(rules)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "now", "opening", "closing"),
    [
        ("20:00-06:00", "03-02 03:00", "03-01 20:00", "03-02 06:00"),
        ("20:00-06:00", "03-02 06:00", "03-02 20:00", "03-03 06:00"),
        ("20:00-06:00", "03-28 21:00", "03-28 20:00", "03-29 06:00"),  # the clocks go forward
        ("Fri 24:00-00:00", "03-04 12:00", "03-07 00:00", "03-08 00:00"),
        ("Sat-Sun", "03-04 12:00", "03-07 00:00", "03-09 00:00"),
        ("Mon-Fri 18:00-24:00, sat", "03-06 12:00", "03-06 18:00", "03-08 00:00"),
    ],
)
def test_hours_are_those_of_the_clusters_clock(text, now, opening, closing):
    zone = ZoneInfo("Europe/Berlin")
    now, *spell = (
        datetime.fromisoformat(f"2026-{at}").replace(tzinfo=zone).timestamp()
        for at in (now, opening, closing)
    )
    assert list(Window("hours", text, zone).around(now)) == spell
