import json
import re
from unittest.mock import patch

import pytest
from event_log import HOUR, START, EventLog

ODD_QUEUE = 'a"b\\c'


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    log = EventLog(nodes=["n1"])
    log.job("hog", 0, 0, gpus=8, queue="batch")
    log.job("patient", 0, gpus=8, queue="batch", tenant="nlp", owner="ann")
    log.job("notebook", HOUR, gpus=1, queue=ODD_QUEUE, job_type="interactive", tenant="nlp", owner="bo")
    log.job("held", 0, gpus=1, queue="batch", job_type="interactive")
    log.add("held", 0, job="held")
    log.job("done", 0, 0, 5, cpus=1, queue="emptied")
    return log.load(tmp_path_factory.mktemp("pending"), until=2 * HOUR)


def check(cluster, tmp_path, settings, *flags, age=60):
    (tmp_path / "waitlens.toml").write_text(settings)
    with patch("time.time", return_value=START + 2 * HOUR + age):
        return cluster.attempt("check", "--settings", tmp_path / "waitlens.toml", *flags)


def test_nothing_overdue_is_exit_0(cluster, tmp_path):
    result = check(cluster, tmp_path, "")
    assert (result.code, result.err) == (0, "")
    assert "Past their threshold: none of 3 pending jobs." in result.out


def test_the_threshold_of_a_queue_or_a_type_replaces_the_general_one(cluster, tmp_path):
    settings = '[check]\nmax_wait = "90m"\nqueues.batch = "3h"\njob_types.interactive = "10m"'
    result = check(cluster, tmp_path, settings, "--json")
    [job] = json.loads(result.out)["overdue"]
    assert result.code == 3
    assert (job["job"], job["owner"], job["cause"]) == ("notebook", "bo", "capacity")
    assert (job["queued_seconds"], job["threshold_seconds"]) == (HOUR, 600)


def test_a_stale_store_and_a_misspelt_queue_are_pointed_out(cluster, tmp_path):
    result = check(cluster, tmp_path, "check.queues.btach = 60", age=5 * HOUR)
    assert "The store is stale: its newest list of jobs is 5h old" in result.err
    assert "check.queues.btach names nothing" in result.err


def test_the_textfile_escapes_labels_and_keeps_an_emptied_queue(cluster, tmp_path):
    textfile = tmp_path / "metrics" / "waitlens.prom"
    textfile.parent.mkdir()
    assert check(cluster, tmp_path, "check.max_wait = 60", "--prometheus", textfile).code == 3
    lines = textfile.read_text().splitlines()
    assert r'waitlens_overdue_jobs{cluster="default",queue="a\"b\\c"} 1.0' in lines
    assert 'waitlens_overdue_jobs{cluster="default",queue="emptied"} 0.0' in lines
    assert 'waitlens_longest_queued_seconds{cluster="default",queue="batch"} 7200.0' in lines
    assert 'waitlens_store_stale{cluster="default"} 0.0' in lines
    assert list(textfile.parent.iterdir()) == [textfile]


def test_an_unwritable_textfile_is_exit_1(cluster, tmp_path):
    result = check(cluster, tmp_path, "", "--prometheus", tmp_path / "missing" / "waitlens.prom")
    assert result.code == 1 and "Cannot write" in result.err


def test_an_alert_is_routed_by_who_can_act(tmp_path):
    log = EventLog(nodes=["n1"])
    log.job("hog", 0, 0, gpus=8, queue="batch")
    log.job("patient", 0, gpus=8, queue="batch", tenant="nlp")
    log.job("giant", 0, gpus=64, queue="batch", tenant="vision")
    cluster, textfile = log.load(tmp_path, until=2 * HOUR), tmp_path / "waitlens.prom"

    def routes(settings):
        check(cluster, tmp_path, f"check.max_wait = 60\n{settings}", "--prometheus", textfile)
        return dict(re.findall(r'cause="(\w+)".*owner="([\w-]+)"', textfile.read_text()))

    assert routes("") == {"capacity": "platform", "infeasible": "submitter"}
    assert routes('check.owners.capacity = "gpu-ops"') == {"capacity": "gpu-ops", "infeasible": "submitter"}
    misspelt = check(cluster, tmp_path, 'check.owners.capacty = "gpu-ops"')
    assert misspelt.code == 1 and "capacty" in misspelt.err and "capacity" in misspelt.err


def test_a_queue_that_cannot_be_seen_is_not_called_healthy(tmp_path):
    log = EventLog(nodes=["n1"])
    log.job("mine", 0, 0, 5, gpus=1)
    log.add("setting", key="jobs_hidden", to=True)
    result = check(log.load(tmp_path, until=2 * HOUR), tmp_path, "")
    assert result.code == 3
    assert result.out.startswith("Cannot tell: other users' jobs are hidden from this account")
