import shlex

import pytest
from histories import Chronicle

from waitlens.explain.review.document import document
from waitlens.findings.actions import trials
from waitlens.findings.scope import whole_store
from waitlens.model.settings import ReviewSettings, Settings
from waitlens.review.review import review

HOUR, DAY = 3600, 86_400
STAGES = ["rules", "shapes", "preparation", "priority", "hardware"]


def planned(found, replays=True, progress=lambda share, doing: None, **asked):
    scope = whole_store(found.store, Settings(review=ReviewSettings(worst_waits=1, **asked)))
    return document(review(scope, replays=replays, progress=progress))


def action_for(pattern, result):
    return next(action for action in result["actions"] if pattern in action["patterns"])


def crowded(days, quiet_days=0):
    """Two jobs come every six hours to one node, so half of the jobs wait two hours."""
    history = Chronicle().nodes("a", gpus=1, gpu_model="h100")
    for turn in range(4 * (days + quiet_days)):
        at = turn * 6 * HOUR
        history.job(f"first{turn}", at, at, at + 2 * HOUR, on=["a"], gpus=1)
        if turn < 4 * days:
            history.job(f"second{turn}", at + 1, at + 2 * HOUR, at + 4 * HOUR, on=["a"], gpus=1)
    return history.export((days + quiet_days) * DAY)


def test_actions_come_in_root_cause_order_each_with_an_effect_or_a_reason(recorded):
    shares = []
    actions = planned(recorded("slurm-planted"), progress=lambda share, doing: shares.append(share))[
        "actions"
    ]
    stages = [action["stage"] for action in actions]
    assert stages == sorted(stages, key=STAGES.index)
    assert set(stages) == set(STAGES[:4])
    for action in actions:
        assert bool(action["effect"]) != bool(action["not_replayed"])
        assert action["owner"] and action["rollback"] and action["observe_days"]
        assert not (action["command"] and action["not_replayed"])
    assert shares == sorted(shares) and 0 < shares[0] < 0.5 < shares[-1] <= 1


def test_an_actions_command_repeats_its_effect(recorded, recording):
    action = action_for("priority_inversion", planned(recorded("slurm-planted")))
    [scenario] = recording("slurm-planted").json(*shlex.split(action["command"])[1:])["scenarios"]
    assert scenario["gain_hours"]["value"] == action["effect"]["gain_hours"]
    assert any("copper" in loser for loser in action["effect"]["losers"])


def test_a_gain_inside_the_range_is_noise(recorded):
    effects = [action["effect"] for action in planned(recorded("slurm-busy"))["actions"] if action["effect"]]
    assert any(effect["noise"] for effect in effects)
    assert any(not effect["noise"] for effect in effects)
    for effect in effects:
        assert effect["noise"] or not effect["low"] < 0 < effect["high"]


def test_replays_can_be_left_out(recorded):
    result = planned(recorded("slurm-planted"), replays=False)
    assert (result["replay"], result["capacity"]) == (None, None)
    assert action_for("starvation", result)["not_replayed"] == "Replays were left out."


def test_replays_stop_at_their_budget(recorded, monkeypatch):
    monkeypatch.setattr(trials, "_MOST_WORK", 1)
    result = planned(recorded("slurm-planted"))
    assert "budget for replays is spent" in action_for("starvation", result)["not_replayed"]
    assert result["capacity"]["summary"].startswith("The data cannot tell.")


def test_a_purchase_is_sized_on_the_whole_period_with_a_failure_margin(found, monkeypatch):
    monkeypatch.setattr(trials, "MOST_JOBS", 20)
    cluster = found(crowded(8))
    result = planned(cluster, target_wait=600)
    assert (
        result["actions"][-1]["change"]
        == result["headlines"][0]["decision"]
        == "Add 2 h100 nodes (1 as failure margin)."
    )
    assert (
        "--from 2026-03-02T01:00:00+00:00 --to 2026-03-10T01:00:01+00:00" in result["actions"][-1]["command"]
    )
    assert result["replay"]["jobs"] == 20 and "Only this part of the period" in result["replay"]["fidelity"]
    assert planned(cluster)["capacity"]["summary"].startswith("No purchase was sized.")


def test_a_mix_is_bought_where_no_one_model_would_do(found):
    history = crowded(8).nodes("b", gpus=1, gpu_model="l40s")
    for event in [event for event in history.events if "job" in event]:
        asked = {"gpu_model": "l40s"} if event["event"] == "submitted" else {}
        placed = {"node_names": ["b"]} if event["event"] == "allocated" else {}
        history.events.append(event | {"job": f"other-{event['job']}"} | asked | placed)
        event |= {"gpu_model": "h100"} if asked else {}
    result = planned(found(history), target_wait=600, failure_margin=0)
    assert result["actions"][-1]["change"] == "Add 1 h100 node and 1 l40s node."
    alone = {row["option"]: row["meets_target"] for row in result["capacity"]["options"]}
    assert (alone["Add 1 h100 node"], alone["Add 1 l40s node"]) == (False, False)


