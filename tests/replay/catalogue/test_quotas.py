from scenarios import job, nodes, quota, replay

HOUR = 3_600
LIMITS = [quota("eval", 4), quota("nlp", 4)]
JOBS = [
    job("own", gpus=4, tenant="eval"),
    job("extra", at=1, gpus=4, tenant="eval"),
    job("lender", at=30, gpus=4, tenant="nlp"),
]


def test_borrowing_and_lending():
    assert replay(nodes(), JOBS, limits=LIMITS).starts == {"own": 0, "extra": 100, "lender": 30}
    assert replay(nodes(), JOBS, limits=LIMITS, borrow="idle").starts == {"own": 0, "extra": 1, "lender": 100}


def test_a_tenant_borrows_and_lends_no_more_than_it_may():
    for key in ("quota.eval.borrow", "quota.nlp.lend"):
        assert replay(nodes(), JOBS, {key: 3}, limits=LIMITS, borrow="idle").starts["extra"] == 100
        assert replay(nodes(), JOBS, {key: 4}, limits=LIMITS, borrow="idle").starts["extra"] == 1


def test_what_a_tenant_does_not_lend_is_not_kept_from_itself():
    jobs = [job("large", gpus=6, tenant="nlp")]
    assert replay(nodes(), jobs, {"quota.nlp.lend": 0}, limits=LIMITS, borrow="idle").starts == {"large": 0}


def test_a_job_within_its_quota_goes_before_a_borrower():
    jobs = [job("other", gpus=4, run=50), *JOBS]
    assert replay(nodes(), jobs, limits=LIMITS, borrow="idle").starts["lender"] == 50


def test_quotas_of_a_flavor_borrow_from_each_other():
    limits = [quota(name, 4, flavor="a100") for name in ("eval", "nlp")]
    assert replay(nodes(), JOBS, limits=limits, borrow="idle").starts["extra"] == 1


def test_reclaim():
    run = replay(nodes(), JOBS, limits=LIMITS, borrow="reclaim", preempt_mode="off")
    assert run.starts == {"own": 0, "extra": 1, "lender": 30}
    assert run.ends == {"own": 100, "extra": 200, "lender": 130}
    assert run.outcome.lost == 29 * 4


def turns(rules):
    """Who runs in each hour. Every job takes 8 GPU-hours, and nlp has the higher priority."""
    jobs = [job(f"n{number}", gpus=8, run=HOUR, tenant="nlp", priority=2) for number in range(4)]
    jobs += [job(f"e{number}", gpus=8, run=HOUR, tenant="eval", priority=1) for number in range(4)]
    starts = replay(nodes(), jobs, rules).starts
    return "".join(name[0] for name in sorted(starts, key=starts.get))


BUDGET = {"budget_period": "3h", "tenant.nlp.budget": 8}


def test_budgets():
    assert turns({}) == "nnnneeee"
    assert turns(BUDGET) == "neeneenn"


def test_advances_on_the_next_period():
    assert turns(BUDGET | {"tenant.nlp.advance": 8}) == "nneneene"


def test_transfers_between_teams():
    both = BUDGET | {"tenant.eval.budget": 16}
    assert turns(both) == "neeneenn"
    assert turns(both | {"tenant.eval.transfer.nlp": 8}) == "nnenneee"
