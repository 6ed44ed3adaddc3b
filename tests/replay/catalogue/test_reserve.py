from dataclasses import replace

from scenarios import job, nodes, replay

from waitlens.model.records import Reservation

LEVELS = {"qos.low.priority": 1, "qos.normal.priority": 2, "qos.high.priority": 3}


def test_fixed_headroom():
    jobs = [
        job("low1", gpus=4, qos="low"),
        job("low2", gpus=4, qos="low"),
        job("high", at=5, gpus=2, qos="high"),
    ]
    assert replay(nodes(), jobs, LEVELS).starts == {"low1": 0, "low2": 0, "high": 100}
    assert replay(nodes(), jobs, LEVELS | {"qos.high.headroom": 0.25}).starts == {
        "low1": 0,
        "high": 5,
        "low2": 100,
    }


def test_each_level_keeps_out_only_those_below_it():
    jobs = [
        job(f"{qos}{number}", at=at, qos=qos)
        for at, qos in enumerate(("low", "normal", "high"))
        for number in range(8)
    ]
    starts = replay(nodes(), jobs, LEVELS | {"qos.high.headroom": 0.125, "qos.normal.headroom": 0.25}).starts
    assert [list(starts.values()).count(at) for at in range(3)] == [5, 2, 1]


def test_headroom_that_follows_the_load():
    jobs = [
        job("low1", gpus=4, qos="low"),
        job("low2", gpus=4, qos="low"),
        job("high1", at=5, gpus=2, run=10, qos="high"),
    ]
    jobs += [job(f"later{number}", at=120, gpus=4, qos="low") for number in (1, 2)]
    jobs += [job("high2", at=130, gpus=2, run=10, qos="high")]
    fixed = LEVELS | {"qos.high.headroom": 0.25}
    before, after = (replay(nodes(), jobs, each).waits for each in (fixed, fixed | {"headroom_follows": 200}))
    assert (before["low2"], after["low2"]) == (100, 0)
    assert (before["high1"], after["high1"], after["high2"]) == (0, 95, 0)


DEMO = Reservation(name="demo", began_at=0, ended_at=1000, nodes=["n1"])
JOBS = [job("guest", gpus=8), job("own", at=30, gpus=8, reservation="demo")]


def test_lending_an_idle_reservation():
    def run(**rules):
        return replay(
            nodes(), JOBS, {f"lend.{key}": value for key, value in rules.items()}, reservations=[DEMO]
        )

    assert run().starts == run(reservations="*", max_time=99).starts == {"guest": 1000, "own": 30}
    assert run(reservations="demo", reclaim=False).starts == {"guest": 0, "own": 100}
    reclaimed = run(reservations="demo")
    assert reclaimed.ends == {"own": 130, "guest": 230}
    assert reclaimed.outcome.lost == 30 * 8


def test_a_job_borrows_a_reservation_only_if_it_must():
    run = replay(nodes(2), JOBS, {"lend.reservations": "*"}, reservations=[DEMO])
    assert run.nodes == {"guest": ["n2"], "own": ["n1"]}


def test_maintenance_is_never_lent():
    run = replay(
        nodes(), JOBS[:1], {"lend.reservations": "*"}, reservations=[replace(DEMO, maintenance=True)]
    )
    assert run.starts == {"guest": 1000}
    assert "maintenance aside" in run.lacks[0]


def test_headroom_holds_a_job_whose_earlier_qos_no_job_has_now():
    edited = job("edited", gpus=4, qos="high", earlier=((50, {"qos": "retired"}),))
    run = replay(nodes(), [job("low", gpus=4, qos="low"), edited], LEVELS | {"qos.high.headroom": 0.25})
    assert run.starts == {"low": 0, "edited": 50}
