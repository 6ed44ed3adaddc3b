from waitlens.cluster.limits import Claimant, Demand, Ledger
from waitlens.model.records import Limit


def limit(name, amount, resource="gpus", **fields):
    return Limit(name=name, kind="queue", resource=resource, amount=amount, **fields)


def running(limits, *jobs):
    ledger = Ledger(limits)
    for who, gpus in jobs:
        for meter, amount in ledger.charges(who, Demand(gpus)):
            meter.used += amount
    return ledger


def held_by(ledger, who, gpus):
    check = next((check for check in ledger.checks(who, Demand(gpus)) if not check.passes()), None)
    return check and (check.meters[0].limit.name, check.cause())


def test_a_limit_per_owner_is_not_shared():
    ledger = running([limit("each", 4, per="owner")], (Claimant(owner="u1"), 4))
    assert held_by(ledger, Claimant(owner="u1"), 1) == ("each", "quota")
    assert held_by(ledger, Claimant(owner="u2"), 4) is None


def test_job_counts_and_oversized_requests_are_policy():
    ledger = running([limit("cap", 8), limit("count", 1, "jobs")], (Claimant(), 1))
    assert held_by(ledger, Claimant(), 1) == ("count", "policy")
    assert held_by(ledger, Claimant(), 9) == ("cap", "policy")


def test_the_first_level_wins_even_if_it_is_larger():
    ledger = running(
        [limit("qos", 16, slot="max", precedence=1), limit("account", 4, slot="max", precedence=2)]
    )
    assert held_by(ledger, Claimant(), 8) is None


def test_any_flavor_with_room_will_do():
    limits = [limit("q", 8, flavor="a100"), limit("q", 8, flavor="h100")]
    ledger = running(limits, (Claimant(flavors=("a100",)), 8))
    assert held_by(ledger, Claimant(), 8) is None
    assert held_by(ledger, Claimant(flavors=("a100",)), 8) == ("q", "quota")


def test_borrowing_stops_at_what_is_lent_and_at_the_borrowing_limit():
    def largest(**terms):
        own = limit("own", 8, queues=["own"], cohort="c", borrowing_limit=terms.get("borrow"))
        ledger = running(
            [own, limit("peer", 8, queues=["peer"], cohort="c", lending_limit=terms.get("lend"))]
        )
        return max(gpus for gpus in range(32) if not held_by(ledger, Claimant(queue="own"), gpus))

    assert (largest(), largest(lend=2), largest(borrow=5), largest(lend=2, borrow=5)) == (16, 10, 13, 10)


def test_a_limit_on_one_model_leaves_the_others_alone():
    ledger = running([limit("a100s", 8, gpu_model="a100")], (Claimant(gpu_model="A100"), 8))
    assert held_by(ledger, Claimant(gpu_model="a100"), 1) == ("a100s", "quota")
    assert held_by(ledger, Claimant(gpu_model="h100"), 1) is None


def test_a_limit_per_node_looks_at_one_member():
    ledger = Ledger([limit("four-a-node", 4, per="node")])
    assert not ledger.checks(Claimant(), Demand(gpus=8, nodes=2))
    assert not ledger.checks(Claimant(), Demand(gpus=8, nodes=1))[0].passes()
