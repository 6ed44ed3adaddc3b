"""What must hold for any history."""

import random
from functools import cache
from itertools import takewhile

import pytest
from histories import PASS, RandomHistory
from support import Lens

from waitlens.pipeline.opening import open_store
from waitlens.timeline import attribute
from waitlens.timeline.site import load_site
from waitlens.timeline.stretches import stretches
from waitlens.timeline.sweep import stretch_builder
from waitlens.timeline.sweep.refuting import Refuter

PATIENCE = 10
STRETCHES = """select job_id, attempt, epoch(began_at)::bigint as began, epoch(ended_at)::bigint as ended,
                      segment, cause
               from stretches order by job_id, attempt, began"""
CAUSES = "select job_id, segment, cause, seconds from wait_causes order by all"


class PlainLadder:
    """docs/causes.md, second by second and node by node. It shares no code with the product."""

    def __init__(self, history):
        self.history = history
        self.level, self.unopposed = cache(self._level), cache(self._unopposed)
        self.jobs = {job.id: job for job in history.jobs}

    def waited_until(self, job):
        return next(time for time in (job.start, job.end, self.history.LENGTH) if time is not None)

    def nodes_of(self, job):
        history = self.history
        return {name for name in history.nodes_of(job) if history.room_for(job, history.nodes[name])}

    def _level(self, job_id, time):
        history, job = self.history, self.jobs[job_id]
        own, down, fenced = self.nodes_of(job), history.unavailable(time), history.fenced(job, time)

        def fits(free):
            return sum(history.room_for(job, room) for room in free.values()) >= job.number

        if not fits(history.free(-1, own)):
            return "infeasible"
        wanted = job.number * job.shape[0]
        if job.tenant == "x" and wanted and history.used("x", time) + wanted > history.QUOTA:
            return "policy" if wanted > history.QUOTA else "quota"
        usable, unit = history.free(time, own - down - fenced), 0 if wanted else 1
        lines = {
            "fits": fits(usable),
            "unreleased": fits(history.free(time, own - down - fenced, "end")),
            "reservation": fits(history.free(time, own - down, "end")),
            "node_unavailable": fits(history.free(time, own, "end")),
            "fragmentation": sum(room[unit] for room in usable.values()) >= job.number * job.shape[unit],
            "constraint": fits(history.free(time, set(history.nodes_of(job, True)) - down - fenced)),
        }
        return next((cause for cause, holds in lines.items() if holds), "capacity")

    def ahead(self, job, time):
        def place(job):
            return -job.priority, job.submit, job.id

        return sorted(
            (
                other
                for other in self.history.jobs
                if place(other) < place(job)
                and other.submit <= time < self.waited_until(other)
                and self.nodes_of(other) & self.nodes_of(job)
                and self.level(other.id, time) not in ("infeasible", "quota", "policy")
                and not self.is_prompt(other)
            ),
            key=place,
        )

    def is_prompt(self, job):
        quick = job.start is not None and job.start - job.submit <= PASS
        return quick and all(self.level(job.id, time) == "fits" for time in range(job.submit, job.start))

    def _unopposed(self, job_id, time):
        """For how many seconds it has fitted with nothing ahead, or within the pass that starts it."""
        job = self.jobs[job_id]
        if time < job.submit or self.level(job_id, time) != "fits":
            return 0
        last_pass = range(max(job.start - PASS - 1, job.submit), job.start) if job.start else ()
        fitting = list(takewhile(lambda at: self.level(job_id, at) == "fits", reversed(last_pass)))
        starting = time in fitting and len(fitting) <= PASS
        return self.unopposed(job_id, time - 1) + 1 if starting or not self.ahead(job, time) else 0

    def cause(self, job, time):
        if (level := self.level(job.id, time)) != "fits":
            return level
        if seconds := self.unopposed(job.id, time):
            too_long = range(time, time - seconds + PATIENCE + 2)
            lasts = all(at < self.waited_until(job) and self.unopposed(job.id, at) for at in too_long)
            return "unknown" if lasts else "scheduler_latency"
        ahead = self.ahead(job, time)
        stalled = self.unopposed(ahead[0].id, time) > PATIENCE
        return (
            "unknown"
            if stalled and all(self.level(other.id, time) == "fits" for other in ahead)
            else "priority"
        )

    def causes(self, job):
        return [self.cause(job, time) for time in range(job.submit, self.waited_until(job))]


