from waitlens.review.headlines import headlines


def finding(pattern, gpu_hours):
    words = {"title": pattern, "summary": "", "advice": "Its advice.", "owner": "admins"}
    return {"pattern": pattern, "gpu_hours": gpu_hours, "cost_is": "of waiting", **words}


def action(pattern, verdict, mean_after=100, winners=(), losers=()):
    effect = {"brief": "It moves.", "verdict": verdict, "noise": verdict == "noise"}
    effect |= {"mean_before": 100, "mean_after": mean_after, "winners": winners, "losers": losers}
    return {
        "patterns": [pattern],
        "change": "Its action.",
        "owner": "admins",
        "stage": "rules",
        "effect": effect,
    }


def first_screen(capacity_gpu_hours=1, show="title", **changed):
    cause = {"segment": "matching", "cause": "capacity", "seconds": 9, "jobs": 2, "meaning": "it was full"}
    review = {
        "findings": [finding("a", 9), finding("b", 8), finding("c", 7), finding("d", 6)],
        "causes": [cause | {"gpu_hours": capacity_gpu_hours}],
        "totals": {"jobs": 10, "wait": {"p90": 1}},
        "never_started": {"fates": []},
        "coverage": {"sources": [{"what": "nodes", "share": 1}, {"what": "limits", "share": 0}]},
        "groups": {"size": [], "queue": [], "tenant": []},
        "actions": [],
        "unexplained_share": 0,
        "replay": None,
        "capacity": None,
    }
    return [headline[show] for headline in headlines(review | changed)]


def test_a_remedy_that_helped_leads_unless_the_replay_is_poor():
    actions = [action("a", "noise"), action("d", "better", mean_after=50)]
    assert first_screen(actions=actions, replay={"poor": False}) == ["d", "b", "c"]
    assert first_screen(actions=actions, replay={"poor": True}) == ["a", "b", "c"]


def test_a_slight_gain_does_not_lead_and_a_gain_for_one_group_does_not_trail():
    actions = [action("a", "noise", winners=["queue nlp"]), action("d", "better", mean_after=98)]
    assert first_screen(actions=actions, replay={"poor": False}) == ["a", "b", "c"]


def test_a_decision_says_who_would_lose():
    actions = [action("a", "better", mean_after=50, losers=["tenant bio (mean 1h to 2h)"])]
    [effect, *_] = first_screen(show="effect", actions=actions, replay={"poor": False})
    assert effect == "In replay: It moves. Loses most: tenant bio (mean 1h to 2h)."


def test_small_findings_do_not_hide_a_large_cause():
    assert first_screen(capacity_gpu_hours=500) == ["a", "b", "Lack of capacity explains 100% of all waiting"]


def test_much_unexplained_waiting_comes_before_any_finding():
    assert first_screen(unexplained_share=0.45) == ["No cause is known for 45% of all waiting", "a", "b"]
    assert first_screen(show="decision", unexplained_share=0.45)[0].startswith("Collect limits, ")