def test_no_hardware_is_sized_for_waits_that_were_not_for_room(found):
    history = Chronicle().nodes("a", "b").say(None, "rule", rule="one", resource="jobs", amount=1)
    for turn in range(8):
        history.job(f"first{turn}", turn * DAY, turn * DAY, turn * DAY + HOUR, on=["a"])
        history.job(f"second{turn}", turn * DAY + 1, turn * DAY + HOUR, turn * DAY + 2 * HOUR, on=["a"])
    answer = planned(found(history.export(8 * DAY)), target_wait=60)["capacity"]["summary"]
    assert (
        answer
        == "No. Only 0% of the explained queued time went to waiting for room, or behind jobs that did."
    )


@pytest.mark.parametrize(
    ("history", "target", "answer"),
    [
        (crowded(2), 600, "It would, but 2d of history is too little"),
        (crowded(2, quiet_days=10), 600, "It would, but only for a peak."),
        (crowded(8), 3 * HOUR, "It is not needed. The p90 wait of 1h 59m is within the target of 3h."),
        (crowded(8), None, "It would, but no target wait is set to buy against."),
    ],
)
def test_no_hardware_is_bought_without_need(found, history, target, answer):
    result = planned(found(history), target_wait=target)
    assert result["capacity"]["summary"].startswith(answer)
    assert result["actions"] == []


def test_a_replay_that_is_quicker_than_history_does_not_excuse_a_missed_target(found):
    history = Chronicle().nodes("a", gpus=1)
    for turn in range(32):  # the second job starts ten minutes after there was room
        at = turn * 6 * HOUR
        history.job(f"first{turn}", at, at, at + 2 * HOUR, on=["a"], gpus=1)
        history.job(f"second{turn}", at + 1, at + 2 * HOUR + 600, at + 4 * HOUR, on=["a"], gpus=1)
    result = planned(found(history.export(8 * DAY)), target_wait=2 * HOUR + 300)
    assert result["capacity"]["summary"].startswith(
        "The data cannot tell. The period missed the target of 2h 5m"
    )


def test_a_poor_baseline_sizes_no_purchase(found):
    history = Chronicle().nodes("a")
    for turn in range(10):  # each waits for hours on an empty node
        history.job(f"job{turn}", turn * DAY, turn * DAY + 5 * HOUR, turn * DAY + 6 * HOUR, on=["a"])
    result = planned(found(history.export(10 * DAY)))
    assert result["replay"]["poor"]
    assert "too poorly" in result["capacity"]["summary"]


def test_preemption_or_shares_says_what_the_data_cannot_tell(recorded):
    answer = planned(recorded("slurm-planted"), replays=False)["preemption_or_shares"]
    assert answer["answer"] == "shares"
    assert answer["summary"].endswith("The data cannot tell: interruptibility, latency needs and isolation.")
    assert "checkpoint_seconds" in answer["factors"][0]["evidence"]


def test_two_known_factors_decide_nothing(found):
    history = Chronicle()
    for tenant in "xyz":
        history.job(tenant, 0, 0, HOUR, tenant=tenant)
    answer = planned(found(history.export(HOUR)), replays=False)["preemption_or_shares"]
    assert answer["summary"].startswith(
        "The rules of thumb do not decide it. For shares: team structure and job mix."
    )


def test_long_interruptible_work_beside_serving_points_to_preemption(found):
    history = Chronicle().nodes("a", "b")
    history.job("train", 0, 0, 3 * DAY, on=["a"], tenant="x", checkpoint_seconds=600)
    history.job("serve", 0, 0, HOUR, on=["b"], tenant="y", job_type="inference")
    answer = planned(found(history.export(3 * DAY)), replays=False)["preemption_or_shares"]
    assert answer["answer"] == "preemption"
    assert [factor["leans"] for factor in answer["factors"]] == [*["preemption"] * 5, None]


def test_only_what_survived_a_replay_or_is_on_record_is_a_decision(recorded):
    result = planned(recorded("slurm-busy"))
    verdicts = {
        action["change"]: action["effect"] and action["effect"]["verdict"] for action in result["actions"]
    }
    decisions = [headline["decision"] for headline in result["headlines"]]
    assert decisions[0].startswith("Raise the quota of") and verdicts[decisions[0]] == "better"
    refuted = {change for change, verdict in verdicts.items() if verdict not in (None, "better")}
    assert refuted and not refuted & set(decisions) and len(set(decisions)) == len(decisions)


