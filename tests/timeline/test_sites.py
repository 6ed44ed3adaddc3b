"""Real Slurm with the mechanisms of production sites: no cause is wrong, and few are unknown."""

import pytest
from support import FIXTURES, truth

from waitlens.model.causes import WHYS
from waitlens.model.vocabulary import NodeKnowledge
from waitlens.pipeline.opening import open_store
from waitlens.store.blockers import Question
from waitlens.store.reads.stretches import caused, in_the_way

UNKNOWN = {
    "slurm-site-a": {"contiguous"},  # in a script
    "slurm-site-b": {"partition-edited"},  # nothing says from which
    "slurm-site-f": {"named-one-of-two", "cpus-per-node", "licences-reserved", "mps-hidden"},
}


@pytest.mark.parametrize("name", UNKNOWN)
def test_each_planted_wait_has_its_cause(recording, name):
    causes = dict(recording(name).rows("select job_id, cause from jobs"))
    missed = {
        case["name"]: found
        for case in truth(name)["cases"]
        if (found := causes[case["job"].partition("+")[0]]) not in (case["cause"], *case["also_ok"])
    }
    assert missed == dict.fromkeys(UNKNOWN[name], "unknown")
    assert {why for [why] in recording(name).rows("select why from stretches where why is not null")} <= set(
        WHYS
    )


@pytest.mark.parametrize(
    ("name", "job", "cause", "blockers"),
    [
        ("slurm-site-a", "730131", "priority", ["730133"]),  # it did not age, so a later job passed it
        ("slurm-site-b", "88251", "preemption", ["88248"]),  # by tier, with a lower priority
        ("slurm-site-f", "4121", "quota", ["4112"]),  # of weighted billing
    ],
)
def test_who_was_in_the_way(recording, name, job, cause, blockers):
    assert recording(name).rows(f"select job_id from blockers('{job}') where cause = '{cause}'") == [blockers]


def test_a_job_beyond_those_that_backfill_tries_says_so(recording):
    whys = "select distinct job_id from stretches where why = 'backfill_depth'"
    assert recording("slurm-site-b").rows(whys) == [["88277"]]


def test_a_reservation_of_a_few_cores_closes_no_node(recording):
    rules = "select distinct rule from stretches where cause = 'reservation' order by 1"
    assert recording("slurm-site-f").rows(rules) == [["deadline"], ["shortonly"]]


def test_a_node_that_a_completing_job_holds_is_unreleased(lens):
    lens.run("ingest", FIXTURES / "slurm-26.05-live" / "logs")
    verdict = lens.json("diagnose", "5246")["verdict"]
    assert (verdict["cause"], [each["job"] for each in verdict["blockers"]]) == ("unreleased", ["5245"])
    assert verdict["blockers"][0]["due_at"] is None  # it has ended, so its time limit says nothing


def test_questions_about_blockers_have_the_same_answers_together_as_alone(recording):
    store = open_store(recording("slurm-site-a").db)
    with store.db:
        job_nos = store.rows(
            "select job_no from internal.caused group by job_no order by count(distinct cause) desc, 1 limit 4"
        )
        answers = 0
        for (job_no,) in job_nos:
            asked = [Question(each.cause, each.began_at, each.ended_at) for each in caused(store, job_no)][:6]
            together = in_the_way(store, job_no, asked, NodeKnowledge.NODES)
            for number, question in enumerate(asked):
                alone = in_the_way(store, job_no, [question], NodeKnowledge.NODES)
                assert [row[1:] for row in together if row.question == number] == [row[1:] for row in alone]
                answers += len(alone)
    assert answers
