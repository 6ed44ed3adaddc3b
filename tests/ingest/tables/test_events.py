import json
from datetime import UTC

import jsonschema
import polars as pl
import pytest
from support import ROOT, Lens

from waitlens.ingest.tables.events.checking import checked
from waitlens.ingest.tables.events.format import KINDS
from waitlens.model import placement
from waitlens.model.causes import CAUSES

EXAMPLE = ROOT / "docs/examples/events.jsonl"
LINES = EXAMPLE.read_text().splitlines(keepends=True)
SHIPPED_SCHEMA = json.loads((ROOT / "docs/event-format.schema.json").read_text())
JOB_OF_CAUSE = {
    "license": "license",
    "topology": "topology",
    "user_hold": "on-hold",
    "begin_time": "nightly",
    "dependency": "after-tokenize",
    "approval": "needs-sign-off",
    "quota": "over-quota",
    "policy": "one-too-many",
    "infeasible": "too-wide",
    "preemption": "urgent",
    "priority": "behind-the-head",
    "scheduler_latency": "next-pass",
    "unreleased": "after-the-leaver",
    "reservation": "kept-out",
    "node_unavailable": "needs-h100",
    "fragmentation": "whole-node",
    "constraint": "h100-only",
    "capacity": "no-room",
    "image": "big-image",
    "data": "cold-data",
    "permission": "no-token",
    "environment": "slow-boot",
    "warmup": "long-compile",
    "cleanup": "slow-to-leave",
    "unknown": "unexplained",
}
ALL_CAUSES = "select job_id, segment, cause, seconds from wait_causes order by all"
TEN = 1_773_396_000
NODE = {"event": "node", "node": "a1", "gpus": 8}


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    lens = Lens(tmp_path_factory.mktemp("events") / "waitlens.duckdb")
    lens.run("ingest", EXAMPLE, "--tz", "Asia/Shanghai")
    return lens


def at(seconds, event, job="1", **more):
    return {"time": TEN + seconds, "event": event, "job": job, **more}


@pytest.fixture
def load(lens, save):
    def ingest(*events):
        result = lens.attempt(
            "ingest", save("".join(json.dumps(event) + "\n" for event in events), "log"), "--tz", "UTC"
        )
        assert result.code == 0, result.err
        return " ".join((result.out + result.err).split())

    return ingest


def test_the_example_follows_the_shipped_schema():
    validator = jsonschema.Draft202012Validator(SHIPPED_SCHEMA)
    validator.check_schema(SHIPPED_SCHEMA)
    assert [line for line in LINES if not validator.is_valid(json.loads(line))] == []
    wrong = [at(0, "submited"), at(0, "submitted", gpus=-1), at(0, "preparing"), at(0, "held", gpus=1)]
    assert not any(map(validator.is_valid, wrong))


def test_the_manual_names_every_event_and_field():
    manual = (ROOT / "docs/event-format.md").read_text()
    words = {*KINDS, *(name for kind in KINDS.values() for name in kind.fields)}
    assert {word for word in words if f"`{word}`" not in manual} == set()


def test_every_cause_comes_out_of_the_example(example):
    found = dict(example.rows("select job_id, cause from jobs"))
    assert {cause: found[JOB_OF_CAUSE[cause]] for cause in CAUSES} == {cause: cause for cause in CAUSES}
    assert example.rows("select * from rejected_rows") == []


def test_overlapping_files_in_any_order_give_the_same_causes(example, lens, save):
    for name, lines in {"late": LINES[60:], "odd": LINES[1:80:2], "even": LINES[:80:2]}.items():
        lens.run("ingest", save("".join(lines), name), "--tz", "Asia/Shanghai", "--cluster", "example")
    assert lens.rows(ALL_CAUSES) == example.rows(ALL_CAUSES)


def test_csv_gives_the_same_causes(example, lens, save):
    events = [
        {
            name: ";".join(value) if isinstance(value, list) else str(value)
            for name, value in json.loads(line).items()
        }
        for line in LINES
    ]
    lens.run(
        "ingest", save(pl.DataFrame(events, infer_schema_length=None).write_csv()), "--tz", "Asia/Shanghai"
    )
    assert lens.rows(ALL_CAUSES) == example.rows(ALL_CAUSES)


def test_blocked_overrules_rebuilt_state_and_skipped_does_not(lens, load):
    full = [
        at(0, "submitted", "full", gpus=8),
        at(0, "allocated", "full", node_names=["a1"]),
        at(600, "ended", "full"),
    ]
    waits = [
        event
        for job, kind in (("firm", "blocked"), ("claim", "skipped"))
        for event in (
            at(0, "submitted", job, gpus=8),
            at(0, kind, job, cause="priority"),
            at(500, "cancelled", job),
        )
    ]
    load(NODE, *full, *waits)
    assert lens.rows("select job_id, cause from wait_causes order by 1") == [
        ["claim", "capacity"],
        ["firm", "priority"],
    ]


def test_a_skip_reason_is_used_where_nothing_else_can_say(lens, load):
    load(
        at(0, "submitted", gpus=8),
        at(0, "skipped", cause="quota", rule="nlp"),
        at(300, "allocated"),
        at(400, "ended"),
    )
    assert lens.rows("select cause, seconds from wait_causes") == [["quota", 300]]