def test_without_replays_only_recorded_facts_are_decisions(recorded):
    headlines = planned(recorded("slurm-planted"), replays=False)["headlines"]
    assert {headline["pattern"] for headline in headlines} == {
        "preemption_loop",
        "idle_reservation",
        "slow_release",
    }


def stuck_behind(days, busy_days):
    """A job stands behind a wide one every six hours. For `busy_days` it is short enough to backfill."""
    history = Chronicle().nodes("a", "b", gpus=1).say(None, "setting", key="backfill", to="none")
    for turn in range(4 * days):
        at, last = turn * 6 * HOUR, 600 if turn < 4 * busy_days else 2 * HOUR
        history.job(f"first{turn}", at, at, at + HOUR, on=["a"], gpus=1, time_limit=HOUR)
        wide = {"on": ["a", "b"], "gpus": 2, "nodes": 2, "time_limit": 600}
        history.job(f"wide{turn}", at + 1, at + HOUR, at + HOUR + 600, **wide)
        history.job(
            f"last{turn}", at + 2, at + HOUR + 600, at + HOUR + 600 + last, on=["a"], gpus=1, time_limit=last
        )
    return history.export(days * DAY)


@pytest.mark.parametrize(("busy_days", "verdict"), [(20, "better"), (1, "noise")])
def test_what_helps_a_part_is_a_decision_only_if_it_helps_the_period(found, monkeypatch, busy_days, verdict):
    monkeypatch.setattr(trials, "MOST_JOBS", 12)
    result = planned(found(stuck_behind(20, busy_days)))
    action = action_for("head_of_line_blocking", result)
    assert action["effect"]["verdict"] == verdict and action["command"].endswith("--draws 1")
    assert (action["change"] in [each["decision"] for each in result["headlines"]]) == (verdict == "better")


def test_no_hardware_is_bought_where_a_setting_of_the_scheduler_meets_the_target(found):
    history = Chronicle().nodes("a", gpus=1).say(None, "setting", key="backfill", to="easy")
    for turn in range(16):  # ten short jobs stand behind a long one
        at = turn * 12 * HOUR
        history.job(f"first{turn}", at, at, at + 60, on=["a"], gpus=1, time_limit=60)
        history.job(f"long{turn}", at + 1, at + 60, at + 60 + HOUR, on=["a"], gpus=1, time_limit=HOUR)
        for n in range(10):
            began = at + 60 + HOUR + 10 * n
            history.job(f"short{turn}-{n}", at + 2 + n, began, began + 10, on=["a"], gpus=1, time_limit=10)
    capacity = planned(found(history.export(8 * DAY)), target_wait=600)["capacity"]
    assert capacity["answer"] == "fixes_meet" and "order=" in capacity["evidence"][0]


def test_where_no_cause_is_known_the_only_decision_is_to_find_out(found):
    history = Chronicle()
    history.events = [
        each for each in stuck_behind(20, 20).events if each["event"] not in ("node", "setting")
    ]
    for event in history.events:
        event.pop("node_names", None)
        event |= {"time_limit": 6 * event["time_limit"]} if "time_limit" in event else {}
    result = planned(found(history))
    assert action_for("loose_time_limits", result)["effect"]
    assert [each["title"] for each in result["headlines"]] == ["No cause is known for 100% of all waiting"]


def test_shares_that_cut_the_wait_are_a_decision_that_names_who_pays(found):
    history = Chronicle().nodes("a", "b", gpus=1).say(None, "setting", key="backfill", to="none")
    for day in range(8):  # one team's long jobs take both nodes twice over, before another's short ones
        at = day * DAY
        for n, (node, turn) in enumerate([("a", 0), ("b", 0), ("a", 1), ("b", 1)]):
            began = at + n * (turn == 0) + turn * HOUR + turn * (n - 2)
            history.job(f"long{day}-{n}", at + n, began, began + HOUR, on=[node], gpus=1, tenant="big")
        for n in range(10):
            began = at + 2 * HOUR + n // 2 * 60 + n % 2
            history.job(
                f"short{day}-{n}", at + 9 + n, began, began + 60, on=["ab"[n % 2]], gpus=1, tenant="small"
            )
    [decision] = [
        each for each in planned(found(history.export(8 * DAY)))["headlines"] if "shares" in each["title"]
    ]
    assert decision["decision"].startswith("Let the tenant that holds least go first")
    assert "Loses most: tenant big" in decision["effect"]
