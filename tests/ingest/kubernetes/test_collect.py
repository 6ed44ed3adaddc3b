"""`collect kubernetes`, against a stand-in kubectl."""

import json
import os
import shlex
import subprocess
import time

import pytest
import yaml
from kubernetes_export import NINE, at, change, event, job, listed, node, pod
from support import FIXTURES, PROGRAM

from waitlens.ingest.kubernetes.collecting import watch
from waitlens.ingest.kubernetes.kinds import CONFIG_MAPS, KINDS

# Answers from the files beside it: REQUEST.out or REQUEST.err. A watch's are numbered by connection.
KUBECTL = """#!/bin/sh
cd "$(dirname "$0")"
echo "$*" >> calls
case "$*" in
    config*) echo lab; exit ;;
    logs* | api-resources*) request=$1 ;;
    *--watch*) request="$2.watch-$(grep -c "^get $2 .*--watch" calls)" ;;
    *--all-namespaces*) request="$2.all" ;;
    *) request="$2" ;;
esac
[ -f "$request.sh" ] && . "./$request.sh"
[ -f "$request.out" ] && cat "$request.out"
[ -f "$request.err" ] && cat "$request.err" >&2 && exit 1
[ -f "$request.out" ] && exit
case "$*" in *--watch*) echo Forbidden ;; *) echo "the server doesn't have a resource type" ;; esac >&2
exit 1
"""
HOG, WAITER = pod("hog", on="n1", ran=2), pod("waiter", created=60)


