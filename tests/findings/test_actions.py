import shlex

import pytest
from histories import Chronicle

from waitlens.findings.actions import plan, trials
from waitlens.model.settings import ReviewSettings, Settings

HOUR, DAY = 3600, 86_400
STAGES = ["rules", "shapes", "preparation", "priority", "hardware"]


def planned(found, replays=True, progress=None, **review):
    settings = Settings(review=ReviewSettings(**review))
    return plan(found.store, list(found.period().values()), 0, 2**40, settings, replays, progress)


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
    assert shares == sorted(shares) and shares[-1] > 0.5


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


def test_sustained_demand_is_sized_with_a_failure_margin(found, monkeypatch):
    monkeypatch.setattr(trials, "MOST_JOBS", 20)
    result = planned(found(crowded(8)), target_wait=600)
    assert result["actions"][-1]["change"] == "Add 2 h100 nodes (1 as failure margin)."
    assert result["replay"]["jobs"] == 20
    assert "Only this part of the period" in result["replay"]["fidelity"]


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


def test_two_known_factors_decide_nothing(found):
    history = Chronicle()
    for tenant in "xyz":
        history.job(tenant, 0, 0, HOUR, tenant=tenant)
    answer = planned(found(history.export(HOUR)), replays=False)["preemption_or_shares"]
    assert answer["summary"].startswith("Too little is known to say. For shares: team structure and job mix.")


def test_long_interruptible_work_beside_serving_points_to_preemption(found):
    history = Chronicle().nodes("a", "b")
    history.job("train", 0, 0, 3 * DAY, on=["a"], tenant="x", checkpoint_seconds=600)
    history.job("serve", 0, 0, HOUR, on=["b"], tenant="y", job_type="inference")
    answer = planned(found(history.export(3 * DAY)), replays=False)["preemption_or_shares"]
    assert answer["answer"] == "preemption"
    assert [factor["leans"] for factor in answer["factors"]] == [*["preemption"] * 5, None]
