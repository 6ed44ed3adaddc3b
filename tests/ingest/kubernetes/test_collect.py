"""`collect kubernetes`, against a stand-in kubectl."""

import os
import shlex
import subprocess

import pytest
from kubernetes_export import at, change, listed, node, pod
from support import PROGRAM

from waitlens.ingest.kubernetes import watch

# Answers from the files beside it: REQUEST.out or REQUEST.err. A watch's are numbered by connection.
KUBECTL = """#!/bin/sh
cd "$(dirname "$0")"
echo "$*" >> calls
case "$*" in
    config*) echo lab; exit ;;
    logs*) request=logs ;;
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


def test_print_shows_only_reading_commands_and_runs_none(lens, kubectl, tmp_path):
    commands = lens.run("collect", "kubernetes", "--watch", "--print").splitlines()
    assert {shlex.split(command)[1] for command in commands} == {"config", "get", "logs"}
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
