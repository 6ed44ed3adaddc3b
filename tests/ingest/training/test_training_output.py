from datetime import UTC

import pytest
from slurm_jobs import sacct

from waitlens.ingest.facts import Facts
from waitlens.ingest.families import recognise
from waitlens.ingest.source import Source
from waitlens.ingest.training.steps import first_step
from waitlens.model.records import Event

STEP = "1970-01-01 00:01:00,200 INFO epoch 0 step 1/90 loss 6.9\n"


def found(text, patterns=()):
    """The text has T for the date and hour."""
    lines = text.replace("T:", "1970-01-01 00:").split("\n")
    return first_step(((number, None, line) for number, line in enumerate(lines, 1)), UTC, patterns)


@pytest.mark.parametrize(
    "text",
    [
        "[before the start of training step] datetime: T:00:20\n"
        " iteration   1/  50 | elapsed time per iteration (ms): 40000.2 | lm loss: 9.1 |",
        "[T:00:01,100] [INFO] [Rank 0] step=0, skipped=0, lr=[0.0]\n[T:01:00,100] [INFO] step=1, skipped=0",
        "T:00:10,000 >> ***** Running training *****\n\r  0%|  | 0/9 [00:00<?]\r 11%|#  | 1/9 [00:50<06:40]",
        "T:00:05 Sanity Checking: 50%|# | 1/2 [00:01<00:01]\nT:01:00 Epoch 0:  1%| | 1/99 [00:03<04:00]",
        "[titan] T:00:30,1 Training starts at step 1.\n[titan] T:01:00,9 step:  1  loss: 12.2  mfu: 1%",
        "T:00:09 step 0: train loss 4.2, val loss 4.3\nT:01:00 iter 0: loss 4.2, time 900ms",
        "T:00:09 Resuming at step 500 with loss 2.0\nT:01:00 step 501 loss 2.0\nT:05:00 step 502 loss 2.0",
        "T:01:00 Train Epoch: 1 [0/60000 (0%)]\tLoss: 2.3",
    ],
    ids=["megatron", "deepspeed", "hugging face", "lightning", "torchtitan", "plain", "resumed", "example"],
)
def test_the_first_step_is_not_what_merely_mentions_one(text):
    assert found(text).at == 60


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("T:00:01 set-up\n iteration 1/ 9 | elapsed time per iteration (ms): 100.0 |", "no clock time"),
        ("T:01:00 step 100 loss 2.0\nT:02:00 step 200 loss 1.9", "begins with step 100"),
        ("T:00:01 ***** Running training *****\n{'loss': 2.9, 'epoch': 0.16}", "no clock time"),
    ],
)
def test_an_unknown_time_is_explained(text, why):
    assert found(text).at is None
    assert why in found(text).why_unknown


def test_colour_codes_hide_no_step():
    assert found("T:01:00 - \x1b[31mstep:  1  \x1b[32mloss: 11.2").at == 60


@pytest.mark.parametrize(
    ("text", "done_by"),
    [
        ("T:01:00 {'loss': 2.9, 'epoch': 0.01}", 60),
        (
            "T:00:01 ***** Running training *****\n{'loss': 2.9, 'epoch': 0.16}\n 19%|#| 18/97 [01:50<08:31]",
            111,
        ),
        ("T:20:00 step 100 loss 2.0\nT:40:00 step 200 loss 1.9", None),
    ],
)
def test_a_later_step_bounds_the_first_unless_steps_are_seldom_logged(text, done_by):
    assert (found(text).at, found(text).done_by) == (None, done_by)


def test_a_bound_is_given_as_one(tmp_path, lens):
    (tmp_path / "sacct.txt").write_text(sacct({}))
    lines = "2025-03-10 09:01:00 start\n2025-03-10 09:03:00 {'loss': 2.9, 'epoch': 0.01}\n"
    (tmp_path / "slurm-1.out").write_text(lines)
    lens.run("ingest", tmp_path / "sacct.txt", tmp_path / "slurm-1.out", "--tz", "UTC")
    assert lens.rows("select startup_seconds from jobs") == [[120]]
    assert lens.rows("select why from internal.spans") == [["first_logged_step"]]


def test_other_progress_bars_are_no_steps():
    assert (
        found("T:00:01 Loading checkpoint shards: 50%|# | 1/2 [00:01<00:01]\nwarmup_steps=5 loss=ce") is None
    )


@pytest.mark.parametrize(("epoch", "at"), [("0.001", 500), ("3e-05", 500), ("0.16", None)])
def test_a_step_without_a_number_is_the_first_only_as_the_first_epoch_begins(epoch, at):
    assert first_step([(1, 500, f"{{'loss': 2.9, 'epoch': {epoch}}}")], UTC).at == at


def test_an_outside_stamp_beats_the_text():
    assert first_step([(1, 500, STEP)], UTC).at == 500


def test_a_pattern_of_the_site():
    assert found("T:00:01 begin\nT:01:00 tick 7", patterns=[r"tick \d"]).at == 60


@pytest.mark.parametrize(
    ("name", "before", "jobs"),
    [
        ("slurm-123.out", "", ["123"]),
        ("slurm-123_4.out", "SLURM_JOB_ID=127\n", ["123_4"]),
        ("llama-7b-2026-12-25-123.log", "", ["123"]),
        ("train_123_rank_1000.err", "", ["123"]),
        ("run-2.log", "SLURM_JOB_ID=123\n", ["123"]),
        ("train-20261225.log", "", []),
    ],
)
def test_whose_output_it_is(tmp_path, name, before, jobs):
    (tmp_path / name).write_text(before + STEP)
    source, facts = Source(tmp_path / name, name), Facts()
    recognise(source)[1].read(source, facts)
    assert facts.frame(Event)["job_id"].to_list() == jobs
    assert bool(facts.remarks) != bool(jobs)


def test_an_export_that_a_job_wrote_stays_an_export(tmp_path):
    (tmp_path / "slurm-9.out").write_text("Name|Priority|GrpTRES\nnormal|0|\n")
    assert recognise(Source(tmp_path / "slurm-9.out", "slurm-9.out"))[1].name == "sacctmgr show qos"
