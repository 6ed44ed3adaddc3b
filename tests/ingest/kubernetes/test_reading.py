import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from kubernetes_export import NINE, at, change, event, job, listed, node, pod, thing

from waitlens.ingest import json_stream
from waitlens.ingest.kubernetes.reading.values import Unreadable, quantity
from waitlens.model.records import Attempt, Note, Rejected

PODS = [pod("a", on="n1"), pod("b", 2, created=5)]
KINDLESS = [{key: value for key, value in one.items() if key not in ("kind", "apiVersion")} for one in PODS]
LAYOUTS = {
    "list": listed(*PODS),
    "one line": json.dumps(json.loads(listed(*PODS))) + "\n",
    "after a warning": "Warning: v1beta1 is deprecated\n" + listed(*PODS),
    "two lists": listed(PODS[0]) + "\n" + listed(PODS[1]),
    "array": json.dumps(PODS, indent=1),
    "single objects": "\n".join(json.dumps(one, indent=4) for one in PODS),
    "typed list": json.dumps({"kind": "PodList", "apiVersion": "v1", "metadata": {}, "items": KINDLESS}),
    "typed list, sorted": json.dumps({"apiVersion": "v1", "items": KINDLESS, "kind": "PodList"}, indent=1),
    "watch": "".join(json.dumps({"type": "ADDED", "object": one}) + "\n" for one in PODS),
    "indented watch": "\n".join(json.dumps({"type": "ADDED", "object": one}, indent=4) for one in PODS),
    "watch through ts": "".join(f"{at(9)} {json.dumps({'type': 'ADDED', 'object': one})}\n" for one in PODS),
    "yaml list": yaml.safe_dump(json.loads(listed(*PODS))),
    "yaml documents": yaml.safe_dump_all(PODS),
}


def rejections(facts):
    return facts.frame(Rejected).select("line", "reason").rows()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_jobs(records, layout):
    got = records(text=LAYOUTS[layout])(Attempt, "job_id", "gpus", "submitted_at", "started_at")
    assert got == [("nlp/a", 8, 0, 0), ("nlp/b", 2, 5, None)]


def test_objects_that_straddle_the_read_buffer_keep_their_lines(read, monkeypatch):
    monkeypatch.setattr(json_stream, "_CHUNK", 64)
    text = listed(*(pod(f"p{number}") for number in range(20)))
    notes = read(text).frame(Note).filter(kind="Pod")
    assert notes["line"].to_list() == [n for n, line in enumerate(text.split("\n"), 1) if line == "        {"]


def test_a_damaged_watch_line_costs_only_itself(read):
    lines = [change("ADDED", pod(name), 1) for name in "abc"]
    facts = read(lines[0] + lines[1][:90] + "\n" + lines[2])
    assert (facts.used, [line for line, _ in rejections(facts)]) == (2, [2])


def test_a_cut_list_keeps_what_came_before(read):
    facts = read(listed(*PODS)[:-300])
    assert facts.used == 1
    assert rejections(facts)[0][1].startswith("The file is cut short.")


def test_a_manifest_is_told_from_an_export(read):
    manifest = job("a")
    del manifest["metadata"]["creationTimestamp"]
    assert "a manifest and not an export" in rejections(read(listed(manifest)))[0][1]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("apiVersion: v1\nkind: Pod\n" + BOMB, "1,000,000 values behind"),
        ("apiVersion: v1\nkind: Pod\nspec: " + "[" * 300 + "]" * 300, "200 levels"),
        ('{"apiVersion": "v1", "kind": "Pod", "spec": ' + "[" * 100_000, "200 levels"),
        ("apiVersion: v1\nkind: Pod\nspec: 'open", "not valid YAML"),
    ],
    ids=["aliases", "deep yaml", "deep json", "broken yaml"],
)
def test_past_a_limit_the_refusal_is_clear(read, text, reason):
    [(_, said)] = rejections(read(text))
    assert reason in said


def test_no_command_environment_or_secret_is_kept(read):
    one = pod("a", on="n1", annotations={"kubectl.kubernetes.io/last-applied-configuration": "hunter2"})
    one["spec"]["containers"][0] |= {"command": ["hunter2"], "env": [{"name": "KEY", "value": "hunter2"}]}
    facts = read(
        listed(
            one,
            {**thing("Secret", "key"), "data": {"key": "hunter2"}},
            {**thing("ConfigMap", "settings"), "data": {"key": "hunter2"}},
            event(one, "FailedMount", 1, "mount failed\nMounting arguments: -o password=hunter2"),
            event(one, "Failed", 2, 'Error: unable to start container process: exec: "hunter2": not found'),
        )
    )
    assert (facts.used, facts.skipped) == (3, 2)
    assert "hunter2" not in str(facts.frame(Note).rows())


@pytest.mark.parametrize(
    ("text", "value"),
    [("2k", 2000), ("127500m", 127.5), ("16Ti", 2**44), ("1e3", 1000), ("1E", 1e18), (8, 8)],
)
def test_quantities(text, value):
    assert quantity(text) == value


@pytest.mark.parametrize("text", ["", "eight", "-1", "1e999", "8 GB"])
def test_what_is_no_quantity(text):
    with pytest.raises(Unreadable):
        quantity(text)


def test_a_request_counts_sidecars_the_largest_init_container_and_overhead(records):
    def container(cpus, **more):
        return {"name": "c", "resources": {"requests": {"cpu": cpus}}, **more}

    spec = {
        "initContainers": [container("500m", restartPolicy="Always"), container("4")],
        "overhead": {"cpu": "250m"},
    }
    assert records(pod("a", spec=spec))(Attempt, "cpus") == [(4.75,)]


@pytest.mark.parametrize("prefix", ["", "[pod/a/main] "])
def test_a_pod_log_gives_the_first_step(lens, tmp_path, prefix):
    (tmp_path / "pods.json").write_text(listed(node("n1"), pod("a", on="n1", ran=2)))
    lines = {3: "max_steps=100", 72: "step 1 | loss 3.9", 82: "step 2 | loss 3.8"}
    log = "".join(f"{prefix}{at(time)[:-1]}.123456789Z {text}\n" for time, text in lines.items())
    (tmp_path / ("output.txt" if prefix else "nlp_a.log")).write_text(log)
    lens.run("ingest", *tmp_path.iterdir(), "--as-of", NINE + 100)
    assert lens.rows("select preparation_seconds, startup_seconds from jobs") == [[2, 70]]


def paths(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    return [found for key, child in children for found in [(*path, key), *paths(child, (*path, key))]]


def test_a_wrong_value_anywhere_is_read_or_rejected(records):
    owner = job("j")
    member = pod("a", on="n1", done=9, owner=owner)
    export = json.dumps([owner, member, node("n1"), event(member, "Pulling", 1), pod("sound")])

    @given(
        st.sampled_from(paths(json.loads(export)[:-1])),
        st.sampled_from([None, 7, 1e300, "x", "\ud800", [], [3], {}]),
    )
    def check(path, wrong):
        place = objects = json.loads(export)
        for key in path[:-1]:
            place = place[key]
        place[path[-1]] = wrong
        assert ("nlp/sound",) in records(*objects)(Attempt, "job_id")

    check()
