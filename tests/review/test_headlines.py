from waitlens.review.headlines import headlines


def finding(pattern, gpu_hours):
    words = {"title": pattern, "summary": "", "advice": "Its advice.", "owner": "admins"}
    return {"pattern": pattern, "gpu_hours": gpu_hours, **words}


def action(pattern, gain):
    effect = {"summary": "It falls.", "gain_hours": gain, "noise": not gain}
    return {
        "patterns": [pattern],
        "change": "Its action.",
        "owner": "admins",
        "stage": "rules",
        "effect": effect,
    }


def first_screen(capacity_gpu_hours=1, **changed):
    cause = {"segment": "matching", "cause": "capacity", "seconds": 9, "jobs": 2, "meaning": "it was full"}
    review = {
        "findings": [finding("a", 9), finding("b", 8), finding("c", 7), finding("d", 6)],
        "causes": [cause | {"gpu_hours": capacity_gpu_hours}],
        "totals": {"wait": {"p90": 1}},
        "groups": {"size": [], "queue": [], "tenant": []},
        "actions": [],
        "unexplained_share": 0,
        "replay": None,
        "capacity": None,
    }
    return [headline["title"] for headline in headlines(review | changed)]


def test_a_remedy_that_helped_leads_unless_the_replay_is_poor():
    actions = [action("a", gain=0), action("d", gain=5)]
    assert first_screen(actions=actions, replay={"poor": False}) == ["d", "b", "c"]
    assert first_screen(actions=actions, replay={"poor": True}) == ["a", "b", "c"]


def test_small_findings_do_not_hide_a_large_cause():
    assert first_screen(capacity_gpu_hours=500) == ["a", "b", "Capacity explains 100% of all waiting"]


def test_much_unexplained_waiting_comes_before_any_finding():
    assert first_screen(unexplained_share=0.45) == ["No cause is known for 45% of all waiting", "a", "b"]
