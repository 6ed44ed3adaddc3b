"""Findings about rules, queues, quotas and priorities."""

import pytest
from histories import EVERYTHING, Chronicle
from support import FIXTURES

HOUR, DAY = 3600, 86_400


def quota(history, team, amount, **fields):
    return history.say(None, "rule", rule=team, tenants=[team], resource="gpus", amount=amount, **fields)


def test_an_exception_is_found_once_it_has_expired(found):
    history = Chronicle().nodes("a", "b")
    quota(history, "old", 8, expires_at=history.stamp(HOUR))
    quota(history, "current", 8, expires_at=history.stamp(DAY))
    history.job("first", 0, 0, 2 * HOUR, on=["a"], tenant="old")
    history.job("held", 0, 2 * HOUR, 3 * HOUR, on=["a"], tenant="old")
    found = found(history.export(3 * HOUR))
    finding = found.period()["expired_exception"]
    assert finding["advice"] == "Remove or renew the exception old."
    assert (finding["jobs"], finding["gpu_hours"]) == (["held"], 8)
    assert found.job("held")["expired_exception"]["summary"].startswith("Job held was held for 1h by old")


def test_a_quota_that_binds_beside_one_that_is_never_used(found):
    history = quota(quota(Chronicle().nodes("a", "b"), "busy", 8), "asleep", 8)
    for day in range(15):
        noon = day * DAY + DAY // 2
        history.job(f"first{day}", day * DAY, day * DAY, noon, on=["a"], tenant="busy")
        history.job(f"second{day}", day * DAY + 1, noon, noon + HOUR, on=["a"], tenant="busy")
    found = found(history.export(15 * DAY))
    period = found.period()

    assert period["rule_never_hit"]["evidence"] == ["Never hit: asleep."]
    assert period["idle_quota"]["changes"] == {"quota.asleep.gpus": 4, "quota.busy.gpus": 12}
    assert period["tight_quota"]["advice"] == "Raise the quota of busy from 8 to 16 GPUs."
    assert period["tight_quota"]["gpu_hours"] == pytest.approx(15 * 12 * 8, abs=1)
    longer = {"period_seconds": 30 * DAY}
    assert not {"rule_never_hit", "idle_quota"} & set(found.period(rule_never_hit=longer, idle_quota=longer))


def test_two_limits_that_held_the_same_jobs_are_raised_together(lens):
    lens.run("ingest", FIXTURES / "design" / "two-limits.jsonl", "--tz", "UTC")
    review = lens.json("review")
    assert {rule["name"]: rule["jobs"] for rule in review["rules"]["in_force"]} == {
        "account-nlp": 20,
        "qos-normal": 20,
    }
    [action] = review["actions"]
    assert (
        action["change"]
        == "Raise these quotas together: account-nlp from 8 to 16 GPUs and qos-normal from 8 to 16 GPUs."
    )
    assert action["effect"]["verdict"] == "better" and action["effect"]["mean_after"] < 10


def test_no_quota_is_blamed_where_the_nodes_were_full_anyway(found):
    history = quota(quota(Chronicle().nodes("a"), "busy", 8), "asleep", 8)
    for day in range(6):
        history.job(f"job{day}", max(day - 1, 0) * DAY, day * DAY, (day + 1) * DAY, on=["a"], tenant="busy")
    assert not {"tight_quota", "idle_quota"} & set(found(history.export(6 * DAY)).period())


@pytest.mark.parametrize(("days", "advice"), [(10, "Move 4 GPUs of quota from y to x."), (2, None)])
def test_borrowing_must_be_chronic(found, days, advice):
    history = quota(quota(Chronicle().nodes("a", "b"), "x", 4, cohort="lab"), "y", 12, cohort="lab")
    history.job("borrows", 0, 0, days * DAY, on=["a"], tenant="x")
    finding = found(history.export(10 * DAY)).period().get("borrowed_quota")
    assert (finding and finding["advice"]) == advice


def test_queues_are_twins_only_with_equal_nodes_and_limits(found):
    history = Chronicle().nodes("a", queues=["gpu", "gpu2", "short"]).nodes("b", queues=["other"])
    history.say(None, "rule", rule="short", queues=["short"], resource="seconds", amount=60, per="job")
    for turn, queue in enumerate(["gpu", "gpu2", "short", "other"]):
        history.say(None, "setting", scope="queue", name=queue, key="tier", to=1)
        node = "b" if queue == "other" else "a"
        history.job(queue, turn * 10, turn * 10, turn * 10 + 5, on=[node], queue=queue, tenant="x")
    finding = found(history.export(100, [*EVERYTHING, "settings"])).period()["twin_queues"]
    assert finding["summary"] == "Queues gpu and gpu2 have the same nodes, limits and scheduling settings."


@pytest.mark.parametrize(("late_share", "inflated"), [(8, True), (1, False)])
def test_priority_inflation(found, late_share, inflated):
    history = Chronicle().nodes("a")
    for turn in range(40):
        top = turn % 10 < (late_share if turn >= 20 else 1)
        rank = {"qos": "urgent", "priority": 100} if top else {"qos": "normal", "priority": 10}
        history.job(f"job{turn}", turn * 10, turn * 10, turn * 10 + 5, on=["a"], **rank)
    assert ("priority_inflation" in found(history.export(399)).period()) == inflated