@pytest.fixture
def kubectl(tmp_path, monkeypatch):
    """Sets one of its answers."""
    folder = tmp_path / "bin"
    folder.mkdir()
    (folder / "kubectl").write_text(KUBECTL)
    (folder / "kubectl").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(watch, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(watch, "MOST_REFUSALS", 1)

    def answer(name, text):
        (folder / name).write_text(text)

    answer("nodes.out", listed(node("n1")))
    answer("pods.all.out", listed(HOG, WAITER))
    answer("logs.out", f"{at(30)[:-1]}.123456789Z step 1 | loss 3.9\n")
    return answer


def test_missing_crds_go_unmentioned_and_the_raw_files_load_elsewhere(lens, kubectl, tmp_path):
    result = lens.attempt("collect", "kubernetes", "--out", tmp_path / "raw")
    assert (result.code, "warning" in result.err) == (0, False)
    lens.db.unlink()
    lens.run("ingest", tmp_path / "raw")
    assert lens.rows("select cluster, job_id, cause from jobs order by 2") == [
        ["lab", "nlp/hog", "warmup"],
        ["lab", "nlp/waiter", "capacity"],
    ]


def test_a_waiting_job_costs_no_call_for_an_absent_kind_or_a_log(lens, kubectl, tmp_path):
    kubectl("api-resources.out", "nodes\npods\njobs.batch\n")
    lens.run("collect", "kubernetes", "--job", "nlp/waiter")
    calls = (tmp_path / "bin" / "calls").read_text()
    assert ("get jobs.batch " in calls, "kueue" in calls, "logs" in calls) == (True, False, False)
    assert "workloads.kueue.x-k8s.io" in lens.run("status").partition("Not on this cluster")[2]


def test_print_shows_only_reading_commands_and_runs_none(lens, kubectl, tmp_path):
    commands = lens.run("collect", "kubernetes", "--watch", "--print").splitlines()
    assert {shlex.split(command)[1] for command in commands} == {"config", "api-resources", "get", "logs"}
    assert not (tmp_path / "bin" / "calls").exists()


def test_an_account_that_sees_only_its_namespace_blames_no_visible_job(lens, kubectl):
    kubectl("pods.all.err", "Error from server (Forbidden): pods is forbidden")
    kubectl("pods.out", listed(HOG, WAITER))
    result = lens.attempt("collect", "kubernetes")
    assert (result.code, "only its own namespace's pods" in result.err) == (0, True)
    verdict = lens.json("diagnose", "waiter")["verdict"]
    assert (verdict["cause"], verdict["blockers"]) == ("unknown", [])


def test_a_hanging_command_keeps_what_was_collected(lens, kubectl):
    kubectl("events.all.sh", "sleep 60")
    result = lens.attempt("collect", "kubernetes", "--timeout", 2)
    assert (result.code, "did not finish in 2 s" in result.err) == (1, True)
    assert lens.rows("select count(*) from jobs") == [[2]]


def test_an_unreachable_server_is_asked_once(lens, kubectl, tmp_path):
    kubectl("nodes.err", "The connection to the server was refused")
    result = lens.attempt("collect", "kubernetes")
    assert (result.code, "was refused" in result.err) == (1, True)
    assert (tmp_path / "bin" / "calls").read_text().count("get ") == 1


def test_a_dropped_watch_is_opened_again(lens, kubectl, tmp_path):
    def unstamped(kind, item):
        return "{" + change(kind, item, 0).partition('Z", ')[2]

    kubectl("pods.watch-1.out", unstamped("ADDED", HOG) + unstamped("ADDED", pod("brief"))[:70])
    kubectl("pods.watch-1.err", "unexpected EOF")
    kubectl("pods.watch-2.sh", "sleep 1")
    kubectl("pods.watch-2.out", unstamped("ADDED", WAITER) + unstamped("ADDED", pod("late", created=90)))
    result = lens.attempt("collect", "kubernetes", "--watch", "--out", tmp_path / "raw")
    assert (result.code, "The watch of pods failed at times" in result.err) == (0, True)
    assert lens.rows("select job_id from jobs order by 1") == [["nlp/hog"], ["nlp/late"], ["nlp/waiter"]]
    lines = [line for path in tmp_path.glob("raw/*/pods.watch-*") for line in path.read_text().splitlines()]
    assert len(lines) == 7 and all(line.startswith('{"observedAt":') for line in lines)


def test_a_signal_ends_the_watch_and_loads_it(lens, kubectl):
    kubectl("pods.watch-1.sh", "cat pods.watch-1.out; sleep 1; kill -TERM $PPID; sleep 60")
    kubectl("pods.watch-1.out", change("ADDED", pod("late"), 0))
    subprocess.run([*PROGRAM, "collect", "kubernetes", "--watch", "--db", lens.db], check=True)
    assert lens.rows("select count(*) from jobs") == [[3]]


def test_diagnose_collects_by_itself_when_there_is_no_store(lens, kubectl):
    assert lens.json("diagnose", "nlp/waiter")["verdict"]["cause"] == "capacity"


def test_inside_a_pod_diagnose_asks_again_although_there_is_no_kubeconfig(lens, kubectl, monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "api.invalid")
    lens.run("diagnose", "nlp/waiter")
    kubectl("pods.all.out", listed(HOG, WAITER, pod("late", created=90)))
    assert lens.json("diagnose", "nlp/late")["job"]["state"] == "pending"


def test_a_watch_that_opens_with_pages_deletes_nothing(lens, kubectl, tmp_path):
    pages = [{"apiVersion": "v1", "kind": "PodList", "items": [one]} for one in (HOG, WAITER)]
    kubectl("pods.watch-1.sh", "sleep 1")
    kubectl("pods.watch-1.out", "".join(json.dumps({"type": "ADDED", "object": one}) + "\n" for one in pages))
    lens.run("collect", "kubernetes", "--watch")
    assert lens.rows("select state from jobs order by job_id") == [["running"], ["pending"]]
    assert "--chunk-size=0" in (tmp_path / "bin" / "calls").read_text()


def test_a_watch_that_expires_is_a_gap_although_kubectl_exits_with_0(lens, kubectl):
    expired = {"type": "ERROR", "object": {"apiVersion": "v1", "kind": "Status", "code": 410}}
    kubectl("pods.watch-1.out", change("ADDED", HOG, 0) + json.dumps(expired) + "\n")
    assert "The watch of pods failed at times" in lens.attempt("collect", "kubernetes", "--watch").err


def test_the_log_of_a_pod_that_starts_during_the_watch_is_read(lens, kubectl):
    now = int(time.time()) - NINE
    kubectl("pods.watch-1.out", change("ADDED", pod("late", on="n1", created=now - 20), 0))
    kubectl("logs.out", f"{at(now - 5)[:-1]}.123456789Z step 1 | loss 3.9\n")
    lens.run("collect", "kubernetes", "--watch")
    assert lens.rows("select startup_seconds from jobs where job_id = 'nlp/late'") == [[15]]


def test_the_raw_files_hold_no_command_or_environment(lens, kubectl, tmp_path):
    last_applied = {"kubectl.kubernetes.io/last-applied-configuration": "hunter2"}
    one, owner = pod("a", on="n1", done=9, annotations=last_applied, labels={"env": "prod"}), job("j")
    secrets = {"args": ["hunter2"], "env": [{"value": "hunter2"}], "livenessProbe": {"httpGet": "hunter2"}}
    one["spec"]["containers"][0] |= secrets
    one["spec"]["volumes"] = [{"name": "v", "gitRepo": {"repository": "https://me:hunter2@git"}}]
    one["status"]["containerStatuses"][0]["state"]["terminated"]["message"] = "hunter2"
    owner["spec"]["template"]["spec"]["containers"][0] |= secrets
    kubectl("pods.all.out", listed(one))
    kubectl("pods.watch-1.out", change("ADDED", one, 0))
    kubectl("jobs.batch.all.out", listed(owner))
    kubectl("events.all.out", listed(event(one, "Failed", 2, 'Error: exec: "hunter2": not found')))
    lens.run("collect", "kubernetes", "--watch", "--out", tmp_path / "raw")
    kept = "".join(path.read_text() for path in tmp_path.glob("raw/*/*"))
    assert ("hunter2" in kept, kept.count('"env":"prod"')) == (False, 2)
    assert lens.rows("select job_id, gpus from jobs order by 1") == [["nlp/a", 8], ["nlp/j", 8]]


def test_a_list_that_is_cut_short_is_not_kept(lens, kubectl):
    kubectl("events.all.out", listed(event(HOG, "Pulling", 1))[:-40])
    result = lens.attempt("collect", "kubernetes")
    assert (result.code, "events.json cannot be read" in result.err) == (1, True)


def test_status_names_what_was_forbidden_or_absent(lens, kubectl):
    kubectl("persistentvolumes.err", "Error from server (Forbidden): persistentvolumes is forbidden")
    lens.run("collect", "kubernetes")
    said = " ".join(lens.run("status").split())
    assert "not allowed to read: persistentvolumes." in said
    assert "workloads.kueue.x-k8s.io" in said.partition("Not on this cluster")[2]


def test_the_documented_role_reads_what_is_collected_and_nothing_else():
    documents = yaml.safe_load_all((FIXTURES.parent / "docs/examples/kubernetes-role.yaml").read_text())
    rules = [rule for one in documents for rule in one.get("rules", ())]
    granted = {
        f"{resource}.{group}".rstrip(".").removesuffix(".scheduling.k8s.io") + name
        for rule in rules
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for name in [f"/{name}" for name in rule.get("resourceNames", ())] or [""]
    }
    maps = {f"configmaps/{name}" for _, name, _ in CONFIG_MAPS.values()}
    assert granted == {kind.resource for kind in KINDS} | maps | {"pods/log"}
    assert {verb for rule in rules for verb in rule["verbs"]} == {"get", "list", "watch"}


def test_a_watch_outlasts_the_refusals_of_a_server_that_is_restarting(lens, kubectl):
    kubectl("pods.watch-1.out", change("ADDED", HOG, 0))
    kubectl("pods.watch-3.out", change("ADDED", pod("late"), 0))
    lens.run("collect", "kubernetes", "--watch")
    assert ["nlp/late"] in lens.rows("select job_id from jobs")


def test_a_wait_is_not_counted_past_the_end_of_the_watch_that_saw_it(lens, tmp_path):
    (tmp_path / "raw").mkdir()
    for name, item, until in (("pods", WAITER, 100), ("nodes", node("n1"), 900)):
        end = change("BOOKMARK", {"apiVersion": "v1", "kind": item["kind"]}, until)
        (tmp_path / "raw" / f"{name}.watch-1.json").write_text(change("ADDED", item, 60) + end)
    lens.run("ingest", tmp_path / "raw")
    assert lens.rows("select wait_seconds from jobs") == [[40]]
