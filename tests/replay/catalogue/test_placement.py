from scenarios import job, nodes, replay

SMALL = [job("a", gpus=4), job("b", gpus=4)]
WHOLE, PAIR = job("x", at=1, gpus=8), job("x", at=1, gpus=4, nodes=2)


def wait(machines, jobs, placement):
    return replay(machines, jobs, placement=placement).waits["x"]


def test_pack():
    assert wait(nodes(2), [*SMALL, WHOLE], "pack") == 0
    assert wait(nodes(2), [*SMALL, PAIR], "pack") == 99


def test_spread():
    assert wait(nodes(2), [*SMALL, PAIR], "spread") == 0
    assert wait(nodes(2), [*SMALL, WHOLE], "spread") == 99


RACKS = nodes(2, prefix="a", rack="a") + nodes(2, prefix="b", rack="b")
GANG = job("gang", at=1, gpus=16, nodes=2)


def test_topology():
    slowdown = {"topology.slowdown": 1.5}
    jobs = [job("first", gpus=8), GANG]
    assert replay(RACKS, jobs, slowdown).ends["gang"] == 151
    assert replay(RACKS, jobs, slowdown, placement="topology").ends["gang"] == 101

    jobs += [job("second", gpus=8, requires=("node=b1",))]
    eager, patient = (
        replay(RACKS, jobs, slowdown | {"topology.wait": most}, placement="topology") for most in (0, 500)
    )
    assert (eager.spells["gang"], patient.spells["gang"]) == (
        [(1, 151, ["a2", "b2"])],
        [(100, 200, ["a1", "a2"])],
    )


def test_racks_come_from_node_labels_too():
    for label, rules in (("example.com/rack", {}), ("leaf", {"topology.label": "leaf"})):
        machines = [
            node for rack in "ab" for node in nodes(2, prefix=rack, features=[label, f"{label}={rack}"])
        ]
        run = replay(machines, [job("first", gpus=8), GANG], rules, placement="topology")
        assert run.nodes["gang"] == ["b1", "b2"]


def test_least_fragmentation():
    """Packing puts the hungry job beside the first, and strands six GPUs that have no CPU."""
    machines = nodes(cpus=16) + nodes(prefix="fat", cpus=64)
    jobs = [job("first", cpus=2, requires=("node=n1",)), job("hungry", cpus=14)]
    usual = [job(f"usual{number}", at=1, gpus=2, cpus=4) for number in range(6)]
    packed, careful = (
        replay(machines, jobs + usual, placement=each) for each in ("pack", "least_fragmentation")
    )
    assert (packed.waits["usual5"], careful.waits["usual5"]) == (99, 0)

    jobs += [job("x", at=1, gpus=8, cpus=8), *(spec._replace(submitted_at=500) for spec in usual)]
    assert (wait(machines, jobs, "pack"), wait(machines, jobs, "least_fragmentation")) == (0, 99)


def test_cheapest_or_fastest_model_first():
    offers = {"t4": (1, 1), "a100": (2, 4), "h100": (8, 5)}
    machines = [node for model in offers for node in nodes(prefix=f"{model}-", gpu_model=model)]
    rules = {f"model.{model}.price": price for model, (price, _) in offers.items()}
    rules |= {f"model.{model}.speed": speed for model, (_, speed) in offers.items()}
    jobs = [job("any", gpus=8), job("picky", at=1, gpus=8, gpu_model="h100")]
    cheapest, balanced, fastest = (
        replay(machines, jobs, rules, prefer_model=each) for each in ("cheapest", "balanced", "fastest")
    )
    assert cheapest.spells == {"any": [(0, 100, ["t4-1"])], "picky": [(1, 101, ["h100-1"])]}
    assert balanced.spells["any"] == [(0, 25, ["a100-1"])]
    assert fastest.spells == {"any": [(0, 20, ["h100-1"])], "picky": [(20, 120, ["h100-1"])]}
    costs = [round(run.outcome.figures["gpu_cost"] * 3600 / 8) for run in (cheapest, balanced, fastest)]
    assert costs == [100 * 1 + 800, 25 * 2 + 800, 20 * 8 + 800]
