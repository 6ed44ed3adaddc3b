"""The values of settings in an event log. Compiled code refuses a float where it expects a whole number."""

from datetime import UTC

import pytest
from event_log import EventLog

from waitlens.ingest.tables.events.checking import checked


def read(key, to, **more):
    return checked({"event": "setting", "key": key, "to": to, **more}, UTC)[0]["to"]


@pytest.mark.parametrize(
    ("key", "written", "value"),
    [
        ("backfill.depth", 3.0, 3),
        ("backfill.depth", "none", None),
        ("weight.age", 100, 100),
        ("tier", 1.5, 1.5),
        ("grace", "2m", 120),
        ("keeps_line", 0, False),
        ("preempts", "low;lowest", ["low", "lowest"]),
        ("backfill", "none", "none"),
    ],
)
def test_a_value_gets_the_type_of_its_key(key, written, value):
    assert repr(read(key, written)) == repr(value)


@pytest.mark.parametrize(
    ("key", "written", "said"),
    [
        ("backfill.per_owner", 2.5, '"backfill.per_owner" must be a whole number'),
        ("pass_seconds", "soon", '"pass_seconds" must be seconds'),
        ("weight.age", [1], '"weight.age" must be a number'),
        ("strict", "maybe", '"strict" must be true or false'),
        ("placement_rules", [{"kind": "together", "most": 1.5}], '"placement_rules.most" must be a whole'),
        ("placement_rules", [{"kind": "apart"}], '"placement_rules" needs a `mark`'),
    ],
)
def test_a_value_of_another_type_is_rejected(key, written, said):
    with pytest.raises(ValueError, match=said):
        read(key, written)
    assert read(key, written, scope="unmodelled") == written


def test_settings_as_a_data_frame_writes_them_are_used(tmp_path):
    log = EventLog(gpus=8, rack="r1")
    for key, to in {"backfill": "conservative", "backfill.depth": 30.0, "pass_seconds": 0.5}.items():
        log.add("setting", key=key, to=to)
    log.add("setting", key="placement_rules", to=[{"kind": "together", "level": "rack", "most": 1.0}])
    log.add("setting", key="grace", scope="unmodelled", to="until noon")
    for queue, tier in (("slow", 1.25), ("fast", 1.5)):
        log.add("setting", key="tier", scope="queue", name=queue, to=tier)
    log.job("holder", 0, 0, 100, gpus=8, queue="slow", time_limit=100)
    log.job("wide", 10, 100, 200, on=("n1", "n2"), gpus=16, nodes=2, queue="fast", time_limit=100)
    log.job("small", 20, 200, 300, gpus=8, queue="slow", time_limit=500, priority=9)
    lens = log.load(tmp_path, 400)
    assert lens.rows("select cause, seconds from wait_causes where job_id = 'small' order by cause") == [
        ["capacity", 100],
        ["priority", 80],
    ]
    assert lens.json("replay", "--draws=1")["baseline"]["wait"]["max"] == 180


def test_a_node_with_none_of_its_gpus_out_is_up(tmp_path):
    log = EventLog()
    log.add("node_down", 0, node="n2", gpus=0)
    log.job("holder", 0, 0, 190, gpus=8)
    log.job("next", 10, 110, 120, on=("n2",), gpus=8)  # longer than a pass, so the sweep sees it
    assert log.load(tmp_path, 200).rows("select cause from wait_causes") == [["scheduler_latency"]]
