"""Slurm prints times as SLURM_TIME_FORMAT says, and syslog leaves out the year."""

import re
from datetime import UTC, datetime

import pytest
from slurm_jobs import read_file, sacct
from support import FIXTURES

from waitlens.model.errors import WaitlensError
from waitlens.model.records import Event, Note

PLANTED = FIXTURES / "slurm-planted"
ISO = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")


def notes(path):
    return read_file(path).rows("key", "body", kind=Note)


def respelled(path, folder, spelling):
    copy = folder / path.name
    copy.write_text(ISO.sub(lambda time: f"{datetime.fromisoformat(time[0]):{spelling}}", path.read_text()))
    return copy


@pytest.mark.parametrize("spelling", ["%d.%m.%Y %T", "%m/%d/%y-%T", "%a %b %d %T %Y", "%Y/%m/%d %I:%M:%S %p"])
def test_a_site_s_own_format_gives_the_same_times(tmp_path, spelling):
    jobs, events = PLANTED / "alt" / "sacct-p.txt", PLANTED / "logs" / "sacctmgr-event.txt"
    assert read_file(respelled(jobs, tmp_path, spelling)).waits == read_file(jobs).waits
    assert notes(respelled(events, tmp_path, spelling)) == notes(events) != []


@pytest.mark.parametrize("spelling", ["%F %T", "%d.%m.%Y %T"])
def test_a_space_in_a_time_does_not_cut_it_in_scontrol(tmp_path, spelling):
    reserved, jobs = (PLANTED / "alt" / "midrun" / f"scontrol-{name}.txt" for name in ("reservations", "job"))
    assert notes(respelled(reserved, tmp_path, spelling)) == notes(reserved)
    assert read_file(respelled(jobs, tmp_path, spelling)).waits == read_file(jobs).waits


def job(tmp_path, submit, start, end):
    path = tmp_path / "sacct.txt"
    path.write_text(sacct({"Submit": submit, "Eligible": submit, "Start": start, "End": end}))
    return path


def test_day_and_month_are_never_guessed(tmp_path):
    path = job(tmp_path, "03/04/2026 09:00:00", "04/04/2026 09:00:00", "05/04/2026 09:00:00")
    with pytest.raises(WaitlensError, match=r"03/04/2026 09:00:00 is ambiguous.*--date-order"):
        read_file(path)
    assert list(read_file(path, date_order="dmy").waits.values()) == [86_400]


def test_one_column_shows_the_order_of_another(tmp_path):
    path = job(tmp_path, "03/04/2026 09:00:00", "04/04/2026 09:00:00", "13/04/2026 09:00:00")
    assert list(read_file(path).waits.values()) == [86_400]


def test_a_wait_across_the_repeated_hour(tmp_path):
    path = job(tmp_path, "25.10.2026 02:50:00", "25.10.2026 02:10:00", "25.10.2026 04:00:00")
    assert list(read_file(path, "Europe/Berlin").waits.values()) == [1200]


@pytest.mark.parametrize("relative", ["Ystday 12:14", "6 Jun 12:14", "6 Jun 2025", "12:14:55"])
def test_a_relative_time_is_rejected(tmp_path, relative):
    [(line, reason)] = read_file(job(tmp_path, relative, relative, relative)).rejected
    assert (line, "SLURM_TIME_FORMAT=standard" in reason) == (2, True)


@pytest.mark.parametrize(
    "prefix", ["{} head slurmctld[812]: ", "{} head slurmctld[812]: slurmctld: ", "[{}] "]
)
def test_a_log_without_years_runs_into_the_new_one(tmp_path, prefix):
    path, said = tmp_path / "slurmctld.log", "sched: _hold_job_rec: hold on JobId=7 by uid 0\n"
    path.write_text("".join(prefix.format(at) + said for at in ("Dec 31 23:59:00", "Jan  1 00:01:00")))
    new_year = int(datetime(2027, 1, 1, tzinfo=UTC).timestamp())
    read = read_file(path, as_of=new_year + 3600)
    assert read.rows("happened_at", "kind", kind=Event) == [(new_year - 60, "held"), (new_year + 60, "held")]


def test_the_assumed_year_is_announced_once_for_all_nodes(lens, tmp_path):
    logs = [tmp_path / f"slurmd-gpu{number}.log" for number in range(3)]
    for number, log in enumerate(logs):
        log.write_text(f"Mar  1 09:00:00 gpu{number} slurmd[9]: epilog for job 7 ran for 90 seconds\n")
    said = lens.attempt("ingest", *logs, "--tz", "UTC").err
    assert said.count("Its times have no year") == 1
    assert "The same holds for 2 more files." in said
