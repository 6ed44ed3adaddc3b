from hypothesis import given, settings
from hypothesis import strategies as st

from waitlens.cluster.fit import Members
from waitlens.timeline import sweep
from waitlens.timeline.ladder import placement
from waitlens.timeline.room import PlainRoom, Trouble, Want, free_once_up

NODES, SECONDS, SIZE = 4, 12, (4, 4, 4)

amounts = st.tuples(*[st.integers(0, 4)] * 3)
node_sets = st.integers(0, 2**NODES - 1)


@st.composite
def states(draw):
    free = draw(amounts)
    held = tuple(min(amount, 4 - have) for amount, have in zip(draw(amounts), free, strict=True))
    return *free, draw(
        st.sampled_from([None] * 3 + [Trouble(held, *draw(st.tuples(st.booleans(), st.booleans())))])
    )


@st.composite
def wants(draw):
    own, reserved, others = draw(node_sets), draw(node_sets), draw(node_sets)
    kinds = draw(
        st.lists(st.tuples(st.integers(1, 3), amounts.filter(any), st.booleans()), min_size=1, max_size=2)
    )
    sets = (own & ~reserved, own, (own | others) & ~reserved)
    return Want(
        *(tuple(Members(number, shape, nodes, shared) for number, shape, shared in kinds) for nodes in sets)
    )


@settings(max_examples=200)
@given(
    first=st.lists(states(), min_size=NODES, max_size=NODES),
    later=st.lists(st.tuples(st.integers(1, SECONDS), st.integers(0, NODES - 1), states()), max_size=20),
    waiting=st.lists(
        st.tuples(wants(), st.integers(0, SECONDS), st.integers(1, SECONDS)), min_size=1, max_size=4
    ),
)
def test_counters_answer_as_trying_every_node_does(first, later, waiting):
    changes = [(0, node, state) for node, state in enumerate(first)] + sorted(
        later, key=lambda change: change[0]
    )
    seen = [[SIZE] for _ in range(NODES)]
    for _, node, state in changes:
        seen[node] += [state[:3], free_once_up(state) or SIZE]
    swept, waits = sweep.Sweep([SIZE] * NODES, seen), {}
    for want, began, length in waiting:
        waits.setdefault(swept.need(want), []).append((began, began + length))
    swept.run(changes, waits)

    for want, began, length in waiting:
        for time in range(began, began + length):
            now = list({node: state for at, node, state in changes if at <= time}.values())
            [(_, answer)] = swept.need(want).history.between(time, time + 1)
            assert answer == placement(PlainRoom(want, now, [SIZE] * NODES))
