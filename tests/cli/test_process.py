"""What only a process of its own shows: signals, limits and locales."""

import os
import resource
import signal
import stat
import subprocess
import time

import pytest
from support import FIXTURES, MISHAPS, PROGRAM


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_ends_collect_with_what_it_has_loaded_and_nothing_left_behind(lens, tmp_path, number):
    (raw := tmp_path / "tmp").mkdir()
    pid = tmp_path / "pid"
    environment = os.environ | {"PATH": str(MISHAPS / "standins"), "SLOW": str(pid), "TMPDIR": str(raw)}
    with subprocess.Popen(
        [*PROGRAM, "collect", "slurm", "--since", "1h", "--db", lens.db],
        env=environment,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not (pid.exists() and pid.read_text().strip()):
            time.sleep(0.05)
        process.send_signal(number)
        assert b"Interrupted" in process.stderr.read()
    assert (list(raw.iterdir()), lens.rows("select owner from jobs")) == ([], [["alice"]])
    assert stat.S_IMODE(lens.db.stat().st_mode) == 0o400
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)


def under(gigabytes, *args):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (int(gigabytes * 1e9),) * 2)

    return subprocess.run([*PROGRAM, *args], preexec_fn=cap, capture_output=True, text=True, timeout=120)


def test_a_small_load_and_a_diagnosis_fit_in_four_gigabytes_of_address_space(lens):
    assert (
        under(4, "ingest", FIXTURES / "slurm-planted" / "logs", "--tz", "UTC", "--db", lens.db).returncode
        == 0
    )
    assert under(4, "diagnose", "5229", "--db", lens.db).stdout.startswith("Waited 1m 28s for 8 GPUs")


@pytest.mark.parametrize("gigabytes", [0.3, 1])
def test_running_out_of_memory_is_a_sentence_about_memory(lens, tmp_path, gigabytes):
    (path := tmp_path / "sacct.txt").write_text(
        (MISHAPS / "stuck.txt").read_text().replace("202|", "202_[1-900000]|")
    )
    done = under(gigabytes, "ingest", path, "--tz", "UTC", "--db", lens.db)
    assert (done.returncode, "ulimit -v" in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_csv_is_utf_8_in_any_locale(lens):
    lens.run("ingest", MISHAPS / "accents.csv", "--tz", "UTC")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    query = "select name from jobs where job_id = '1001'"
    printed = subprocess.check_output([*PROGRAM, "sql", query, "--csv", "--db", lens.db], env=environment)
    assert printed.decode().split("\r\n")[1] == "Lië Tâvâ-Liçnüfü"