def test_a_bad_line_is_rejected_and_an_unknown_field_is_not_stored(lens, load):
    said = load(
        at(0, "submitted", gpu=8, env="TOKEN=hunter2"), at(5, "alocated"), at(6, "ended", state="gone"), [1]
    )
    reasons = lens.rows("select line, reason from rejected_rows order by 1")
    assert [line for line, _ in reasons] == [2, 4]
    assert lens.rows("select line, field from lost_values") == [[3, "state"]]
    assert "Did you mean allocated?" in reasons[0][1]
    assert "Did you mean gpus?" in said
    assert b"hunter2" not in lens.db.read_bytes()


def test_an_id_that_is_submitted_again_after_its_end_is_a_new_job(lens, load):
    first = [at(0, "submitted"), at(10, "allocated"), at(20, "ended")]
    load(*first, at(100, "submitted"), at(130, "allocated"), at(140, "requeued"), at(145, "allocated"))
    assert lens.rows("select attempts, wait_seconds, state from jobs order by submitted_at") == [
        [1, 10, "completed"],
        [2, 35, "running"],
    ]


def test_a_partly_bound_gang_holds_its_node(lens, load):
    gang = [
        at(0, "submitted", "gang", gpus=16, nodes=2),
        at(0, "bound", "gang", node="a1"),
        at(300, "cancelled", "gang"),
    ]
    load(NODE, *gang, at(10, "submitted", gpus=8), at(300, "allocated", node_names=["a1"]), at(400, "ended"))
    assert lens.rows("select cause, seconds from wait_causes where job_id = '1'") == [["capacity", 290]]


@pytest.mark.parametrize("written", [True, "TRUE"])
def test_a_setting_keeps_its_type(written):
    event, _ = checked(
        {"event": "setting", "scope": "queue", "name": "train", "key": "strict", "to": written}, UTC
    )
    assert event["to"] is True


def test_events_without_their_submission_are_told_of(load):
    assert "1 job had events but no `submitted` (lost)" in load(
        at(0, "submitted"), at(5, "allocated", "lost")
    )


def test_only_a_cancellation_is_somebodys_doing(lens, load):
    ends = {"done": "completed", "broke": "failed", "stopped": "cancelled"}
    load(
        *(at(0, "submitted", job) for job in ends),
        *(at(5, "allocated", job) for job in ends),
        *(at(9, "ended", job, state=state, actor="system") for job, state in ends.items()),
    )
    assert lens.rows("select job_id, actor from events where kind = 'cancelled'") == [["stopped", "system"]]


def test_other_resources_rules_and_budgets_reach_their_records(lens, load):
    one_rack = {"kind": "together", "level": "rack"}
    parts = [{"count": 2, "gpus": 4, "resources": {"rdma": 1}}]
    load(
        NODE | {"resources": "rdma=2;shard=16", "shares": ["shard"]},
        {"event": "rule", "rule": "solver", "resource": "Solver", "amount": 3, "is_license": True},
        {"event": "rule", "rule": "nlp", "resource": "GPUs", "amount": 8},
        {
            "event": "rule",
            "rule": "nlp",
            "resource": "gpus",
            "amount": 9e6,
            "measure": "spent",
            "half_life": 60,
        },
        {"event": "rule", "rule": "lab", "resource": "gpus", "amount": 4, "is_cohort": True, "cohort": "all"},
        {"event": "node_down", "time": TEN, "node": "a1", "gpus": 2},
        at(0, "submitted", parts=parts, placement=[one_rack], marks=["web"], exclusive_owner=True),
    )
    assert lens.rows("select resources, shares from internal.nodes") == [
        ['{"rdma": 2, "shard": 16}', ["shard"]]
    ]
    assert lens.rows(
        "select name, resource, measure, is_license, is_cohort from internal.limits order by all"
    ) == [
        ["lab", "gpus", "level", False, True],
        ["nlp", "gpus", "level", False, False],
        ["nlp", "gpus", "spent", False, False],
        ["solver", "Solver", "level", True, False],
    ]
    assert lens.rows("select gpus from internal.outages") == [[2]]
    [[*job, rules]] = lens.rows(
        "select gpus, resources, marks, exclusive_owner, placement from internal.attempts"
    )
    assert job == [8, '{"rdma": 2}', ["web"], True]
    assert placement.unpacked(rules) == (placement.Rule("together", "together", "rack"),)


@pytest.mark.parametrize(
    ("event", "said"),
    [
        ({"event": "rule", "rule": "a", "resource": "gpu", "amount": 1}, "Did you mean gpus?"),
        ({"event": "rule", "rule": "a", "resource": "gpus"}, "needs `amount`"),
        (NODE | {"gpus": True}, '"gpus" must be a whole number, 0 or more.'),
        (at(0, "held") | {"time": "hunter2-"}, '"time" must be a time such as'),
        (at(0, "blocked", cause="qouta"), "Did you mean quota?"),
    ],
)
def test_a_fault_names_the_field_and_never_repeats_its_value(event, said):
    with pytest.raises(ValueError) as fault:
        checked(event, UTC)
    assert said in str(fault.value) and "hunter2" not in str(fault.value)


@pytest.mark.parametrize("rule", [{"kind": "apart"}, {"kind": None}, {"kind": "close"}, "together"])
def test_a_wrong_rule_of_placement_costs_only_itself(rule):
    event, lost = checked(at(0, "submitted", gpus=8, placement=[rule]), UTC)
    assert (event["gpus"], list(lost)) == (8, ["placement"])
