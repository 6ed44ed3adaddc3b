"""The sweep's counters give the answers that trying every node gives."""

from hypothesis import given, settings
from hypothesis import strategies as st

from waitlens.cluster.company import Company, Sharer
from waitlens.cluster.fit import Members
from waitlens.cluster.nodes import Domains
from waitlens.cluster.placement import Placing
from waitlens.model.placement import Rule
from waitlens.timeline.candidates import Candidates
from waitlens.timeline.ladder import placement
from waitlens.timeline.node_state import Unusable
from waitlens.timeline.room import PlainRoom
from waitlens.timeline.sweep.sweep import Sweep

NODES, SECONDS, SIZE = 4, 12, (4, 4, 4, 4)
RACKS = Domains([0b0011, 0b1100], {0: 0, 1: 0, 2: 1, 3: 1})

amounts = st.tuples(*[st.integers(0, 4)] * len(SIZE))
node_sets = st.integers(0, 2**NODES - 1)
times, nodes = st.integers(1, SECONDS), st.integers(0, NODES - 1)
sharers = st.builds(Sharer, st.sampled_from("uv"), st.booleans())
kinds = st.sampled_from(["together", "contiguous", "near", "apart", "spread"])


@st.composite
def states(draw):
    free, once_released, once_up = zip(
        *map(sorted, zip(*(draw(amounts) for _ in range(3)), strict=True)), strict=True
    )
    unusable = Unusable(once_released, once_up, draw(st.booleans()), draw(st.booleans()))
    return free, draw(st.sampled_from([None, None, None, unusable]))


@st.composite
def candidates(draw):
    own, reserved, others = draw(node_sets), draw(node_sets), draw(node_sets)
    members = st.tuples(st.integers(1, 3), amounts.filter(any), st.booleans())
    gang = draw(st.lists(members, min_size=1, max_size=2))
    sets = (own & ~reserved, own, (own | others) & ~reserved)
    rules = [Rule(kind=kind, name=kind, mark="db") for kind in draw(st.lists(kinds, max_size=1))]
    return Candidates(
        *(tuple(Members(number, shape, among, shared) for number, shape, shared in gang) for among in sets),
        unit=draw(st.sampled_from([place for place, amount in enumerate(gang[0][1]) if amount])),
        placings=tuple(Placing(rule, RACKS, draw(st.booleans())) for rule in rules),
        sharer=draw(st.none() | sharers),
    )


@settings(max_examples=300)
@given(
    first=st.lists(states(), min_size=NODES, max_size=NODES),
    later=st.lists(st.tuples(times, nodes, states()), max_size=20),
    arriving=st.lists(
        st.tuples(times, nodes, st.sampled_from([(), ("db",)]), sharers, st.just(1)), max_size=3
    ),
    waiting=st.lists(st.tuples(candidates(), st.integers(0, SECONDS), times), min_size=1, max_size=4),
)
def test_counters_answer_as_trying_every_node_does(first, later, arriving, waiting):
    changes = [(0, node, state) for node, state in enumerate(first)] + sorted(later, key=lambda each: each[0])
    seen = [[SIZE] for _ in range(NODES)]
    for _, node, (free, unusable) in changes:
        seen[node] += [free, *(unusable[:2] if unusable else ())]
    sweep, waits = Sweep([SIZE] * NODES, seen), {}
    for job, began, length in waiting:
        waits.setdefault(sweep.watch(job), []).append((began, began + length))
    sweep.run(changes, waits, arriving)

    for job, began, length in waiting:
        for time in range(began, began + length):
            now, company = (
                list({node: state for at, node, state in changes if at <= time}.values()),
                Company(),
            )
            for _, *arrival in (each for each in arriving if each[0] <= time):
                company.add(*arrival)
            [(_, answer)] = sweep.watch(job).history.between(time, time + 1)
            assert answer == placement(PlainRoom(job, now, [SIZE] * NODES, company))