@pytest.fixture(scope="module", params=range(8))
def loaded(request, tmp_path_factory):
    history, lens = RandomHistory(request.param), Lens(tmp_path_factory.mktemp("random") / "waitlens.duckdb")
    result = history.chronicle().load(lens)
    assert result.code == 0, result.err
    return history, lens


def causes_by_second(history, lens):
    swept = {job.id: [] for job in history.jobs}
    for job_id, _, began, ended, segment, cause in lens.rows(STRETCHES):
        swept[job_id] += [cause] * (ended - began) * (segment in ("admission", "matching"))
    return swept


def test_the_sweep_equals_the_plain_ladder_but_for_what_the_record_refutes(loaded, lens, monkeypatch):
    history, tested = loaded
    monkeypatch.setattr(Refuter, "run", lambda *_: [])
    history.chronicle().load(lens)
    ladder, untested, given = (
        PlainLadder(history),
        *(causes_by_second(history, each) for each in (lens, tested)),
    )
    for job in history.jobs:
        assert untested[job.id] == ladder.causes(job), job
        for hypothesis, cause in zip(untested[job.id], given[job.id], strict=True):
            assert cause in (hypothesis, "unknown") or hypothesis == "quota"


def test_stretches_tile_each_life(loaded):
    history, lens = loaded
    origin, ladder = history.chronicle().origin, PlainLadder(history)
    reached = {job.id: origin + job.submit for job in history.jobs}
    for job_id, _, began, ended, *_ in lens.rows(STRETCHES):
        assert reached[job_id] == began < ended
        reached[job_id] = ended
    assert reached == {job.id: origin + (job.release or ladder.waited_until(job)) for job in history.jobs}


def test_totals_match_the_timestamps_and_the_stretches(loaded):
    history, lens = loaded
    waits = {job.id: PlainLadder(history).waited_until(job) - job.submit for job in history.jobs}
    totals = lens.rows("select job_id, wait_seconds, admission_seconds + matching_seconds as parts from jobs")
    assert {job_id: (whole, parts) for job_id, whole, parts in totals} == {
        k: (v, v) for k, v in waits.items()
    }
    summed = """select job_id, segment, cause, sum(seconds) from stretches
                where cause is not null group by all order by all"""
    assert lens.rows(CAUSES) == lens.rows(summed)


def test_one_jobs_stretches_agree_with_the_views(loaded):
    _, lens = loaded
    store = open_store(lens.db)
    told = {}
    for job_no, job_id in store.rows("select job_no, job_id from internal.jobs"):
        for stretch in stretches(load_site(store), job_no):
            key = job_id, stretch.segment, stretch.cause
            told[key] = told.get(key, 0) + stretch.seconds
    store.db.close()
    summed = lens.rows("select job_id, segment, cause, sum(seconds) from stretches group by all")
    assert told == {tuple(row[:3]): row[3] for row in summed}


@pytest.mark.parametrize("seed", range(3))
def test_batches_tracks_and_load_order_change_nothing(seed, lens, tmp_path, monkeypatch):
    chronicle = RandomHistory(seed).chronicle()
    chronicle.load(lens)

    monkeypatch.setattr(attribute, "BATCH_ATTEMPTS", 1)
    monkeypatch.setattr(stretch_builder, "_LONGEST_COPY", 0)
    piecemeal = Lens(tmp_path / "piecemeal.duckdb")
    export, half = chronicle.events[-1], chronicle.stamp(260)
    parts = [
        [export, *(e for e in chronicle.events[:-1] if (e.get("time", "") > half) == late)] for late in (0, 1)
    ]
    random.Random(seed).shuffle(parts)
    for number, events in enumerate(parts):
        piecemeal.run("ingest", chronicle.write(tmp_path / f"part{number}.jsonl", events), "--tz", "UTC")
    assert piecemeal.rows(CAUSES) == lens.rows(CAUSES)
